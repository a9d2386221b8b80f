/* Shortest paths through a lattice, and what each token on them saves (Schmidt et al., PathPiece, arXiv 2402.18376). */
#ifndef EQ_UNIGRAM_LOSSES_H
#define EQ_UNIGRAM_LOSSES_H

#include "base/base.h"

/* The arcs that end at a position are one uint32. Bit n, from 2 on, is set if a token of n characters ends there. The
 * two lowest bits hold the last character's own cost minus 1. It costs 1 as a token, and otherwise its bytes. */
enum { EQ_CHARACTER_BITS = 3 };

typedef struct {
    uint8_t length; /* of the last arc on the shortest path to this position. Of equals, the longest wins. */
    uint8_t loss;   /* if that arc is on the whole path: how much longer the shortest path without it is. It is exact
                     * below 127, and at least that if there is no such path. */
} eq_last_arc;

/* Takes the arcs of the positions 1 to `size`, and writes their last arcs. Both arrays must have 2 * size + 1 elements,
 * since the upper half is used as padding. */
eq_status eq_find_losses(uint32_t *arcs, size_t size, eq_last_arc *last, eq_buffer *scratch, eq_error *error);

#endif
