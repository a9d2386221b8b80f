#define _DEFAULT_SOURCE /* for madvise */
#include "runtime/cache.h"

#include <stdlib.h>
#include <sys/mman.h>

/* From 32 KB, so that a short text does not pay for a table, to 32 MB. The arena adds at most as much again. */
enum { FIRST_BITS = 10, LAST_BITS = 20, ARENA_BYTES = 32 << 20, HUGE_PAGE = 2 << 20 };

void eq_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        madvise((uint8_t *)memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

void eq_cache_free(eq_cache *cache) {
    free(cache->entries);
    eq_buffer_free(&cache->arena);
}

static eq_status resize(eq_cache *cache, unsigned bits, eq_error *error) {
    size_t size = sizeof(eq_entry) << bits, before = cache->entries ? (size_t)1 << cache->bits : 0;
    eq_entry *old = cache->entries, *entries = aligned_alloc(size < HUGE_PAGE ? 64 : HUGE_PAGE, size);
    if (!entries) return eq_fail(error, EQ_NO_MEMORY, "no room for a word cache of %zu bytes", size);
    eq_prefer_huge_pages(entries, size);
    cache->entries = memset(entries, 0, size);
    cache->bits = bits;
    for (size_t at = 0; at < before; at++)
        if (old[at].key.high) *eq_cache_find(cache, eq_cache_home(cache, old[at].key), old[at].key) = old[at];
    free(old);
    return EQ_OK;
}

eq_status eq_cache_reserve(eq_cache *cache, size_t words, eq_error *error) {
    if (!cache->entries) EQ_TRY(resize(cache, FIRST_BITS, error));
    /* Growing early keeps nearly all frequent words in their home entries. */
    while (cache->bits < LAST_BITS && cache->used + words > (size_t)1 << (cache->bits - 3))
        EQ_TRY(resize(cache, cache->bits + 2, error));
    if (cache->used + words > (size_t)3 << (cache->bits - 2) || cache->arena.size > ARENA_BYTES) {
        memset(cache->entries, 0, sizeof(eq_entry) << cache->bits);
        cache->used = cache->arena.size = 0;
    }
    return EQ_OK;
}

eq_key eq_key_slowly(const uint8_t *word, size_t size) {
    eq_key key = {0, 0};
    if (size <= EQ_INLINE_BYTES) {
        memcpy(&key, word, size);
    } else if (size <= EQ_CACHED_BYTES) {
        for (size_t at = 0; at < size; at += sizeof key) {
            eq_key block;
            memcpy(&block, word + (size - at < sizeof block ? size - sizeof block : at), sizeof block);
            key.low = ((key.low ^ key.low >> 32) + block.low) * UINT64_C(0x9E3779B97F4A7C15);
            key.high = ((key.high ^ key.high >> 32) + block.high) * UINT64_C(0xD6E8FEB86659FD93);
        }
        key.high >>= 8;
    }
    key.high |= (uint64_t)(size < EQ_CACHED_BYTES ? size : EQ_CACHED_BYTES) << 56;
    return key;
}

static size_t bytes_kept(eq_key key) { return key.high >> 56 > EQ_INLINE_BYTES ? key.high >> 56 : 0; }

eq_status eq_cache_store(eq_cache *cache, eq_entry *entry, eq_key key, const uint8_t *word, const uint32_t *ids,
                         size_t count, eq_error *error) {
    if (count <= EQ_INLINE_IDS && !bytes_kept(key)) {
        uint64_t halves[2];
        memcpy(halves, ids, sizeof halves);
        *entry = (eq_entry){key, halves[0], (halves[1] & UINT64_MAX >> 8) | (uint64_t)count << 56};
    } else {
        size_t start = cache->arena.size;
        EQ_TRY(eq_buffer_append(&cache->arena, ids, count * sizeof *ids, error));
        EQ_TRY(eq_buffer_append(&cache->arena, word, bytes_kept(key), error));
        *entry = (eq_entry){key, start, (uint64_t)EQ_SPILLED << 56 | count};
    }
    cache->used++;
    return EQ_OK;
}

size_t eq_cache_load_spilled(const eq_cache *cache, const eq_entry *entry, const uint8_t *word, uint32_t *ids) {
    const uint8_t *stored = cache->arena.data + entry->ids;
    size_t count = (uint8_t)entry->more;
    if (memcmp(stored + count * sizeof *ids, word, bytes_kept(entry->key)) != 0) return 0;
    memcpy(ids, stored, count * sizeof *ids);
    return count;
}
