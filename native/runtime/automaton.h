/* The Aho-Corasick automaton of a trie (Aho and Corasick, 1975). Failure links are computed here and nowhere else. */
#ifndef EQ_RUNTIME_AUTOMATON_H
#define EQ_RUNTIME_AUTOMATON_H

#include "runtime/trie.h"

/* A search that can pause and resume, so that the encoder can alternate with it block by block. */
typedef struct {
    const eq_automaton *automaton;
    const uint8_t *text;
    eq_buffer *matches;
    size_t at, chars;
    uint32_t node;
} eq_search;

/* Continues the search up to the byte `end`. */
eq_status eq_search_until(eq_search *search, size_t end, eq_error *error);

/* A state of the same automaton when it reads whole characters. State 0 is the root. */
typedef struct {
    uint32_t parent, code; /* the edge into this state: its source, and its code point */
    uint32_t fail;         /* the state of the longest proper suffix */
    uint32_t length;       /* in characters */
    uint32_t key;          /* 1 + the value of the longest key that ends here, or 0 if none does */
    bool is_key;           /* whether that key is this state's whole text, and not just a suffix of it */
} eq_character_state;

/* Fills an empty buffer with the states. A state comes after its parent and after its failure link. The trie may come
 * from a damaged file: this fails unless it is a tree whose keys are whole UTF-8 characters with distinct values. */
eq_status eq_character_states(const eq_trie *trie, eq_buffer *states, eq_error *error);

#endif
