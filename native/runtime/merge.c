#include "runtime/merge.h"

#include <stdlib.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { POSITION_BITS = 5, SHORT = 1 << POSITION_BITS, NARROW = 12, LANES = 64, QUESTIONS = 3 * LANES, SORTED = 512 };

/* A candidate has a merge's rank in its high bits and its position in the low ones, so the least candidate is the next
 * merge. With FLOAT_BIT set, candidates are ordinary floats in the same order. That matters because SSE2 has a minimum
 * for floats but not for 32-bit integers. */
enum { FLOAT_BIT = 1 << 29, NO_CANDIDATE = FLOAT_BIT | ((1 << (EQ_RANK_BITS + POSITION_BITS)) - 1) };

typedef union {
    uint32_t bits;
    float order;
} candidate;

/* A short sequence as a circular linked list. The extra position `count` closes the circle. It holds an id that merges
 * with nothing, so the ends of the sequence need no special case. */
typedef struct {
    _Alignas(16) candidate candidates[SHORT];
    uint32_t ids[SHORT];
    uint8_t next[SHORT], previous[SHORT];
    eq_sequence *sequence;
} lane;

/* A pending look-up of a pair's rank. The rank will be ORed into `target`, which already holds the position. */
typedef struct {
    uint64_t key;
    const uint64_t *slot;
    candidate *target;
} question;

static inline question *ask(question *next, lane *ring, uint32_t at, uint32_t left, uint32_t right) {
    ring->candidates[at].bits = FLOAT_BIT | at;
    next->key = eq_pair_key(left, right);
    next->target = ring->candidates + at;
    return next + 1;
}

/* Does the look-ups. It prefetches all slots before it reads the first. */
static __attribute__((noinline)) void answer(const eq_pairs *shared, question *first, const question *end) {
    const eq_pairs pairs = *shared; /* a copy, which the stores below cannot alias */
    for (question *next = first; next < end; next++)
        __builtin_prefetch(next->slot = pairs.slots + eq_pairs_find(&pairs, next->key));
    for (const question *next = first; next < end; next++)
        next->target->bits |= eq_slot_rank(*next->slot, next->key) << POSITION_BITS;
}

/* Only the first `width` candidates are used, so that the least of a few is found sooner. */
static inline question *lane_start(lane *ring, eq_sequence *sequence, uint8_t width, question *next) {
    uint32_t count = (uint32_t)sequence->count, left = sequence->ids[0];
    ring->sequence = sequence;
    for (uint8_t at = 0; at < width; at++) ring->candidates[at].bits = NO_CANDIDATE;
    for (uint8_t at = 0; at < SHORT; at++) {
        ring->next[at] = (uint8_t)(at + 1);
        ring->previous[at] = (uint8_t)(at - 1);
    }
    ring->previous[0] = (uint8_t)count;
    ring->ids[0] = left;
    ring->ids[count] = EQ_MAX_TOKENS;
    for (uint32_t at = 1; at < count; left = ring->ids[at++])
        next = ask(next, ring, at - 1, left, ring->ids[at] = sequence->ids[at]);
    return next;
}

static inline uint32_t lane_best(const lane *ring, uint8_t width) {
    const candidate *candidates = ring->candidates;
#ifdef __SSE2__
    __m128 least = _mm_load_ps(&candidates->order);
    for (int at = 4; at < width; at += 4) least = _mm_min_ps(least, _mm_load_ps(&candidates[at].order));
    least = _mm_min_ps(least, _mm_movehl_ps(least, least));
    least = _mm_min_ss(least, _mm_shuffle_ps(least, least, 1));
    return (uint32_t)_mm_cvtsi128_si32(_mm_castps_si128(least)) ^ FLOAT_BIT;
#else
    uint32_t least = NO_CANDIDATE;
    for (int at = 0; at < width; at++) least = candidates[at].bits < least ? candidates[at].bits : least;
    return least ^ FLOAT_BIT;
#endif
}

static inline question *lane_merge(lane *ring, const eq_pairs *pairs, uint32_t best, question *next) {
    uint32_t at = best % SHORT, gone = ring->next[at], after = ring->next[gone], before = ring->previous[at];
    uint32_t made = ring->ids[at] = eq_pairs_made(pairs, best >> POSITION_BITS, ring->ids[at], ring->ids[gone]);
    ring->next[at] = (uint8_t)after;
    ring->previous[after] = (uint8_t)at;
    ring->candidates[gone].bits = NO_CANDIDATE;
    return ask(ask(next, ring, at, made, ring->ids[after]), ring, before, ring->ids[before], made);
}

static inline void lane_finish(const lane *ring) {
    enum { USUAL = 4 };
    eq_sequence *sequence = ring->sequence;
    size_t kept = 0, at = 0, end = sequence->count;
    for (int step = 0; step < USUAL; step++) { /* no branch on how many are left, which is hard to foresee */
        sequence->ids[kept] = ring->ids[at];
        bool more = ring->next[at] != end;
        kept += more;
        at = eq_select(more, ring->next[at], at);
    }
    for (; at != end; at = ring->next[at]) sequence->ids[kept++] = ring->ids[at];
    sequence->count = kept;
}

/* Each merge in a word must wait for the look-ups that follow the previous one. So many words merge in rotation, and
 * their waits overlap. */
static inline __attribute__((always_inline)) void merge_short(const eq_pairs *shared, uint32_t limit,
                                                              eq_sequence *const *sequences, size_t count,
                                                              uint8_t width) {
    const eq_pairs pairs = *shared; /* a copy, which the stores below cannot alias */
    lane lanes[LANES], *active[LANES];
    uint32_t best[LANES];
    question questions[QUESTIONS], *end = questions;
    for (size_t index = 0; index < count; index++) {
        if (end + SHORT > questions + QUESTIONS) answer(shared, questions, end), end = questions;
        end = lane_start(active[index] = lanes + index, sequences[index], width, end);
    }
    for (size_t left = count; left;) {
        answer(shared, questions, end);
        size_t kept = 0;
        for (size_t index = 0; index < left; index++) {
            uint32_t least = best[kept] = lane_best(active[kept] = active[index], width);
            kept += least < limit << POSITION_BITS;
        }
        left = kept;
        end = questions;
        for (size_t index = 0; index < left; index++) end = lane_merge(active[index], &pairs, best[index], end);
    }
    for (size_t index = 0; index < count; index++) lane_finish(lanes + index);
}

typedef struct {
    uint32_t previous, next, rank;
} link;

/* A long sequence keeps its candidates in a heap. A candidate is stale once its position has another rank. */
typedef struct {
    const eq_pairs *pairs;
    uint32_t limit, count;
    uint32_t *ids;
    link *links;
    uint64_t *heap;
    size_t queued;
} long_word;

static void enqueue(long_word *word, uint32_t at) {
    uint32_t after = word->links[at].next;
    uint32_t rank = after == word->count ? EQ_NO_RANK : eq_pairs_rank(word->pairs, word->ids[at], word->ids[after]);
    word->links[at].rank = rank;
    if (rank >= word->limit) return;
    uint64_t entry = (uint64_t)rank << 32 | at;
    size_t hole = word->queued++;
    for (; hole && word->heap[(hole - 1) / 2] > entry; hole = (hole - 1) / 2)
        word->heap[hole] = word->heap[(hole - 1) / 2];
    word->heap[hole] = entry;
}

static uint64_t take_least(long_word *word) {
    uint64_t least = word->heap[0], moved = word->heap[--word->queued];
    size_t hole = 0;
    for (size_t child = 1; child < word->queued; hole = child, child = 2 * hole + 1) {
        child += child + 1 < word->queued && word->heap[child + 1] < word->heap[child];
        if (word->heap[child] >= moved) break;
        word->heap[hole] = word->heap[child];
    }
    word->heap[hole] = moved;
    return least;
}

static size_t run_heap(long_word *word) {
    link *links = word->links;
    for (uint32_t at = 0; at < word->count; at++) {
        links[at] = (link){at - 1, at + 1, EQ_NO_RANK};
        enqueue(word, at);
    }
    while (word->queued) {
        uint64_t least = take_least(word);
        uint32_t at = (uint32_t)least, rank = (uint32_t)(least >> 32), gone = links[at].next;
        if (links[at].rank != rank) continue;
        word->ids[at] = eq_pairs_made(word->pairs, rank, word->ids[at], word->ids[gone]);
        links[gone].rank = EQ_NO_RANK;
        links[at].next = links[gone].next;
        links[links[at].next].previous = at;
        enqueue(word, at);
        if (at) enqueue(word, links[at].previous);
    }
    size_t kept = 0;
    for (uint32_t at = 0; at != word->count; at = links[at].next) word->ids[kept++] = word->ids[at];
    return kept;
}

static eq_status merge_long(const eq_pairs *pairs, uint32_t limit, eq_sequence *sequence, eq_error *error) {
    size_t count = sequence->count;
    if (count > INT32_MAX) return eq_fail(error, EQ_INVALID, "A word of %zu bytes is over the limit of 2 GB.", count);
    long_word word = {.pairs = pairs, .limit = limit, .count = (uint32_t)count, .ids = sequence->ids};
    word.links = malloc((count + 1) * sizeof *word.links);
    word.heap = malloc(2 * count * sizeof *word.heap); /* each merge takes one candidate and makes at most two */
    bool room = word.links && word.heap;
    if (room) sequence->count = run_heap(&word);
    free(word.links);
    free(word.heap);
    return room ? EQ_OK : eq_fail(error, EQ_NO_MEMORY, "no room for a word of %zu bytes", count);
}

/* Sequences of one length run together, so that the loops over them end where the processor expects. */
static eq_status merge_by_length(const eq_pairs *pairs, uint32_t limit, eq_sequence *sequences, size_t count,
                                 eq_error *error) {
    uint16_t first[SHORT] = {0}, next[SORTED]; /* a list for each length, of indexes + 1 */
    uint32_t lengths = 0;
    next[0] = 0; /* cppcheck cannot see that only items in a list are read */
    for (size_t index = 0; index < count; index++) {
        size_t length = sequences[index].count;
        if (length >= SHORT) {
            EQ_TRY(merge_long(pairs, limit, sequences + index, error));
            continue;
        }
        next[index] = first[length];
        first[length] = (uint16_t)(index + 1);
        lengths |= UINT32_C(1) << length;
    }
    eq_sequence *sorted[SORTED];
    size_t total = 0;
    for (lengths &= ~UINT32_C(3); lengths; lengths &= lengths - 1)
        for (size_t item = first[__builtin_ctz(lengths)]; item; item = next[item - 1])
            sorted[total++] = sequences + item - 1;
    for (size_t done = 0, lanes; done < total; done += lanes) {
        lanes = total - done < LANES ? total - done : LANES;
        if (sorted[done + lanes - 1]->count <= NARROW + 1) merge_short(pairs, limit, sorted + done, lanes, NARROW);
        else merge_short(pairs, limit, sorted + done, lanes, SHORT);
    }
    return EQ_OK;
}

eq_status eq_apply_merges(const eq_pairs *pairs, uint32_t limit, eq_sequence *sequences, size_t count,
                          eq_error *error) {
    for (size_t done = 0; done < count; done += SORTED)
        EQ_TRY(merge_by_length(pairs, limit, sequences + done, count - done < SORTED ? count - done : SORTED, error));
    return EQ_OK;
}
