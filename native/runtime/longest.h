/* Encodes by longest match. That is the same as rewriting tokens to ids, so it uses the rewriter's search in
 * lookahead.h. */
#ifndef EQ_RUNTIME_LONGEST_H
#define EQ_RUNTIME_LONGEST_H

#include "runtime/batch.h"

/* It starts as all zeros. */
typedef struct {
    eq_buffer image; /* of `array`, which is made once there has been enough text to pay for it */
    eq_double_array array;
    size_t bytes;
} eq_longest;

/* Writes the words' ids at `*end`, and advances it. There must be room for one id per byte, and one more. */
eq_status eq_longest_encode(eq_longest *state, const eq_trie *vocabulary, const eq_words *words, uint32_t **end,
                            eq_error *error);

#endif
