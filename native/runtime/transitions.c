#include "runtime/transitions.h"

#include <stdlib.h>

#include "base/pages.h"
#include "runtime/automaton.h"
#include "runtime/packer.h"

/* A hole that even a node with one child has passed over is hard to fill. Only this many stay in the search. */
enum { HOLES_KEPT = 16 };

/* Where a state lies in the tree and in the array. Lists end with 0, since the root is in none of them. */
typedef struct {
    uint32_t first_child, next_sibling, next_waiting, cell, base;
} node;

typedef struct {
    eq_transitions *table;
    const eq_character_state *states;
    uint32_t count;
    node *nodes;
    uint32_t *labels;
    eq_packer packer;
} builder;

static eq_status no_memory(eq_error *error) { return eq_fail(error, EQ_NO_MEMORY, "no room for an automaton"); }

static eq_status too_large(eq_error *error) {
    return eq_fail(error, EQ_INVALID, "The Unigram vocabulary is too large to search. Lower --vocab-size.");
}

static eq_status number_symbols(builder *build, eq_error *error) {
    eq_transitions *table = build->table;
    const eq_character_state *first = build->states + 1, *end = build->states + build->count;
    table->longest = 1;
    for (const eq_character_state *state = first; state < end; state++) {
        if (state->code >= table->last_code) table->last_code = state->code + 1;
        if (state->length > table->longest) table->longest = state->length;
    }
    if (!(table->symbols = calloc(table->last_code + (size_t)1, sizeof *table->symbols))) return no_memory(error);
    for (const eq_character_state *state = first; state < end; state++) table->symbols[state->code] = true;
    table->symbol_count = EQ_OTHER_SYMBOL + 1;
    for (uint32_t code = 0; code <= table->last_code; code++)
        table->symbols[code] = table->symbols[code] ? table->symbol_count++ : EQ_OTHER_SYMBOL;
    return table->symbol_count > 1 << EQ_SYMBOL_BITS ? too_large(error) : EQ_OK;
}

/* Gives each state a cell. Going depth first keeps the states of one word close together in memory. */
static eq_status place_states(builder *build, eq_error *error) {
    node *nodes = build->nodes;
    uint32_t *labels = build->labels, parent = 0, waiting = 0;
    for (uint32_t state = 1; state < build->count; state++) {
        nodes[state].next_sibling = nodes[build->states[state].parent].first_child;
        nodes[build->states[state].parent].first_child = state;
    }
    do {
        uint32_t count = 0, base = 0;
        for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
            labels[count++] = build->table->symbols[build->states[child].code];
        if (parent && !(base = nodes[parent].base = eq_packer_place(&build->packer, labels, count)))
            return too_large(error);
        if (count == 1) eq_packer_abandon_holes(&build->packer, base + labels[0], HOLES_KEPT);
        count = 0;
        for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
            nodes[child].cell = base + labels[count++];
            if (nodes[child].first_child) nodes[child].next_waiting = waiting, waiting = child;
        }
        parent = waiting;
        waiting = nodes[parent].next_waiting;
    } while (parent);
    return EQ_OK;
}

static void fill_cells(const builder *build) {
    eq_transitions *table = build->table;
    eq_cell *cells = table->cells;
    for (uint32_t symbol = 0; symbol < table->symbol_count; symbol++) cells[symbol].links = symbol;
    for (uint32_t index = 1; index < build->count; index++) {
        eq_character_state state = build->states[index];
        node own = build->nodes[index];
        uint32_t fail = build->nodes[state.fail].cell;
        /* Every step from a leaf would fail, so a leaf takes over the base and the link of its failure link. */
        uint64_t links = (uint64_t)own.base << EQ_CELL_BITS | fail;
        if (!own.first_child) links = cells[fail].links >> EQ_SYMBOL_BITS;
        uint32_t hit = (uint32_t)cells[fail].payload;
        if (state.is_key) {
            table->shorter[state.key] = hit;
            uint32_t length = state.length < EQ_HIT_MAX_LENGTH ? state.length : EQ_HIT_MAX_LENGTH;
            hit = state.key << EQ_HIT_LENGTH_BITS | length;
        }
        cells[own.cell] = (eq_cell){links << EQ_SYMBOL_BITS | table->symbols[state.code], hit};
    }
}

static eq_status build_table(builder *build, uint32_t tokens, eq_error *error) {
    eq_transitions *table = build->table;
    EQ_TRY(number_symbols(build, error));
    if (tokens >= 1 << EQ_CELL_BITS) return too_large(error);
    build->packer = eq_packer_new(table->symbol_count, 1 << EQ_CELL_BITS);
    build->nodes = calloc(build->count, sizeof *build->nodes);
    build->labels = calloc(build->count, sizeof *build->labels);
    table->shorter = calloc(tokens + 1, sizeof *table->shorter);
    if (!build->packer.flags || !build->nodes || !build->labels || !table->shorter) return no_memory(error);
    EQ_TRY(place_states(build, error));
    table->cell_count = build->packer.top + table->symbol_count;
    if (!(table->cells = eq_allocate_table(table->cell_count * sizeof *table->cells))) return no_memory(error);
    fill_cells(build);
    return EQ_OK;
}

eq_status eq_transitions_build(const eq_trie *trie, eq_transitions *table, eq_error *error) {
    eq_buffer states = {0};
    *table = (eq_transitions){0};
    eq_status status = eq_character_states(trie, &states, error);
    builder build = {.table = table, .states = (const void *)states.data};
    build.count = (uint32_t)(states.size / sizeof *build.states);
    if (status == EQ_OK) status = build_table(&build, trie->keys, error);
    if (status != EQ_OK) eq_transitions_free(table);
    eq_buffer_free(&states);
    eq_packer_free(&build.packer);
    free(build.nodes);
    free(build.labels);
    return status;
}

void eq_transitions_free(eq_transitions *table) {
    free(table->cells);
    free(table->symbols);
    free(table->shorter);
    *table = (eq_transitions){0};
}
