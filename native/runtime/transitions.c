#include "runtime/transitions.h"

#include <stdlib.h>

/* A free cell this far behind the last that one edge alone took is given up, to keep the search short. */
enum { HOLES_KEPT = 16 };

/* A state of the file's automaton. State 0 is the root, so 0 also ends a list. */
typedef struct {
    uint32_t code, first_child, next_sibling, cell;
} node;

typedef struct {
    const eq_token_finder *finder;
    eq_transitions *table;
    node *nodes;
    uint8_t *base_taken;
    uint32_t count, symbol_count, capacity, first_free;
} builder;

/* A parent comes before its children in a sound file. Other edges are left out, so that the states form a tree. */
static void link_nodes(builder *build) {
    const eq_pairs *edges = &build->finder->edges;
    node *nodes = build->nodes;
    for (const uint64_t *slot = edges->slots; slot < edges->slots + edges->slot_count; slot++) {
        uint32_t child = (uint32_t)(*slot & EQ_NO_RANK) + 1, code = *slot >> EQ_RANK_BITS & EQ_MAX_TOKENS;
        uint32_t parent = (uint32_t)(*slot >> (EQ_RANK_BITS + EQ_ID_BITS));
        if (child >= build->count || parent >= child || code >= EQ_CODE_POINTS || nodes[child].cell) continue;
        nodes[child].code = code;
        nodes[child].cell = UINT32_MAX;
        nodes[child].next_sibling = nodes[parent].first_child;
        nodes[parent].first_child = child;
        if (code >= build->table->last_code) build->table->last_code = code + 1;
    }
}

static void number_symbols(builder *build) {
    uint32_t *symbols = build->table->symbols;
    for (uint32_t state = 1; state < build->count; state++) symbols[build->nodes[state].code] = 1;
    symbols[build->table->last_code] = 0;
    build->symbol_count = EQ_OTHER_SYMBOL + 1;
    for (uint32_t code = 0; code <= build->table->last_code; code++)
        symbols[code] = symbols[code] ? build->symbol_count++ : EQ_OTHER_SYMBOL;
}

static uint32_t symbol_of(const builder *build, uint32_t state) {
    return build->table->symbols[build->nodes[state].code];
}

/* The first base at which all the children from `first` on find free cells, or 0. */
static uint32_t free_base(builder *build, uint32_t first) {
    const eq_state *states = build->table->states;
    const node *nodes = build->nodes;
    uint32_t least = UINT32_MAX;
    for (uint32_t child = first; child; child = nodes[child].next_sibling)
        if (symbol_of(build, child) < least) least = symbol_of(build, child);
    while (states[build->first_free].symbol) build->first_free++;
    for (uint32_t base = build->first_free - least; base + build->symbol_count < build->capacity; base++) {
        if (states[base + least].symbol | build->base_taken[base]) continue;
        uint32_t child = first;
        while (child && !states[base + symbol_of(build, child)].symbol) child = nodes[child].next_sibling;
        if (child) continue;
        if (!nodes[first].next_sibling && base + least > build->first_free + HOLES_KEPT)
            build->first_free = base + least - HOLES_KEPT;
        return base;
    }
    return 0;
}

/* Depth first, which keeps the states of a word together. A node's `code` is not needed once it has its cell, and
 * links the stack of those whose children are still to be placed. */
static bool place_nodes(builder *build) {
    eq_state *states = build->table->states;
    node *nodes = build->nodes;
    for (uint32_t symbol = 0; symbol < build->symbol_count; symbol++) states[symbol].symbol = symbol;
    build->first_free = build->symbol_count;
    uint32_t parent = 0, waiting = 0;
    do {
        uint32_t base = parent ? free_base(build, nodes[parent].first_child) : 0;
        if (parent && !base) return false;
        build->base_taken[states[nodes[parent].cell].base = base] = true;
        for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
            uint32_t symbol = symbol_of(build, child);
            states[nodes[child].cell = base + symbol] = (eq_state){0, 0, build->finder->edges.made[child - 1], symbol};
            if (nodes[child].first_child) nodes[child].code = waiting, waiting = child;
        }
        parent = waiting;
        waiting = nodes[parent].code;
    } while (parent);
    return true;
}

static void link_failures(const builder *build) {
    eq_state *states = build->table->states;
    for (uint32_t index = 1; index < build->count; index++) {
        uint32_t cell = build->nodes[index].cell, fail = build->nodes[build->finder->fails[index]].cell;
        if (!cell || cell == UINT32_MAX) continue;
        eq_state *state = states + cell;
        state->fail = fail == UINT32_MAX ? 0 : fail;
        if (!build->nodes[index].first_child)
            *state = (eq_state){states[state->fail].base, states[state->fail].fail, state->endings, state->symbol};
    }
}

static bool build_table(builder *build) {
    eq_transitions *table = build->table;
    if (!(build->nodes = calloc(build->count, sizeof *build->nodes))) return false;
    link_nodes(build);
    if (!(table->symbols = calloc(table->last_code + (size_t)1, sizeof *table->symbols))) return false;
    number_symbols(build);
    build->capacity = 2 * build->count + 4 * build->symbol_count;
    table->states = calloc(build->capacity, sizeof *table->states);
    build->base_taken = calloc(build->capacity, sizeof *build->base_taken);
    if (!table->states || !build->base_taken || !place_nodes(build)) return false;
    link_failures(build);
    return true;
}

void eq_transitions_build(const eq_token_finder *finder, eq_transitions *table) {
    builder build = {.finder = finder, .table = table, .count = finder->edges.count + 1};
    if (!build_table(&build)) eq_transitions_free(table);
    free(build.nodes);
    free(build.base_taken);
}

void eq_transitions_free(eq_transitions *table) {
    free(table->states);
    free(table->symbols);
    *table = (eq_transitions){0};
}
