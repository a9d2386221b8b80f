/* Normalising a block at a time, so that all the steps find it in the processor's cache. */
#ifndef EQ_TEXT_NORMALIZER_H
#define EQ_TEXT_NORMALIZER_H

#include "text/steps.h"

/* The state that is carried from one block of a text to the next. Initialise it to zeros. */
typedef struct {
    bool started, space_owed;
} eq_normalizer_state;

/* Takes all the rest of a text, which is valid UTF-8. Appends its first block normalised, and says how long that is:
 * at least `least` bytes, unless there are fewer. */
eq_status eq_normalizer_feed(const eq_normalizer *normalizer, eq_simd simd, eq_normalizer_state *state, eq_draft *draft,
                             const uint8_t *text, size_t size, size_t least, eq_buffer *output, size_t *consumed,
                             eq_error *error);

#endif
