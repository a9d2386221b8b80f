#include "runtime/merge.h"

#include <stdlib.h>

enum { POSITION_BITS = 6, SHORT = 1 << POSITION_BITS };

static inline uint32_t lesser(uint32_t a, uint32_t b) { return a < b ? a : b; }

/* A short sequence is rescanned for each merge. A bid is a rank over a position, so the least bid is the next merge. */
static size_t merge_short(const eq_pairs *shared, uint32_t limit, uint32_t *ids, uint32_t count) {
    const eq_pairs pairs = *shared;
    uint32_t bids[SHORT + 4], symbols[SHORT + 2];
    uint8_t next[SHORT + 2], previous[SHORT + 2];
    /* The sequence is a ring through position `count`, whose id merges with nothing, so its ends need no branch. */
    memcpy(symbols, ids, count * sizeof *ids);
    symbols[count] = EQ_MAX_TOKENS;
    for (uint32_t at = 0; at < count; at++) {
        bids[at] = eq_pairs_rank(&pairs, symbols[at], symbols[at + 1]) << POSITION_BITS | at;
        next[at] = (uint8_t)(at + 1);
        previous[at + 1] = (uint8_t)at;
    }
    previous[0] = (uint8_t)count;
    next[count] = 0;
    for (uint32_t at = count; at < count + 4; at++) bids[at] = UINT32_MAX;

    for (uint32_t left = count; left > 1; left--) {
        uint32_t best = UINT32_MAX;
        for (uint32_t at = 0; at + 1 < count; at += 4)
            best = lesser(best, lesser(lesser(bids[at], bids[at + 1]), lesser(bids[at + 2], bids[at + 3])));
        if (best >> POSITION_BITS >= limit) break;
        uint32_t at = best % SHORT, gone = next[at], after = next[gone], before = previous[at];
        uint32_t made = symbols[at] = pairs.made[best >> POSITION_BITS];
        next[at] = (uint8_t)after;
        previous[after] = (uint8_t)at;
        bids[gone] = UINT32_MAX;
        bids[at] = eq_pairs_rank(&pairs, made, symbols[after]) << POSITION_BITS | at;
        bids[before] = eq_pairs_rank(&pairs, symbols[before], made) << POSITION_BITS | before;
    }
    size_t kept = 0;
    for (uint32_t at = 0; at != count; at = next[at]) ids[kept++] = symbols[at];
    return kept;
}

typedef struct {
    uint32_t previous, next, rank;
} link;

/* A long sequence keeps its bids in a heap. A bid is stale once its position has another rank. */
typedef struct {
    const eq_pairs *pairs;
    uint32_t limit, count;
    uint32_t *ids;
    link *links;
    uint64_t *heap;
    size_t bids;
} long_word;

static void bid(long_word *word, uint32_t at) {
    uint32_t after = word->links[at].next;
    uint32_t rank = after == word->count ? EQ_NO_RANK : eq_pairs_rank(word->pairs, word->ids[at], word->ids[after]);
    word->links[at].rank = rank;
    if (rank >= word->limit) return;
    uint64_t entry = (uint64_t)rank << 32 | at;
    size_t hole = word->bids++;
    for (; hole && word->heap[(hole - 1) / 2] > entry; hole = (hole - 1) / 2)
        word->heap[hole] = word->heap[(hole - 1) / 2];
    word->heap[hole] = entry;
}

static uint64_t take_least(long_word *word) {
    uint64_t least = word->heap[0], moved = word->heap[--word->bids];
    size_t hole = 0;
    for (size_t child = 1; child < word->bids; hole = child, child = 2 * hole + 1) {
        child += child + 1 < word->bids && word->heap[child + 1] < word->heap[child];
        if (word->heap[child] >= moved) break;
        word->heap[hole] = word->heap[child];
    }
    word->heap[hole] = moved;
    return least;
}

static size_t merge_long(long_word *word) {
    link *links = word->links;
    for (uint32_t at = 0; at < word->count; at++) {
        links[at] = (link){at - 1, at + 1, EQ_NO_RANK};
        bid(word, at);
    }
    while (word->bids) {
        uint64_t least = take_least(word);
        uint32_t at = (uint32_t)least, rank = (uint32_t)(least >> 32), gone = links[at].next;
        if (links[at].rank != rank) continue;
        word->ids[at] = word->pairs->made[rank];
        links[gone].rank = EQ_NO_RANK;
        links[at].next = links[gone].next;
        links[links[at].next].previous = at;
        bid(word, at);
        if (at) bid(word, links[at].previous);
    }
    size_t kept = 0;
    for (uint32_t at = 0; at != word->count; at = links[at].next) word->ids[kept++] = word->ids[at];
    return kept;
}

eq_status eq_merge(const eq_pairs *pairs, uint32_t limit, uint32_t *ids, size_t *count, eq_error *error) {
    if (*count < SHORT) {
        *count = merge_short(pairs, limit, ids, (uint32_t)*count);
        return EQ_OK;
    }
    if (*count > INT32_MAX) return eq_fail(error, EQ_INVALID, "A word of %zu bytes is over the limit of 2 GB.", *count);
    /* Each merge takes one bid and makes at most two. */
    long_word word = {.pairs = pairs, .limit = limit, .count = (uint32_t)*count, .ids = ids};
    word.links = malloc((*count + 1) * sizeof *word.links);
    word.heap = malloc(2 * *count * sizeof *word.heap);
    bool room = word.links && word.heap;
    if (room) *count = merge_long(&word);
    free(word.links);
    free(word.heap);
    return room ? EQ_OK : eq_fail(error, EQ_NO_MEMORY, "no room for a word of %zu bytes", *count);
}
