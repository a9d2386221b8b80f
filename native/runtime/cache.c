#include "runtime/cache.h"

#include <stdlib.h>

#include "base/pages.h"

/* From 64 KB, so that a short text does not pay for a table, to 32 MB. The arena adds at most as much again. */
enum { FIRST_BITS = 11, LAST_BITS = 20, ARENA_BYTES = 32 << 20 };

void eq_cache_free(eq_cache *cache) {
    free(cache->entries);
    eq_buffer_free(&cache->arena);
}

void eq_cache_empty(eq_cache *cache) {
    memset(cache->entries, 0, sizeof(eq_cache_entry) << cache->bits);
    cache->used = cache->arena.size = 0;
}

static eq_status resize(eq_cache *cache, unsigned bits, eq_error *error) {
    size_t size = sizeof(eq_cache_entry) << bits, before = cache->entries ? (size_t)1 << cache->bits : 0;
    eq_cache_entry *old = cache->entries, *entries = aligned_alloc(size < EQ_HUGE_PAGE ? 64 : EQ_HUGE_PAGE, size);
    if (!entries) return eq_fail(error, EQ_NO_MEMORY, "no room for a word cache of %zu bytes", size);
    eq_prefer_huge_pages(entries, size);
    cache->entries = memset(entries, 0, size);
    cache->bits = bits;
    for (size_t at = 0; at < before; at++) {
        eq_word_key key = {old[at].key.low, old[at].key.high & ~EQ_SPILLED};
        if (key.high) *eq_cache_find(cache, eq_cache_home(cache, key), key) = old[at];
    }
    free(old);
    return EQ_OK;
}

eq_status eq_cache_expect(eq_cache *cache, size_t bytes, eq_error *error) {
    enum { BYTES_PER_ENTRY = 64 };
    unsigned bits = cache->entries ? cache->bits : FIRST_BITS;
    while (bits < LAST_BITS && (size_t)BYTES_PER_ENTRY << bits < bytes) bits++;
    return bits == cache->bits ? EQ_OK : resize(cache, bits, error);
}

eq_status eq_cache_reserve(eq_cache *cache, size_t words, eq_error *error) {
    if (!cache->entries) EQ_TRY(resize(cache, FIRST_BITS, error));
    while (cache->bits < LAST_BITS && cache->used + words > (size_t)1 << (cache->bits - 1))
        EQ_TRY(resize(cache, cache->bits + 2 < LAST_BITS ? cache->bits + 2 : LAST_BITS, error));
    if (cache->used + words > (size_t)3 << (cache->bits - 2) || cache->arena.size > ARENA_BYTES) eq_cache_empty(cache);
    return EQ_OK;
}
