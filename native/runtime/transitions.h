/* The Aho-Corasick automaton of a vocabulary, over characters, as a double array. After each character of a text, its
 * state tells which tokens end there. The Unigram trainer and the Unigram encoder both search with it. */
#ifndef EQ_RUNTIME_TRANSITIONS_H
#define EQ_RUNTIME_TRANSITIONS_H

#include "runtime/trie.h"

/* Characters that occur in tokens are numbered as symbols from 2. All others are EQ_OTHER_SYMBOL. */
enum { EQ_OTHER_SYMBOL = 1, EQ_SYMBOL_BITS = 18, EQ_CELL_BITS = 23 };

/* A hit is a token that ends at some place, as 1 + its id above its length in characters. A length over
 * EQ_HIT_MAX_LENGTH is stored as that maximum. The hit 0 means that there is no token. */
enum { EQ_HIT_LENGTH_BITS = 5, EQ_HIT_MAX_LENGTH = (1 << EQ_HIT_LENGTH_BITS) - 1 };

static inline uint32_t eq_hit_length(uint32_t hit) { return hit & EQ_HIT_MAX_LENGTH; }
static inline uint32_t eq_hit_key(uint32_t hit) { return hit >> EQ_HIT_LENGTH_BITS; }

/* A state is the index of its cell, and the root is cell 0. From a state, a symbol leads to the cell `base + symbol` if
 * that cell holds the symbol. Otherwise the walk follows the failure link and tries again. */
typedef struct {
    uint64_t links;   /* from the highest bits down: the base, the failure link and the symbol */
    uint64_t payload; /* at first the longest hit. The table's owner may replace it with whatever it needs. */
} eq_cell;

static inline uint32_t eq_cell_base(uint64_t links) { return (uint32_t)(links >> (EQ_SYMBOL_BITS + EQ_CELL_BITS)); }
static inline uint32_t eq_cell_fail(uint64_t links) { return links >> EQ_SYMBOL_BITS & ((1 << EQ_CELL_BITS) - 1); }
static inline uint32_t eq_cell_symbol(uint64_t links) { return links & ((1 << EQ_SYMBOL_BITS) - 1); }

typedef struct {
    eq_cell *cells;
    uint32_t *symbols; /* by code point. The entry at `last_code` stands for all higher ones too. */
    uint32_t *shorter; /* by eq_hit_key: the hit of that token's longest proper suffix that is a token */
    uint32_t cell_count, symbol_count, last_code;
    uint32_t longest; /* the length of the longest token, in characters, and at least 1 */
} eq_transitions;

/* The trie's keys are the tokens, and its values their ids. On failure the table is left as all zeros. */
eq_status eq_transitions_build(const eq_trie *trie, eq_transitions *table, eq_error *error);
void eq_transitions_free(eq_transitions *table);

static inline uint32_t eq_symbol_of(const eq_transitions *table, uint32_t code) {
    return table->symbols[code < table->last_code ? code : table->last_code];
}

/* Given the longest hit at a place, returns the longest one there that has at most `length` characters. */
static inline uint32_t eq_hit_within(const eq_transitions *table, uint32_t hit, uint32_t length) {
    while (eq_hit_length(hit) > length) hit = table->shorter[eq_hit_key(hit)];
    return hit;
}

#endif
