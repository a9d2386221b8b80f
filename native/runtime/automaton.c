/* The trie's nodes are in level order, which is also the order in which failure links must be computed. */
#include "runtime/automaton.h"

#include <stdlib.h>

typedef struct {
    uint32_t fail;   /* the longest proper suffix that is a node */
    uint32_t report; /* the longest suffix, this node included, at which a key ends; or 0 */
    uint32_t chars;
} links;

struct eq_automaton {
    eq_trie trie;
    links nodes[];
};

static bool starts_character(uint8_t byte) { return (byte & 0xC0) != 0x80; }

static inline uint32_t step(const eq_automaton *automaton, uint32_t node, uint8_t byte) {
    for (; node; node = automaton->nodes[node].fail) {
        uint32_t child = eq_trie_child(&automaton->trie, node, byte);
        if (child) return child;
    }
    return automaton->trie.first[byte];
}

eq_status eq_automaton_new(const eq_trie *trie, eq_automaton **automaton, eq_error *error) {
    eq_automaton *made = *automaton = calloc(1, sizeof *made + trie->nodes * sizeof *made->nodes);
    if (!made) return eq_fail(error, EQ_NO_MEMORY, "no room for an automaton of %u nodes", trie->nodes);
    made->trie = *trie;
    for (uint32_t node = 0; node < trie->nodes; node++) {
        for (uint32_t child = trie->rows[node]; child < trie->rows[node + 1]; child++) {
            uint32_t fail = node ? step(made, made->nodes[node].fail, trie->labels[child]) : 0;
            made->nodes[child] = (links){
                .fail = fail,
                .report = trie->values[child] >= 0 ? child : made->nodes[fail].report,
                .chars = made->nodes[node].chars + starts_character(trie->labels[child]),
            };
        }
    }
    return EQ_OK;
}

void eq_automaton_free(eq_automaton *automaton) { free(automaton); }

eq_status eq_search_until(eq_search *search, size_t end, eq_error *error) {
    eq_search run = *search;
    const links *nodes = run.automaton->nodes;
    for (; run.at < end; run.at++) {
        run.node = step(run.automaton, run.node, run.text[run.at]);
        run.chars += starts_character(run.text[run.at]);
        for (uint32_t found = nodes[run.node].report; found; found = nodes[nodes[found].fail].report) {
            int64_t stop = (int64_t)run.chars;
            int64_t match[3] = {stop - nodes[found].chars, stop, run.automaton->trie.values[found]};
            EQ_TRY(eq_buffer_append(run.matches, match, sizeof match, error));
        }
    }
    *search = run;
    return EQ_OK;
}

eq_status eq_automaton_find(const eq_automaton *automaton, const uint8_t *text, size_t size, eq_buffer *matches,
                            eq_error *error) {
    eq_search search = {.automaton = automaton, .text = text, .matches = matches};
    return eq_search_until(&search, size, error);
}

/* What the path to a trie node spells. */
typedef struct {
    uint32_t state;         /* the state after its whole characters */
    uint32_t code, missing; /* its last character so far, and how many bytes that still lacks */
} spelling;

static eq_status not_characters(eq_error *error) {
    return eq_fail(error, EQ_INVALID, "Every token must be made of whole UTF-8 characters.");
}

static eq_status list_states(const eq_automaton *automaton, spelling *spellings, bool *seen, eq_buffer *list,
                             eq_error *error) {
    const eq_trie *trie = &automaton->trie;
    EQ_TRY(eq_buffer_reserve(list, trie->nodes * sizeof(eq_character_state), error));
    eq_character_state *states = (void *)list->data;
    uint32_t count = 1;
    states[0] = (eq_character_state){0};
    for (uint32_t node = 1, parent = 0; node < trie->nodes; node++) {
        while (trie->rows[parent + 1] <= node) parent++;
        uint8_t byte = trie->labels[node];
        int32_t value = trie->values[node];
        spelling now = spellings[parent];
        if (starts_character(byte) == (now.missing != 0)) return not_characters(error);
        now.code = now.missing ? now.code << 6 | (byte & 63u) : byte;
        now.missing = now.missing ? now.missing - 1 : (uint32_t)(byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
        if (byte >= 0xC0) now.code &= 63u >> now.missing;
        if (now.code >= EQ_CODE_POINTS || (value >= 0 && (now.missing || seen[value]))) return not_characters(error);
        if (value >= 0) seen[value] = true;
        if (!now.missing) {
            const links *own = automaton->nodes + node;
            uint32_t fail = spellings[own->fail].state, key = value >= 0 ? (uint32_t)value + 1 : states[fail].key;
            states[count] = (eq_character_state){now.state, now.code, fail, own->chars, key, value >= 0};
            now.state = count++;
        }
        spellings[node] = now;
    }
    list->size = count * sizeof *states;
    return EQ_OK;
}

/* eq_trie_open does not check this, because only failure links depend on it. */
static bool has_sound_root(const eq_trie *trie) {
    bool sound = trie->rows[0] == 1;
    for (size_t byte = 0; byte < 256; byte++) {
        uint32_t child = trie->first[byte];
        sound &= !child || (child < trie->rows[1] && trie->labels[child] == byte);
    }
    return sound;
}

eq_status eq_character_states(const eq_trie *trie, eq_buffer *states, eq_error *error) {
    if (!has_sound_root(trie)) return eq_fail(error, EQ_INVALID, "The trie is damaged.");
    eq_automaton *automaton;
    EQ_TRY(eq_automaton_new(trie, &automaton, error));
    spelling *spellings = calloc(trie->nodes, sizeof *spellings);
    bool *seen = calloc(trie->keys + (size_t)1, sizeof *seen);
    eq_status status = spellings && seen
                           ? list_states(automaton, spellings, seen, states, error)
                           : eq_fail(error, EQ_NO_MEMORY, "no room for an automaton of %u nodes", trie->nodes);
    free(spellings);
    free(seen);
    eq_automaton_free(automaton);
    return status;
}
