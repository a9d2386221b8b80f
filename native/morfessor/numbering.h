/* Numbers 64-bit keys from 1 in the order first seen: letters, and the edges of the morphs' trie. */
#ifndef EQ_MORFESSOR_NUMBERING_H
#define EQ_MORFESSOR_NUMBERING_H

#include "base/base.h"

typedef struct {
    uint64_t key;
    uint32_t number; /* 0 in a free slot */
} eq_numbered;

/* Starts as all zeros. */
typedef struct {
    eq_numbered *slots;
    size_t capacity;
    uint32_t count;
} eq_numbering;

eq_status eq_numbering_add(eq_numbering *numbering, uint64_t key, uint32_t *number, eq_error *error);
void eq_numbering_free(eq_numbering *numbering);

static inline eq_numbered *eq_numbering_slot(const eq_numbering *numbering, uint64_t key) {
    size_t mask = numbering->capacity - 1, at = (size_t)(((key ^ key >> 29) * 0x9e3779b97f4a7c15u) >> 32) & mask;
    while (numbering->slots[at].number && numbering->slots[at].key != key) at = (at + 1) & mask;
    return &numbering->slots[at];
}

/* 0 for a key that was never added. */
static inline uint32_t eq_numbering_find(const eq_numbering *numbering, uint64_t key) {
    return numbering->capacity ? eq_numbering_slot(numbering, key)->number : 0;
}

/* Steps over one character and returns its UTF-8 bytes, first byte highest. Malformed text is safe to read. */
static inline uint32_t eq_next_letter(const uint8_t *data, int64_t *at, int64_t end) {
    uint32_t letter = data[(*at)++];
    if (letter < 0xc0) return letter;
    while (*at < end && (data[*at] & 0xc0) == 0x80 && letter >> 24 == 0) letter = letter << 8 | data[(*at)++];
    return letter;
}

#endif
