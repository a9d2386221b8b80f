/* Viterbi's algorithm for a Unigram model whose scores are integers that lie close together, as those of `compact` do.
 *
 * The lengths and scores of the tokens that end in a state then fit into the state's own cell, so the search reads no
 * other large table. Sums of integers are exact, so the path is the one that viterbi.c finds with floating point. */
#ifndef EQ_RUNTIME_INTEGER_PATHS_H
#define EQ_RUNTIME_INTEGER_PATHS_H

#include "runtime/transitions.h"

/* A token's cost is how far its score is below the highest one. An entry is a cost above one byte that holds
 * EQ_HIT_MAX_LENGTH less the token's length, so that of two equal sums the one with the longer last token is less. */
typedef struct {
    int64_t per_token;    /* what the highest score adds to a sum, in the units of an entry */
    int64_t *singles;     /* by symbol: the entry of that character alone, whether it is a token or unknown */
    uint32_t *hits;       /* by state: the longest hit */
    eq_buffer long_lists; /* the int32 entries of the states whose tokens do not fit a cell. Each list ends with -1. */
} eq_integer_costs;

/* Replaces the payloads of `table`, and fills `costs`, which starts as all zeros. Returns false, and changes neither,
 * if the model's scores are not of this kind or memory runs out. */
bool eq_integer_costs_build(const eq_model *model, eq_transitions *table, eq_integer_costs *costs);
void eq_integer_costs_free(eq_integer_costs *costs);

/* For each of `count` characters, writes the length of the last token on the best path that ends with it. `sums` is
 * scratch for count + EQ_HIT_MAX_LENGTH numbers. */
void eq_integer_paths(const eq_transitions *table, const eq_integer_costs *costs, const uint32_t *symbols,
                      const uint32_t *states, size_t count, int64_t *sums, uint8_t *lengths);

#endif
