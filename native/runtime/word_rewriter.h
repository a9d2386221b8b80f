/* Rewrites word by word, so that only the words that are not in the cache need rewriting. If every rule turns letters
 * into letters that occur in no contraction, a text and its rewritten form have the same word boundaries. The exception
 * is a contraction with letters after it: in 'sun, a rule may consume the s. */
#ifndef EQ_RUNTIME_WORD_REWRITER_H
#define EQ_RUNTIME_WORD_REWRITER_H

#include "runtime/merge.h"

/* Returns the most bytes that rewriting can make of one byte, or 0 if this model must rewrite before it splits. */
size_t eq_word_growth(const eq_model *model);

/* It starts as all zeros. */
typedef struct {
    eq_buffer gathered, bounds, rewritten;
} eq_word_rewriter;

void eq_word_rewriter_free(eq_word_rewriter *rewriter);

/* Rewrites the words, whose sizes are the sequences' counts, and updates both. The results lie end to end in
 * `rewriter->rewritten` until the next call. None is empty, or over `growth` times as long as before. */
eq_status eq_rewrite_words(eq_word_rewriter *rewriter, const eq_replacements *table, size_t growth,
                           const uint8_t **words, eq_sequence *sequences, size_t count, eq_error *error);

#endif
