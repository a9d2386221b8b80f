/* Tokens that BPE is certain to make, so that a word can start from them and not from its bytes.
 *
 * Two adjacent tokens are certain to merge if no earlier merge can take either of them away. Whether one can depends
 * on what is beside them, and the byte on each side is nearly always enough to rule it out. Making that merge at once
 * changes nothing else, provided that all merges of its result come later. By induction, each token of the first few
 * thousand merges has a set of bytes that may not come before it and a set that may not come after; between any other
 * two, its bytes are certain to become that token. This leaves about a third of a word's merges to be searched for. */
#ifndef EQ_RUNTIME_PREMERGE_H
#define EQ_RUNTIME_PREMERGE_H

#include "runtime/merge.h"

enum { EQ_PREMERGE_BITS = 13, EQ_PREMERGE_PADDING = 8 };

/* A hash table in which a collision only loses the later token. */
typedef struct {
    uint64_t bytes[1 << EQ_PREMERGE_BITS];       /* padded with 0xFF, which UTF-8 never has */
    uint64_t threats[1 << EQ_PREMERGE_BITS];     /* the bits of the bytes that may not be before and after it */
    uint32_t ids[(1 << EQ_PREMERGE_BITS) + 256]; /* by slot, and then by byte */
    uint64_t before[256], after[256];            /* each byte's bit, which it shares with a few others */
} eq_premerge;

/* For a model over bytes, of which the merges below `limit` count. */
eq_status eq_premerge_new(const eq_model *model, uint32_t limit, eq_premerge **table, eq_error *error);

/* Writes the ids that each word starts from. Words are UTF-8, with EQ_PREMERGE_PADDING bytes 0xFF on both sides. */
void eq_premerge_words(const eq_premerge *table, const uint8_t *const *words, eq_sequence *sequences, size_t count);

#endif
