/* What a picker and its shards say to each other, in the little-endian order of every supported processor. */
#ifndef EQ_MERGES_WIRE_H
#define EQ_MERGES_WIRE_H

#include <stdint.h>

enum { EQ_SYMBOL_BITS = 24, EQ_MAX_SYMBOLS = 1 << EQ_SYMBOL_BITS, EQ_MAX_LANGUAGES = 1 << 14 };

#define EQ_NO_SYMBOL UINT32_MAX

/* A batch is this header and then any number of eq_merge_rule. */
typedef struct {
    uint32_t keep; /* how many guesses of the previous batch were right; the rest are undone */
    uint32_t flags;
} eq_batch_header;

enum {
    EQ_BATCH_RECOUNT = 1,      /* report every pair, and take up the two flags below */
    EQ_BATCH_PER_LANGUAGE = 2, /* count each language in a queue of its own */
    EQ_BATCH_BLOCKING = 4,     /* do not merge across boundaries */
    EQ_BATCH_REPLAY = 8,       /* no merge is a guess, and no pair is reported */
};

/* A report has one part for the recount or for each merge: changes, and then one whose key is EQ_PART_END and whose
 * amount is the number of replacements. A key may come more than once. */
typedef struct {
    uint64_t key;
    int64_t amount;
} eq_change;

#define EQ_PART_END UINT64_MAX
#define EQ_ACROSS (UINT64_C(1) << 62) /* in a key: these occurrences span a boundary */

/* Without EQ_BATCH_PER_LANGUAGE, the sum (-1) has the first queue, and a language that is not summed one of its own. */
static inline int eq_own_queue(int language) { return language + 1; }

/* Within a queue, keys sort as ties are broken: by left id, then by right id. */
static inline uint64_t eq_count_key(uint32_t queue, uint32_t left, uint32_t right) {
    return (uint64_t)queue << 2 * EQ_SYMBOL_BITS | (uint64_t)left << EQ_SYMBOL_BITS | right;
}
static inline uint32_t eq_count_key_queue(uint64_t key) { return (uint32_t)(key >> 2 * EQ_SYMBOL_BITS); }
static inline uint32_t eq_count_key_left(uint64_t key) { return (key >> EQ_SYMBOL_BITS) & (EQ_MAX_SYMBOLS - 1); }
static inline uint32_t eq_count_key_right(uint64_t key) { return key & (EQ_MAX_SYMBOLS - 1); }

#endif
