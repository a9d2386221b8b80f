/* Rewriting word by word, so that only the words which the cache lacks need be rewritten.
 *
 * If every rule turns letters into letters that no contraction has, a text and its rewritten form have the same words,
 * except where letters follow a contraction: in 'sun, a rule may take the s. */
#ifndef EQ_RUNTIME_WORD_REWRITER_H
#define EQ_RUNTIME_WORD_REWRITER_H

#include "runtime/merge.h"

/* The most bytes that rewriting makes of one, or 0 if this model's words must be found after rewriting. */
size_t eq_word_growth(const eq_model *model);

/* It starts as all zeros. */
typedef struct {
    eq_buffer gathered, bounds, rewritten;
} eq_word_rewriter;

void eq_word_rewriter_free(eq_word_rewriter *rewriter);

/* Each sequence has its word's size. Replaces words and sizes with those rewritten, which lie in a row in
 * `rewriter->rewritten` until the next call. None is empty or over `growth` times as long. */
eq_status eq_rewrite_words(eq_word_rewriter *rewriter, const eq_replacements *table, size_t growth,
                           const uint8_t **words, eq_sequence *sequences, size_t count, eq_error *error);

#endif
