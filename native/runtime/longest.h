/* Encoding by longest match. It is a rewriter from tokens to ids, and looks ahead as one does. */
#ifndef EQ_RUNTIME_LONGEST_H
#define EQ_RUNTIME_LONGEST_H

#include "runtime/batch.h"

/* It starts as all zeros. */
typedef struct {
    eq_buffer image; /* of `array`, which is made once there has been enough text to pay for it */
    eq_double_array array;
    size_t bytes;
} eq_longest;

/* Writes the words' ids at `*end`, where there is room for one per byte and one more, and moves it on. */
eq_status eq_longest_encode(eq_longest *state, const eq_trie *vocabulary, const eq_words *words, uint32_t **end,
                            eq_error *error);

#endif
