/* A bounded table from words to their ids. When it can grow no more, it is emptied. */
#ifndef EQ_RUNTIME_CACHE_H
#define EQ_RUNTIME_CACHE_H

#include "base/base.h"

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

/* A record is a count and then that many ids. Four ids may be read. In the arena, a hashed word precedes its record. */
typedef struct {
    union {
        uint32_t record[1 + EQ_INLINE_IDS];
        size_t place; /* in the arena, in bytes */
    };
    eq_word_key key;
} eq_cache_entry;

typedef struct {
    eq_cache_entry *entries;
    unsigned bits;
    size_t used;
    eq_buffer arena;
} eq_cache;

void eq_cache_free(eq_cache *cache);

/* Makes room for `words` more entries. This moves or drops those that are there. */
eq_status eq_cache_reserve(eq_cache *cache, size_t words, eq_error *error);

/* Grows at once to suit this much text, which costs less than growing step by step. */
eq_status eq_cache_expect(eq_cache *cache, size_t bytes, eq_error *error);

void eq_cache_empty(eq_cache *cache);

/* The key of a short word, if 16 bytes may be read. For a longer word it is an uncached one. */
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

/* Whether this is the word's entry, and holds its record. */
static inline bool eq_cache_holds(const eq_cache_entry *entry, eq_word_key key) {
    return ((entry->key.low ^ key.low) | (entry->key.high ^ key.high)) == 0;
}

static inline eq_cache_entry *eq_cache_home(const eq_cache *cache, eq_word_key key) {
    uint64_t mixed = key.low * UINT64_C(0x9E3779B97F4A7C15) + key.high * UINT64_C(0xD6E8FEB86659FD93);
    return cache->entries + (mixed >> (64 - cache->bits));
}

/* From `entry` on, the entry with this key, or the free one where it belongs. */
static inline eq_cache_entry *eq_cache_find(const eq_cache *cache, eq_cache_entry *entry, eq_word_key key) {
    const eq_cache_entry *end = cache->entries + ((size_t)1 << cache->bits);
    while (eq_select(entry->key.high, (entry->key.low ^ key.low) | ((entry->key.high & ~EQ_SPILLED) ^ key.high), 0))
        if (++entry == end) entry = cache->entries;
    return entry;
}

static inline const uint32_t *eq_cache_record(const eq_cache *cache, const eq_cache_entry *entry) {
    uintptr_t spilled = (uintptr_t)cache->arena.data + entry->place;
    return (const uint32_t *)eq_select(entry->key.high & EQ_SPILLED, spilled, (uintptr_t)entry->record);
}

#endif
