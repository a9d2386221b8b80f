/* Turning words that have been split into ids. */
#ifndef EQ_RUNTIME_WORDS_H
#define EQ_RUNTIME_WORDS_H

#include "runtime/batch.h"
#include "runtime/joins.h"
#include "runtime/longest.h"
#include "runtime/model.h"
#include "runtime/phrases.h"

typedef struct {
    const eq_model *model;
    eq_joins *joins;   /* made once there have been enough long words to pay for it */
    size_t long_bytes; /* how many bytes of long words have been seen */
    eq_phrases phrases;
    eq_longest longest;
    eq_batch batch;
} eq_matcher;

void eq_matcher_start(eq_matcher *matcher, const eq_model *model, eq_word_cache *cache);
void eq_matcher_free(eq_matcher *matcher);

/* Prepares for this much text. */
eq_status eq_matcher_expect(eq_matcher *matcher, size_t bytes, eq_error *error);

/* If BPE can cut a word somewhere shortly before `size` and after `start`, moves `cut` there. */
eq_status eq_match_last_cut(eq_matcher *matcher, const uint8_t *text, size_t start, size_t size, size_t *cut,
                            eq_error *error);

/* Whether eq_match_words can say how many ids each word has. */
bool eq_matcher_counts(const eq_matcher *matcher);

/* Appends the words' ids. */
eq_status eq_match_words(eq_matcher *matcher, const eq_words *words, eq_buffer *ids, eq_error *error);

#endif
