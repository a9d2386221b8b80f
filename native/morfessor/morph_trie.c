#include "morfessor/morph_trie.h"

#include <math.h>
#include <stdlib.h>

#include "runtime/packer.h"

enum { MOST_CELLS = 1 << 28, HOLES_KEPT = 16 };

/* Lists of children end with 0, since the root is in none of them. */
typedef struct {
    uint32_t letter, depth, first_child, next_sibling, cell, base;
} node;

static void link_nodes(const eq_numbering *edges, node *nodes) {
    for (const eq_numbered *edge = edges->slots; edge < edges->slots + edges->capacity; edge++) {
        if (!edge->number) continue;
        node *parent = &nodes[edge->key >> 32];
        nodes[edge->number].letter = (uint32_t)edge->key;
        nodes[edge->number].next_sibling = parent->first_child;
        parent->first_child = edge->number;
    }
}

/* Gives each node its cell and, if it has children, its base. A parent's number is below its children's. */
static bool place_nodes(node *nodes, uint32_t count, eq_packer *packer, uint32_t *letters) {
    for (node *parent = nodes; parent < nodes + count; parent++) {
        uint32_t children = 0;
        for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling)
            letters[children++] = nodes[child].letter;
        if (parent > nodes && children && !(parent->base = eq_packer_place(packer, letters, children))) return false;
        if (children == 1) eq_packer_abandon_holes(packer, parent->base + letters[0], HOLES_KEPT);
        for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling) {
            nodes[child].cell = parent->base + nodes[child].letter;
            nodes[child].depth = parent->depth + 1;
        }
    }
    return true;
}

eq_status eq_morph_trie_pack(const eq_numbering *edges, const double *costs, uint32_t alphabet, uint32_t max_depth,
                             eq_morph_cell **cells, eq_error *error) {
    const uint32_t count = edges->count + 1;
    const uint64_t enough = ((uint64_t)count + 2) * (alphabet + 1);
    eq_packer packer = eq_packer_new(alphabet, enough < MOST_CELLS ? (uint32_t)enough : MOST_CELLS);
    node *nodes = calloc(count, sizeof *nodes);
    uint32_t *letters = calloc(alphabet, sizeof *letters);
    *cells = NULL;
    if (packer.flags && nodes && letters) {
        link_nodes(edges, nodes);
        if (place_nodes(nodes, count, &packer, letters)) *cells = calloc((size_t)packer.top + alphabet, sizeof **cells);
    }
    for (uint32_t i = 0; *cells && i < packer.top + alphabet; i++)
        (*cells)[i] = (eq_morph_cell){INFINITY, 0, UINT32_MAX};
    for (uint32_t i = 1; *cells && i < count; i++) {
        const node own = nodes[i];
        /* A leaf's base is the top, above which all cells are empty. */
        if (own.depth <= max_depth)
            (*cells)[own.cell] = (eq_morph_cell){costs[i], own.first_child ? own.base : packer.top, own.letter};
    }
    eq_packer_free(&packer);
    free(nodes);
    free(letters);
    return *cells ? EQ_OK : eq_fail(error, EQ_NO_MEMORY, "no room for Morfessor's morphs");
}
