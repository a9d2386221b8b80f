/* The merges as a perfect hash table, so that a look-up is two loads and no branch. */
#ifndef EQ_RUNTIME_PAIRS_H
#define EQ_RUNTIME_PAIRS_H

#include "runtime/image.h"

enum { EQ_NO_RANK = (1 << EQ_RANK_BITS) - 1, EQ_MAX_TOKENS = (1 << EQ_ID_BITS) - 1 };

/* If a pair has two merges, the later one counts, as in `tokenizers`. `image` must end at an 8-byte boundary. */
eq_status eq_pairs_build(const uint32_t *merges, const uint32_t *made, size_t count, eq_buffer *image, eq_error *error);
/* The same with `ranks`, which merges may share. If that is NULL, a merge's rank is its index. */
eq_status eq_pairs_build_ranked(const uint32_t *merges, const uint32_t *made, const uint32_t *ranks, size_t count,
                                eq_buffer *image, eq_error *error);
void eq_pairs_read(eq_pairs *pairs, eq_cursor *cursor, uint32_t tokens);

static inline uint64_t eq_pair_key(uint32_t left, uint32_t right) { return (uint64_t)left << EQ_ID_BITS | right; }

static inline uint64_t eq_pair_hash(uint64_t key) { return key * UINT64_C(0x9E3779B97F4A7C15); }

static inline size_t eq_pair_slot(uint64_t hash, uint16_t pilot, uint32_t slot_count) {
    return (size_t)((((hash ^ (hash >> 32) ^ pilot) * UINT64_C(0xD6E8FEB86659FD93)) >> 32) * slot_count >> 32);
}

static inline size_t eq_pairs_find(const eq_pairs *pairs, uint64_t key) {
    uint64_t hash = eq_pair_hash(key);
    return eq_pair_slot(hash, pairs->pilots[hash >> (64 - pairs->bucket_bits)], pairs->slot_count);
}

/* Returns the id that results from merging `left` and `right`, whose rank is given. */
static inline uint32_t eq_pairs_made(const eq_pairs *pairs, uint32_t rank, uint32_t left, uint32_t right) {
    return pairs->made[pairs->ties ? eq_pairs_find(pairs, eq_pair_key(left, right)) : rank];
}

/* The rank in the slot that eq_pairs_find gave for this key, or EQ_NO_RANK. */
static inline uint32_t eq_slot_rank(uint64_t slot, uint64_t key) {
    uint64_t rank = slot ^ key << EQ_RANK_BITS; /* huge unless the keys cancel */
    return (uint32_t)(rank < EQ_NO_RANK ? rank : EQ_NO_RANK);
}

static inline uint32_t eq_pairs_rank(const eq_pairs *pairs, uint32_t left, uint32_t right) {
    uint64_t key = eq_pair_key(left, right);
    return eq_slot_rank(pairs->slots[eq_pairs_find(pairs, key)], key);
}

#endif
