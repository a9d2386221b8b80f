#include "morfessor/forest.h"

#include <stdlib.h>

#include "base/pages.h"

void eq_forest_choose_base(eq_forest *forest, uint32_t letters) {
    forest->base = ((uint64_t)letters + 2) | 1; /* odd, so that every letter of a long spelling counts */
    for (uint64_t room = UINT64_MAX; room >= forest->base; room /= forest->base) forest->spelt_by_key++;
}

static void place(eq_split_slot *slots, size_t count, eq_split_slot slot) {
    size_t at = slot.hash & (count - 1);
    while (slots[at].node) at = (at + 1) & (count - 1);
    slots[at] = slot;
}

static eq_status grow(eq_forest *forest, eq_error *error) {
    size_t count = forest->slot_count ? forest->slot_count * 2 : 1024;
    eq_split_node *nodes = count <= UINT32_MAX ? eq_allocate_table(count / 4 * sizeof *nodes) : NULL;
    if (nodes) {
        if (forest->nodes) memcpy(nodes, forest->nodes, forest->node_count * sizeof *nodes);
        free(forest->nodes);
        forest->nodes = nodes;
    }
    eq_split_slot *slots = nodes ? eq_allocate_table(count * sizeof *slots) : NULL;
    if (!slots) return eq_fail(error, EQ_NO_MEMORY, "no room for %zu of Morfessor's nodes", count / 4);
    for (size_t i = 0; i < forest->slot_count; i++)
        if (forest->slots[i].node) place(slots, count, forest->slots[i]);
    free(forest->slots);
    forest->slots = slots;
    forest->slot_count = count;
    if (!forest->node_count) forest->node_count = 1;
    return EQ_OK;
}

eq_status eq_forest_intern(eq_forest *forest, uint32_t start, uint32_t length, uint32_t *node, eq_error *error) {
    if (!forest->next_free && forest->node_count == forest->slot_count / 4) EQ_TRY(grow(forest, error));
    uint64_t key = 0;
    for (uint32_t i = 0; i < length; i++) key = key * forest->base + forest->text[start + i];
    if ((*node = eq_forest_find(forest, start, length, key))) return EQ_OK;

    if ((*node = forest->next_free))
        forest->next_free = forest->nodes[*node].left;
    else
        *node = forest->node_count++;
    forest->nodes[*node] = (eq_split_node){.start = start, .length = (uint16_t)length, .key = key};
    place(forest->slots, forest->slot_count, (eq_split_slot){eq_spelling_hash(key), *node});
    return EQ_OK;
}

static void release(eq_forest *forest, uint32_t node) {
    eq_split_slot *slots = forest->slots;
    size_t mask = forest->slot_count - 1, hole = eq_spelling_hash(forest->nodes[node].key) & mask;
    while (slots[hole].node != node) hole = (hole + 1) & mask;
    /* Later entries move back into the hole, so that probing needs no tombstones. */
    for (size_t at = (hole + 1) & mask; slots[at].node; at = (at + 1) & mask) {
        if (((at - slots[at].hash) & mask) < ((at - hole) & mask)) continue;
        slots[hole] = slots[at];
        hole = at;
    }
    slots[hole].node = 0;
    forest->nodes[node].left = forest->next_free;
    forest->next_free = node;
}

void eq_forest_add(eq_forest *forest, uint32_t node, int64_t change) {
    eq_split_node *tree = &forest->nodes[node];
    int64_t before = tree->count;
    tree->count += change;
    if (tree->left) {
        const uint32_t parts[] = {tree->left, tree->right};
        for (int i = 0; i < 2; i++) {
            eq_forest_add(forest, parts[i], change);
            if (!forest->nodes[parts[i]].count) release(forest, parts[i]);
        }
        return;
    }
    forest->totals.morph_tokens += change;
    if (before && tree->count) return;
    int64_t types = before ? -1 : 1;
    forest->totals.morph_types += types;
    forest->totals.letters += types * tree->length;
    for (uint32_t i = 0; i < tree->length; i++) forest->letter_counts[forest->text[tree->start + i]] += types;
}

void eq_forest_free(eq_forest *forest) {
    free(forest->text);
    free(forest->letter_counts);
    free(forest->nodes);
    free(forest->slots);
    *forest = (eq_forest){0};
}
