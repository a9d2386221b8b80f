/* The set of pairs of adjacent characters that occur inside some token. BPE cannot merge across any other pair, so a
 * word may be cut there. In scripts without spaces a word is a whole clause and is never seen twice, but its parts are,
 * so they can be cached. The set is a table of hashed bits, in which a collision only loses a cut. */
#ifndef EQ_RUNTIME_JOINS_H
#define EQ_RUNTIME_JOINS_H

#include "runtime/image.h"

enum { EQ_JOIN_BITS = 20 };

typedef struct {
    uint64_t pairs[(1 << EQ_JOIN_BITS) / 64];
    uint64_t partial[(1 << 16) / 64]; /* for tokens with part of a character: the two bytes before and the one after */
} eq_joins;

eq_status eq_joins_new(const eq_model *model, eq_joins **joins, eq_error *error);

/* Writes where the parts of the word from `start` to `end` end, at most `capacity` of them, and returns how many. */
size_t eq_joins_cut(const eq_joins *joins, const uint8_t *text, size_t start, size_t end, size_t readable, size_t *ends,
                    size_t capacity);

#endif
