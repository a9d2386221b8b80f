/* Turning words that have been split into ids. */
#ifndef EQ_RUNTIME_WORDS_H
#define EQ_RUNTIME_WORDS_H

#include "runtime/cache.h"
#include "runtime/model.h"

enum { EQ_BATCH = 512 };

/* At most EQ_BATCH words in a row: the first starts at `start`, and bytes up to `readable` may be read. */
typedef struct {
    const uint8_t *text;
    size_t start, readable;
    const size_t *ends;
    size_t count;
} eq_words;

typedef struct {
    const eq_model *model;
    eq_cache cache;
    eq_buffer scratch;
} eq_matcher;

/* Appends the words' ids. */
eq_status eq_match_words(eq_matcher *matcher, const eq_words *words, eq_buffer *ids, eq_error *error);

#endif
