/* Aho-Corasick over the LOUDS trie. Level order is the order in which failure links must be made. */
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
