/* Runs a vocabulary's automaton over a text, in either of its two forms: the trie file's hash table, which is ready as
 * soon as the file is open, or the double array, which is faster but has to be built. */
#ifndef EQ_RUNTIME_WALKS_H
#define EQ_RUNTIME_WALKS_H

#include "runtime/pairs.h"
#include "runtime/transitions.h"

/* A code point that is in no token, for keeping texts apart. */
enum { EQ_SEPARATOR = EQ_CODE_POINTS };

/* For each character, writes the index in `finder->endings` of the tokens that end with it. Overwrites codes[count]. */
void eq_walk_file(const eq_token_finder *finder, uint32_t *codes, size_t count, uint32_t *endings);

/* For each character, writes its symbol and the state after it. `symbols` has one more element, and may be `codes`. */
void eq_walk_table(const eq_transitions *table, const uint32_t *codes, size_t count, uint32_t *symbols,
                   uint32_t *states);

#endif
