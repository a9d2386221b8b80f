/* Walking a trie. */
#ifndef EQ_RUNTIME_TRIE_H
#define EQ_RUNTIME_TRIE_H

#include "runtime/image.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

void eq_trie_read(eq_trie *trie, eq_cursor *cursor);

/* The child of `node` along `byte`, or 0. */
static inline uint32_t eq_trie_child(const eq_trie *trie, uint32_t node, uint8_t byte) {
    uint32_t child = trie->rows[node], end = trie->rows[node + 1];
#ifdef __SSE2__ /* every x86-64 processor has it, so this needs no dispatch */
    for (__m128i wanted = _mm_set1_epi8((char)byte);; child += 16) {
        __m128i labels = _mm_loadu_si128((const void *)(trie->labels + child));
        unsigned equal = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(labels, wanted));
        uint32_t found = child + (uint32_t)__builtin_ctz(equal | 1u << 16);
        if (found >= end) return 0;
        if (equal) return found;
    }
#else
    while (child < end && trie->labels[child] < byte) child++;
    return child < end && trie->labels[child] == byte ? child : 0;
#endif
}

typedef struct {
    size_t size; /* 0 if no key matches */
    int32_t value;
    bool open; /* more text could give a longer match */
} eq_match;

/* The longest key that `text`, which is not empty, starts with. */
static inline eq_match eq_trie_longest(const eq_trie *trie, const uint8_t *text, size_t size) {
    eq_match match = {0, -1, false};
    size_t depth = 1;
    for (uint32_t node = trie->first[text[0]]; node; node = eq_trie_child(trie, node, text[depth++])) {
        int32_t value = trie->values[node];
        match.size = value < 0 ? match.size : depth;
        match.value = value < 0 ? match.value : value;
        if (depth == size) {
            match.open = trie->rows[node] < trie->rows[node + 1];
            break;
        }
    }
    return match;
}

/* Returns where the first match at or after `from` starts, or `size`. Unless the text is the `last` of its stream, a
 * match that later text could complete counts too. */
size_t eq_trie_next(const eq_trie *trie, const uint8_t *text, size_t from, size_t size, bool last, eq_match *match);

#endif
