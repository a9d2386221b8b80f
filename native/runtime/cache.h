/* A hash table of bounded size from words to their ids, which threads share without waiting for each other. An entry is
 * written once, and its key is written last. A table that fills up is replaced by a larger copy or, at the largest
 * size, by an empty one. Each thread switches to the new table between two batches, and the last one to leave the old
 * table frees it. */
#ifndef EQ_RUNTIME_CACHE_H
#define EQ_RUNTIME_CACHE_H

#include "base/base.h"
#include "equitok/runtime.h"

enum { EQ_INLINE_BYTES = 15, EQ_INLINE_IDS = 3, EQ_CACHED_BYTES = 255 };

/* A word of up to 15 bytes is its own key, and a longer one is hashed. The top byte is a tag, which is never zero. */
typedef struct {
    uint64_t low, high;
} eq_word_key;

/* A tag is the size of a short word, or EQ_HASHED, or EQ_UNCACHED for a key that no entry has. */
#define EQ_HASHED (UINT64_C(0x10) << 56)
#define EQ_UNCACHED (UINT64_C(0x20) << 56)
#define EQ_SPILLED (UINT64_C(0x40) << 56) /* added in an entry whose record is in the arena */
#define EQ_PART (UINT64_C(0x80) << 56)    /* added for part of a word, if the model treats whole words otherwise */

/* A record is a count and then that many ids. It is always safe to read four ids. */
typedef struct {
    union {
        uint32_t record[1 + EQ_INLINE_IDS];
        const uint32_t *spilled;
    };
    eq_word_key key; /* read with eq_entry_key */
} eq_cache_entry;

/* One thread's reference to the table that it is using. */
typedef struct {
    eq_cache_entry *entries;
    unsigned bits;
    struct eq_word_table *table;
    eq_word_cache *shared;
} eq_cache;

/* A word that was not found in its home entry, or whose record is in the arena. */
typedef struct {
    eq_word_key key;
    eq_cache_entry *entry; /* how far the search for it has come */
    const uint8_t *bytes;
    size_t size, word;
    uint32_t *record; /* once it has been encoded */
} eq_sought;

eq_cache eq_cache_join(eq_word_cache *shared);
void eq_cache_leave(eq_cache *cache);

/* Makes room for `words` more entries. This moves or drops those that are there. */
eq_status eq_cache_reserve(eq_cache *cache, size_t words, eq_error *error);

/* Grows at once to suit this much text, which costs less than growing step by step. */
eq_status eq_cache_expect(eq_cache *cache, size_t bytes, eq_error *error);

/* Stores the words that were not found, if there is room. */
void eq_cache_keep(const eq_cache *cache, eq_sought *const *words, size_t count);

/* Returns the key of a short word, or an uncached key for a longer one. It reads 16 bytes, whatever the size. */
static inline eq_word_key eq_key_masked(const uint8_t *word, size_t size) {
    typedef uint64_t halves __attribute__((vector_size(16)));
#define BYTES(count) ((count) >= 8 ? UINT64_MAX : (count) <= 0 ? 0 : (UINT64_C(1) << 8 * ((count) & 7)) - 1)
#define SIZE(n) {{BYTES(n), BYTES(n - 8)}, {0, (uint64_t)n << 56}}
    static const struct {
        halves mask, tag;
    } BY_SIZE[] = {SIZE(0), SIZE(1),  SIZE(2),  SIZE(3),  SIZE(4),  SIZE(5),  SIZE(6),  SIZE(7), SIZE(8),
                   SIZE(9), SIZE(10), SIZE(11), SIZE(12), SIZE(13), SIZE(14), SIZE(15), {{0, 0}, {0, EQ_UNCACHED}}};
#undef SIZE
#undef BYTES
    halves key;
    memcpy(&key, word, sizeof key);
    if (size > EQ_INLINE_BYTES + 1) size = EQ_INLINE_BYTES + 1;
    key = (key & BY_SIZE[size].mask) | BY_SIZE[size].tag;
    return (eq_word_key){key[0], key[1]};
}

static inline eq_word_key eq_key_absorb(eq_word_key key, const uint8_t *bytes) {
    eq_word_key block;
    memcpy(&block, bytes, sizeof block);
    return (eq_word_key){((key.low ^ key.low >> 32) + block.low) * UINT64_C(0x9E3779B97F4A7C15),
                         ((key.high ^ key.high >> 32) + block.high) * UINT64_C(0xD6E8FEB86659FD93)};
}

/* The key of a long word, which holds its size too. */
static inline eq_word_key eq_key_hashed(const uint8_t *word, size_t size) {
    eq_word_key key = {0, 0};
    if (size > EQ_CACHED_BYTES) return (eq_word_key){0, EQ_UNCACHED};
    key = eq_key_absorb(eq_key_absorb(key, word), word + size - sizeof key);
    for (size_t at = sizeof key; at + sizeof key < size; at += sizeof key) key = eq_key_absorb(key, word + at);
    return (eq_word_key){key.low ^ key.low >> 32, key.high >> 16 | (uint64_t)size << 48 | EQ_HASHED};
}

/* How many bytes of the word are stored in the arena, before its record. A hashed word is stored whole, since another
 * word may have the same hash. */
static inline size_t eq_kept_bytes(eq_word_key key) { return key.high & EQ_HASHED ? key.high >> 48 & 0xFF : 0; }

static inline eq_word_key eq_entry_key(const eq_cache_entry *entry) {
    uint64_t high = __atomic_load_n(&entry->key.high, __ATOMIC_ACQUIRE);
    return (eq_word_key){__atomic_load_n(&entry->key.low, __ATOMIC_RELAXED), high};
}

static inline bool eq_key_equal(eq_word_key a, eq_word_key b) { return ((a.low ^ b.low) | (a.high ^ b.high)) == 0; }

static inline eq_cache_entry *eq_cache_home(const eq_cache *cache, eq_word_key key) {
    uint64_t mixed = key.low * UINT64_C(0x9E3779B97F4A7C15) + key.high * UINT64_C(0xD6E8FEB86659FD93);
    return cache->entries + (mixed >> (64 - cache->bits));
}

/* Whether an entry with the key `seen` is taken by another word than the one with `key`. */
static inline bool eq_holds_another(eq_word_key seen, eq_word_key key) {
    return eq_select(seen.high, (seen.low ^ key.low) | ((seen.high & ~EQ_SPILLED) ^ key.high), 0) != 0;
}

/* Advances `*entry` to the entry with this key and returns its `key.high`, or to a free entry and returns 0. */
static inline uint64_t eq_cache_find(const eq_cache *cache, eq_cache_entry **entry, eq_word_key key) {
    const eq_cache_entry *end = cache->entries + ((size_t)1 << cache->bits);
    for (eq_cache_entry *at = *entry;; at = at + 1 == end ? cache->entries : at + 1) {
        eq_word_key seen = eq_entry_key(at);
        if (eq_holds_another(seen, key)) continue;
        *entry = at;
        return seen.high;
    }
}

/* Returns the entry's record. `high` is what eq_cache_find returned. A free entry is not read, since another thread may
 * be filling it. */
static inline const uint32_t *eq_cache_record(const eq_cache_entry *entry, uint64_t high) {
    const uint32_t *own = entry->record;
    return *(const uint32_t *const *)eq_select(high & EQ_SPILLED, (uintptr_t)&entry->spilled, (uintptr_t)&own);
}

#endif
