/* Encodes phrases, which are runs of words that merges may join. Phrases seldom repeat, but their words do. No merge
 * below seam_rank joins two words, and those merges all come first. So the words go through the cache with only those
 * merges applied, and the later merges then run on the few ids that they can affect. */
#ifndef EQ_RUNTIME_PHRASES_H
#define EQ_RUNTIME_PHRASES_H

#include "runtime/batch.h"

/* It starts as all zeros. */
typedef struct {
    uint8_t *links; /* hashed bits: the adjacent ids that a later merge may join. Made once it pays. */
    size_t ids;     /* how many ids have been written */
    eq_buffer scratch;
} eq_phrases;

void eq_phrases_free(eq_phrases *state);

/* As eq_batch_encode, for a batch whose limit is the seam rank. */
eq_status eq_phrases_encode(eq_phrases *state, eq_batch *batch, const eq_words *phrases, uint32_t **end,
                            eq_error *error);

#endif
