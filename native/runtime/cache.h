/* A bounded table from words to their ids. When it can grow no more, it is emptied. */
#ifndef EQ_RUNTIME_CACHE_H
#define EQ_RUNTIME_CACHE_H

#include "base/base.h"

enum { EQ_INLINE_BYTES = 15, EQ_INLINE_IDS = 4, EQ_CACHED_BYTES = 255 };

/* A word of up to 15 bytes is its own key, and a longer one is hashed. The top byte is the size, so none is zero. */
typedef struct {
    uint64_t low, high;
} eq_key;

/* Up to four ids of a short word lie in `ids` and `more`. Otherwise `ids` is where the arena has them, followed by
 * the bytes of a long word. The top byte of `more` is the number of ids, or with EQ_SPILLED its lowest byte is. */
typedef struct {
    eq_key key;
    uint64_t ids, more;
} eq_entry;

enum { EQ_SPILLED = 0xFF };

typedef struct {
    eq_entry *entries;
    unsigned bits;
    size_t used;
    eq_buffer arena;
} eq_cache;

void eq_cache_free(eq_cache *cache);

/* Makes room for `words` more entries. This moves or drops those that are there. */
eq_status eq_cache_reserve(eq_cache *cache, size_t words, eq_error *error);

/* Fills the free entry that eq_cache_find gave for a word shorter than EQ_CACHED_BYTES. Four ids may be read. */
eq_status eq_cache_store(eq_cache *cache, eq_entry *entry, eq_key key, const uint8_t *word, const uint32_t *ids,
                         size_t count, eq_error *error);

/* Copies the ids of a spilled entry and returns their number, or 0 if it is another word's with the same hash. */
size_t eq_cache_load_spilled(const eq_cache *cache, const eq_entry *entry, const uint8_t *word, uint32_t *ids);

eq_key eq_key_slowly(const uint8_t *word, size_t size);

/* Asks for huge pages, where the system has them: they spare a large array most page faults and TLB misses. */
void eq_prefer_huge_pages(void *memory, size_t size);

/* `room` is how many bytes may be read at `word`. */
static inline eq_key eq_key_of(const uint8_t *word, size_t size, size_t room) {
    static const uint8_t MASKS[32] = {255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};
    if (size > EQ_INLINE_BYTES || room < sizeof(eq_key)) return eq_key_slowly(word, size);
    eq_key key, mask;
    memcpy(&key, word, sizeof key);
    memcpy(&mask, MASKS + sizeof mask - size, sizeof mask);
    return (eq_key){key.low & mask.low, (key.high & mask.high) | (uint64_t)size << 56};
}

static inline eq_entry *eq_cache_home(const eq_cache *cache, eq_key key) {
    uint64_t mixed = key.low * UINT64_C(0x9E3779B97F4A7C15) ^ key.high;
    return cache->entries + ((mixed ^ mixed >> 32) * UINT64_C(0xD6E8FEB86659FD93) >> (64 - cache->bits));
}

static inline bool eq_key_equal(eq_key a, eq_key b) { return ((a.low ^ b.low) | (a.high ^ b.high)) == 0; }

/* Writes all four ids of an entry that is not spilled, and returns how many of them count. */
static inline size_t eq_entry_load(const eq_entry *entry, uint32_t *ids) {
    uint64_t first = entry->ids, more = entry->more, second = more & UINT64_MAX >> 8;
    memcpy(ids, &first, sizeof first);
    memcpy(ids + 2, &second, sizeof second);
    return more >> 56;
}

/* The entry with this key, or the free one where it belongs. */
static inline eq_entry *eq_cache_find(const eq_cache *cache, eq_entry *entry, eq_key key) {
    const eq_entry *end = cache->entries + ((size_t)1 << cache->bits);
    while (entry->key.high && !eq_key_equal(entry->key, key))
        if (++entry == end) entry = cache->entries;
    return entry;
}

#endif
