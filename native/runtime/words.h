/* Turning words that have been split into ids. */
#ifndef EQ_RUNTIME_WORDS_H
#define EQ_RUNTIME_WORDS_H

#include "runtime/cache.h"
#include "runtime/model.h"

enum { EQ_BATCH = 256 };

/* At most EQ_BATCH words in a row: the first starts at `start`, and bytes up to `readable` may be read. */
typedef struct {
    const uint8_t *text;
    size_t start, readable;
    const size_t *ends;
    size_t count;
} eq_words;

/* Appends the words' ids. A cache serves one model only. */
eq_status eq_encode_words(const eq_model *model, eq_cache *cache, const eq_words *words, eq_buffer *ids,
                          eq_error *error);

#endif
