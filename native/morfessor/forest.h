/* The words' split trees. One node stands for a spelling wherever it occurs, so words share their parts. */
#ifndef EQ_MORFESSOR_FOREST_H
#define EQ_MORFESSOR_FOREST_H

#include "morfessor/cost.h"
#include "morfessor/numbering.h"

typedef struct {
    int64_t count;          /* 0 in a node that is free or being re-split */
    uint32_t start, length; /* its spelling, in `text` */
    uint32_t left, right;   /* 0 in a morph; in a free node, `left` is the next free one */
    uint32_t hash;
} eq_split_node;

typedef struct {
    uint32_t hash, node;
} eq_split_slot;

typedef struct {
    uint32_t *text; /* all the words, as letter numbers */
    int64_t *letter_counts;
    eq_morph_totals totals;
    eq_split_node *nodes; /* node 0 stands for none */
    uint32_t node_count, next_free;
    eq_split_slot *slots; /* twice as many as there is room for nodes */
    size_t slot_count;
} eq_forest;

/* A spelling's hash is the sum of letter[i] * BASE^(length - 1 - i), so it grows at either end in one step. */
#define EQ_SPELLING_BASE UINT64_C(0xd1342543de82ef95)

static inline uint32_t eq_spelling_hash(uint64_t sum) {
    return (uint32_t)(((sum ^ sum >> 32) * EQ_SPELLING_BASE) >> 32);
}

static inline void eq_forest_prefetch(const eq_forest *forest, uint32_t hash) {
    __builtin_prefetch(&forest->slots[hash & (forest->slot_count - 1)]);
}

static inline uint32_t eq_forest_find(const eq_forest *forest, uint32_t start, uint32_t length, uint32_t hash) {
    size_t mask = forest->slot_count - 1;
    for (size_t at = hash & mask; forest->slots[at].node; at = (at + 1) & mask) {
        if (forest->slots[at].hash != hash) continue;
        const eq_split_node *node = &forest->nodes[forest->slots[at].node];
        if (node->length == length &&
            !memcmp(forest->text + node->start, forest->text + start, length * sizeof *forest->text))
            return forest->slots[at].node;
    }
    return 0;
}

/* Finds the node of a spelling, or makes one with no count. This may move `nodes`. */
eq_status eq_forest_intern(eq_forest *forest, uint32_t start, uint32_t length, uint32_t *node, eq_error *error);

/* Adds `change` to the count of a node and all below it. Nodes below it whose count falls to 0 are freed. */
void eq_forest_add(eq_forest *forest, uint32_t node, int64_t change);

void eq_forest_free(eq_forest *forest);

#endif
