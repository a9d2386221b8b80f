/* A search that can stop and go on, so that the encoder can take turns with it. */
#ifndef EQ_RUNTIME_AUTOMATON_H
#define EQ_RUNTIME_AUTOMATON_H

#include "runtime/trie.h"

typedef struct {
    const eq_automaton *automaton;
    const uint8_t *text;
    eq_buffer *matches;
    size_t at, chars;
    uint32_t node;
} eq_search;

eq_status eq_search_until(eq_search *search, size_t end, eq_error *error);

#endif
