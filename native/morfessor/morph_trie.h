/* The trie of a model's morphs, as a double array: a node's child along a letter is the cell `base + letter`, if that
 * cell holds the letter. The root's base is 0. */
#ifndef EQ_MORFESSOR_MORPH_TRIE_H
#define EQ_MORFESSOR_MORPH_TRIE_H

#include "morfessor/numbering.h"

typedef struct {
    double cost; /* of the morph that ends here, or infinite if none does */
    uint32_t base, letter;
} eq_morph_cell;

/* An edge's key in an `eq_numbering`, whose number for it is the child. The root is node 0. */
static inline uint64_t eq_morph_edge(uint32_t parent, uint32_t letter) { return (uint64_t)parent << 32 | letter; }

/* Packs the trie that has these edges, and these costs by node, as far as `max_depth`. Letters are below `alphabet`.
 * The caller frees `*cells`. */
eq_status eq_morph_trie_pack(const eq_numbering *edges, const double *costs, uint32_t alphabet, uint32_t max_depth,
                             eq_morph_cell **cells, eq_error *error);

#endif
