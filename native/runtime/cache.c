#include "runtime/cache.h"

#include <stdlib.h>

#include "base/pages.h"
#include "runtime/viterbi.h"

/* A table starts at 64 KB, so that a short text pays little for it, and grows to 32 MB. Its arena, which holds the
 * records that do not fit an entry, adds at most as much again. */
enum { FIRST_BITS = 11, LAST_BITS = 20 };

/* The `key.high` of an entry that is being written. No key has it. */
enum { CLAIMED = 1 };

typedef struct eq_word_table {
    eq_cache_entry *entries; /* the arena follows them, and is as large */
    unsigned bits;
    size_t holders, touched;
    size_t used, arena_used; /* these include what was asked for and refused */
} table;

static size_t slots(const table *own) { return (size_t)1 << own->bits; }

static size_t arena_size(const table *own) { return slots(own) * sizeof(eq_cache_entry); }

static uint8_t *arena(const table *own) { return (uint8_t *)(own->entries + slots(own)); }

static table *new_table(unsigned bits) {
    size_t size = sizeof(eq_cache_entry) << bits;
    table *made = malloc(sizeof *made);
    void *entries = made ? eq_map_table(2 * size) : NULL;
    if (!entries) {
        free(made);
        return NULL;
    }
    *made = (table){.entries = entries, .bits = bits, .holders = 1};
    return made;
}

/* Writes to each page before it is read, which would map it twice. Threads that start together share that work. */
static void touch_pages(table *own) {
    enum { PER_PAGE = 4096 / sizeof(eq_cache_entry), AT_ONCE = EQ_HUGE_PAGE / sizeof(eq_cache_entry) };
    while (own && __atomic_load_n(&own->touched, __ATOMIC_RELAXED) < slots(own)) {
        size_t at = __atomic_fetch_add(&own->touched, AT_ONCE, __ATOMIC_RELAXED);
        for (size_t end = at + AT_ONCE; at < end && at < slots(own); at += PER_PAGE)
            __atomic_fetch_or(&own->entries[at].key.high, 0, __ATOMIC_RELAXED);
    }
}

static void release(table *own) {
    if (!own || __atomic_sub_fetch(&own->holders, 1, __ATOMIC_ACQ_REL)) return;
    eq_unmap_table(own->entries, 2 * arena_size(own));
    free(own);
}

void eq_word_cache_free(eq_word_cache *shared) {
    release(shared->newest);
    eq_unigram_table_free(shared->unigram);
}

eq_cache eq_cache_join(eq_word_cache *shared) {
    static eq_cache_entry none[2];
    return (eq_cache){.entries = none, .bits = 1, .shared = shared};
}

void eq_cache_leave(eq_cache *cache) { release(cache->table); }

static size_t rounded(size_t bytes) { return (bytes + 3) & ~(size_t)3; }

/* How many bytes of the arena a word needs. Readers always load four ids, so those must not belong to another word. */
static size_t spilled_size(eq_word_key key, const uint32_t *record) {
    size_t kept = eq_kept_bytes(key), ids = record[0] > EQ_INLINE_IDS ? record[0] : EQ_INLINE_IDS + 1;
    return (kept || record[0] > EQ_INLINE_IDS) * (rounded(kept) + (1 + ids) * sizeof *record);
}

/* Fills an entry that no other thread will take, and moves `place` on in the arena. */
static inline void fill(eq_cache_entry *entry, eq_word_key key, const uint8_t *word, const uint32_t *record,
                        uint8_t **place) {
    size_t size = spilled_size(key, record), kept = eq_kept_bytes(key);
    if (size) {
        entry->spilled = memcpy(*place + rounded(kept), record, size - rounded(kept));
        if (kept) memcpy(*place + rounded(kept) - kept, word, kept);
        key.high |= EQ_SPILLED;
        *place += size;
    } else {
        memcpy(entry->record, record, sizeof entry->record);
    }
    __atomic_store_n(&entry->key.low, key.low, __ATOMIC_RELAXED);
    __atomic_store_n(&entry->key.high, key.high, __ATOMIC_RELEASE);
}

void eq_cache_keep(const eq_cache *cache, eq_sought *const *words, size_t count) {
    table *own = cache->table;
    if (!own || __atomic_add_fetch(&own->used, count, __ATOMIC_RELAXED) > slots(own) / 8 * 7) return;
    size_t size = 0, end = 0;
    for (size_t index = 0; index < count; index++) size += spilled_size(words[index]->key, words[index]->record);
    if (size && (end = __atomic_add_fetch(&own->arena_used, size, __ATOMIC_RELAXED)) > arena_size(own)) return;
    uint8_t *place = arena(own) + end - size;
    for (size_t index = 0; index < count; index++) {
        eq_sought *word = words[index];
        while (!eq_cache_find(cache, &word->entry, word->key)) {
            uint64_t *high = &word->entry->key.high;
            if (!__atomic_compare_exchange_n(high, &(uint64_t){0}, CLAIMED, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
                continue;
            fill(word->entry, word->key, word->bytes, word->record, &place);
            break;
        }
    }
}

/* What other threads add to `old` meanwhile may be lost. */
static void copy_entries(const table *old, table *larger) {
    const eq_cache cache = {.entries = larger->entries, .bits = larger->bits};
    uint8_t *place = arena(larger);
    touch_pages(larger);
    for (const eq_cache_entry *from = old->entries; from < old->entries + slots(old); from++) {
        eq_word_key key = eq_entry_key(from);
        if (key.high <= CLAIMED) continue;
        const uint32_t *record = eq_cache_record(from, key.high);
        key.high &= ~EQ_SPILLED;
        eq_cache_entry *to = eq_cache_home(&cache, key);
        if (eq_cache_find(&cache, &to, key)) continue;
        fill(to, key, (const uint8_t *)record - eq_kept_bytes(key), record, &place);
        larger->used++;
    }
    larger->arena_used = (size_t)(place - arena(larger));
}

/* Whether the table has at least 2^bits entries, and room for `words` more. Growing when it is half full keeps nearly
 * all frequent words in their home entries. */
static bool suffices(const table *own, size_t words, unsigned bits) {
    if (!own || own->bits < bits) return false;
    size_t most = own->bits < LAST_BITS ? slots(own) / 2 : slots(own) / 4 * 3;
    return __atomic_load_n(&own->used, __ATOMIC_RELAXED) + words <= most &&
           __atomic_load_n(&own->arena_used, __ATOMIC_RELAXED) <= arena_size(own);
}

static eq_status replace_newest(eq_word_cache *shared, size_t words, unsigned bits, eq_error *error) {
    table *old = shared->newest;
    if (old && !suffices(old, words, 0) && bits < old->bits + 2) bits = old->bits + 2;
    while ((size_t)1 << bits < 4 * words) bits++;
    if (old && old->bits == LAST_BITS) { /* nothing is copied, so it can be freed first */
        __atomic_store_n(&shared->newest, NULL, __ATOMIC_RELAXED);
        release(old);
        old = NULL;
    }
    table *made = new_table(bits < LAST_BITS ? bits : LAST_BITS);
    if (!made) return eq_fail(error, EQ_NO_MEMORY, "no room for a word cache");
    if (old) copy_entries(old, made);
    __atomic_store_n(&shared->newest, made, __ATOMIC_RELAXED);
    release(old);
    return EQ_OK;
}

/* Switches this thread to the newest table, after replacing that if it is too small. If another thread is doing so
 * already, this one carries on with the table that it has. */
static eq_status move_on(eq_cache *cache, size_t words, unsigned bits, eq_error *error) {
    eq_word_cache *shared = cache->shared;
    if (cache->table == __atomic_load_n(&shared->newest, __ATOMIC_RELAXED) && suffices(cache->table, words, bits))
        return EQ_OK;
    if (__atomic_test_and_set(&shared->busy, __ATOMIC_ACQUIRE)) return EQ_OK;
    eq_cache_leave(cache);
    *cache = eq_cache_join(shared);
    eq_status status = suffices(shared->newest, words, bits) ? EQ_OK : replace_newest(shared, words, bits, error);
    if (status == EQ_OK) {
        table *newest = shared->newest;
        __atomic_add_fetch(&newest->holders, 1, __ATOMIC_RELAXED);
        *cache = (eq_cache){newest->entries, newest->bits, newest, shared};
    }
    __atomic_clear(&shared->busy, __ATOMIC_RELEASE);
    return status;
}

eq_status eq_cache_reserve(eq_cache *cache, size_t words, eq_error *error) {
    EQ_TRY(move_on(cache, words, FIRST_BITS, error));
    touch_pages(cache->table);
    return EQ_OK;
}

eq_status eq_cache_expect(eq_cache *cache, size_t bytes, eq_error *error) {
    enum { SMALL_BITS = 18 }; /* a short text has more distinct words for its size than a long one */
    unsigned bits = FIRST_BITS;
    while (bits < LAST_BITS && (size_t)(bits < SMALL_BITS ? 24 : 64) << bits < bytes) bits++;
    return move_on(cache, 0, bits, error);
}
