/* A Unigram model's automaton once more, laid out for long texts.
 *
 * The file's hash table scatters the states, so that most steps miss the processor's cache. In this double array a
 * step is one cell, and the states of a word lie together. */
#ifndef EQ_RUNTIME_TRANSITIONS_H
#define EQ_RUNTIME_TRANSITIONS_H

#include "runtime/pairs.h"

/* The state after this one and a symbol is the cell base + symbol, if that has the symbol. No two states with edges
 * share a base. One with none has the base and the failure link of its own failure link. */
typedef struct {
    uint32_t base, fail, endings, symbol;
} eq_state;

/* Characters are numbered from 2 as symbols. The root is cell 0, and has an edge for every symbol. */
enum { EQ_OTHER_SYMBOL = 1 };

typedef struct {
    eq_state *states;
    uint32_t *symbols; /* by code point, up to `last_code`, which stands for all from there on */
    uint32_t last_code;
} eq_transitions;

/* Takes all zeros, and leaves them if memory lacks or the states do not pack: the file's automaton still works. */
void eq_transitions_build(const eq_token_finder *finder, eq_transitions *table);
void eq_transitions_free(eq_transitions *table);

#endif
