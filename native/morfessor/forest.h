/* The words' split trees. One node stands for a spelling wherever it occurs, so words share their parts. */
#ifndef EQ_MORFESSOR_FOREST_H
#define EQ_MORFESSOR_FOREST_H

#include "morfessor/cost.h"
#include "morfessor/numbering.h"

typedef struct {
    int64_t count;          /* 0 in a node that is free or being re-split */
    uint32_t start;         /* its spelling, in `text` */
    uint16_t length, epoch; /* `epoch` is the last one in which it was re-split */
    uint32_t left, right;   /* 0 in a morph; in a free node, `left` is the next free one */
    uint64_t key;
} eq_split_node;

typedef struct {
    uint32_t hash, node;
} eq_split_slot;

typedef struct {
    uint32_t *text; /* all the words, as letter numbers */
    uint64_t base;
    uint32_t spelt_by_key; /* no two spellings of one length have the same key, up to this length */
    int64_t *letter_counts;
    eq_morph_totals totals;
    eq_split_node *nodes; /* node 0 stands for none */
    uint32_t node_count, next_free;
    eq_split_slot *slots; /* four times as many as there is room for nodes */
    size_t slot_count;
    uint16_t epoch;
    bool skips; /* a part that several words share is re-split once in an epoch */
} eq_forest;

/* A spelling's key is the sum of letter[i] * base^(length - 1 - i), so it grows at either end in one step. */
void eq_forest_choose_base(eq_forest *forest, uint32_t letters);

enum { EQ_SLOTS_AT_ONCE = 4 }; /* a search starts at a multiple of this, so these lie in one cache line */

static inline uint32_t eq_spelling_hash(uint64_t key) {
    return (uint32_t)(((key ^ key >> 32) * UINT64_C(0xd1342543de82ef95)) >> 32) & -(uint32_t)EQ_SLOTS_AT_ONCE;
}

static inline const eq_split_slot *eq_forest_home(const eq_forest *forest, uint64_t key) {
    return &forest->slots[eq_spelling_hash(key) & (forest->slot_count - 1)];
}

static inline uint32_t eq_forest_search(const eq_forest *forest, uint32_t start, uint32_t length, uint64_t key) {
    const size_t mask = forest->slot_count - 1;
    const uint32_t hash = eq_spelling_hash(key);
    for (size_t at = hash & mask; forest->slots[at].node; at = (at + 1) & mask) {
        if (forest->slots[at].hash != hash) continue;
        const eq_split_node *node = &forest->nodes[forest->slots[at].node];
        if (node->key == key && node->length == length &&
            (length <= forest->spelt_by_key ||
             !memcmp(forest->text + node->start, forest->text + start, length * sizeof *forest->text)))
            return forest->slots[at].node;
    }
    return 0;
}

/* Returns a node with this key's hash from the first slots, or 0. It has no branch, as a hit cannot be predicted. */
static inline uint32_t eq_forest_guess(const eq_forest *forest, uint64_t key) {
    const eq_split_slot *slots = eq_forest_home(forest, key);
    uint32_t found = 0;
    for (size_t i = 0; i < EQ_SLOTS_AT_ONCE; i++) {
        const uint32_t node = slots[i].node & -(uint32_t)(slots[i].hash == eq_spelling_hash(key));
        found = node > found ? node : found;
    }
    return found;
}

/* The node of a spelling, or 0. */
static inline uint32_t eq_forest_find(const eq_forest *forest, uint32_t start, uint32_t length, uint64_t key) {
    const uint32_t found = eq_forest_guess(forest, key);
    const eq_split_node *node = &forest->nodes[found];
    const bool same = (node->key == key) & (node->length == length) & (length <= forest->spelt_by_key);
    const bool absent = !(found | eq_forest_home(forest, key)[EQ_SLOTS_AT_ONCE - 1].node);
    return (same | absent) ? found : eq_forest_search(forest, start, length, key);
}

/* Finds the node of a spelling, or makes one with no count. This may move `nodes`. */
eq_status eq_forest_intern(eq_forest *forest, uint32_t start, uint32_t length, uint32_t *node, eq_error *error);

/* Adds `change` to the count of a node and all below it. Nodes below it whose count falls to 0 are freed. */
void eq_forest_add(eq_forest *forest, uint32_t node, int64_t change);

void eq_forest_free(eq_forest *forest);

#endif
