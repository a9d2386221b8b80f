/* Counts words in a hash table with open addressing. Cache misses set the pace, so words wait in a batch while their
 * home slots, the ones that their hashes point to, are prefetched. */
#include <stdlib.h>

#include "base/base.h"
#include "base/pages.h"
#include "text/hash.h"
#include "text/unicode.h"

enum { INLINE_BYTES = 23, LONG_WORD = 255, BATCH = 512, FIRST_BITS = 10, SMALL_BITS = 18, DRAIN_RUN = 16 };

/* A short word is its own key, with its size in the last byte. A long word's key is its hash, its offset in
 * `long_words`, and its size with LONG_WORD in the top byte. A size of 0 marks a free slot. */
typedef struct {
    uint64_t key[3];
    int64_t count;
} entry;

typedef struct {
    entry entry;
    entry *home;
    const uint8_t *bytes; /* of a long word */
} waiting_word;

struct eq_counter {
    eq_split_rule rule;
    eq_simd simd;
    size_t max_word_bytes, used;
    unsigned bits;
    int64_t pruned;
    entry *slots;
    eq_buffer long_words;
    waiting_word batch[BATCH];
};

static inline size_t slot_count(const eq_counter *counter) { return (size_t)1 << counter->bits; }

static inline bool is_free(const entry *slot) { return !slot->key[2]; }

static inline bool is_long(const entry *word) { return word->key[2] >> 56 == LONG_WORD; }

static inline size_t size_of(const entry *word) { return is_long(word) ? word->key[2] << 8 >> 8 : word->key[2] >> 56; }

static inline uint64_t short_hash(uint64_t first, uint64_t second, uint64_t third) {
    return first * EQ_HASH_A + second * EQ_HASH_B + third * EQ_HASH_C;
}

static inline uint64_t hash_of(const entry *word) {
    return is_long(word) ? word->key[0] : short_hash(word->key[0], word->key[1], word->key[2]);
}

static inline bool has_room(const eq_counter *counter) { return counter->used + BATCH <= slot_count(counter) / 8 * 5; }

static entry *new_slots(unsigned bits) { return eq_map_table(sizeof(entry) << bits); }

static void free_slots(eq_counter *counter) { eq_unmap_table(counter->slots, slot_count(counter) * sizeof(entry)); }

/* A slot is the top bits of a hash, so growing the table reads and writes it in order. */
static eq_status grow(eq_counter *counter, eq_error *error) {
    unsigned bits = counter->bits + (counter->bits < SMALL_BITS ? 2 : 1);
    entry *slots = new_slots(bits);
    if (!slots) return eq_fail(error, EQ_NO_MEMORY, "no room to count more than %zu words", counter->used);
    for (size_t group = 0, mask = ((size_t)1 << bits) - 1; group < slot_count(counter); group += BATCH) {
        const entry *words[BATCH];
        size_t count = 0;
        for (const entry *slot = counter->slots + group; slot < counter->slots + group + BATCH; slot++)
            count += !is_free(words[count] = slot);
        for (size_t i = 0; i < count; i++) {
            size_t at = hash_of(words[i]) >> (64 - bits);
            while (!is_free(&slots[at])) at = (at + 1) & mask;
            slots[at] = *words[i];
        }
    }
    free_slots(counter);
    counter->slots = slots;
    counter->bits = bits;
    return EQ_OK;
}

static inline bool holds(const eq_counter *counter, const entry *slot, const waiting_word *word) {
    const uint64_t *key = word->entry.key;
    if ((slot->key[0] ^ key[0]) | (slot->key[2] ^ key[2])) return false;
    if (!is_long(slot)) return slot->key[1] == key[1];
    return !memcmp(counter->long_words.data + slot->key[1], word->bytes, size_of(slot));
}

static eq_status too_many(eq_error *error) {
    return eq_fail(error, EQ_INVALID, "A word's count is past 2^63. Scale the counts down.");
}

/* Counts a word that is new, long, or not in its home slot. If a rarer word has that slot, the two swap, so that most
 * words of a text are found at the first try. */
static eq_status probe(eq_counter *counter, waiting_word *word, eq_error *error) {
    entry *slot = word->home, *end = counter->slots + slot_count(counter);
    while (!holds(counter, slot, word) && !is_free(slot)) slot = slot + 1 < end ? slot + 1 : counter->slots;
    if (is_free(slot)) {
        if (is_long(&word->entry)) {
            word->entry.key[1] = counter->long_words.size;
            EQ_TRY(eq_buffer_append(&counter->long_words, word->bytes, size_of(&word->entry), error));
        }
        *slot = word->entry;
        counter->used++;
        return EQ_OK;
    }
    if (__builtin_add_overflow(slot->count, word->entry.count, &slot->count)) return too_many(error);
    if (slot->count > word->home->count) {
        entry rarer = *word->home;
        *word->home = *slot;
        *slot = rarer;
    }
    return EQ_OK;
}

/* Counts the batch up to `end`, and leaves room in the table for another. */
static eq_status flush(eq_counter *counter, const waiting_word *end, eq_error *error) {
    waiting_word *others[BATCH];
    size_t count = 0;
    for (waiting_word *word = counter->batch; word < end; word++) {
        entry *home = word->home;
        const uint64_t *key = word->entry.key;
        uint64_t differs = (key[0] ^ home->key[0]) | (key[1] ^ home->key[1]) | (key[2] ^ home->key[2]);
        int64_t added = (int64_t)eq_select(differs, 0, (uint64_t)word->entry.count);
        if (__builtin_add_overflow(home->count, added, &home->count)) return too_many(error);
        others[count] = word;
        count += differs != 0;
    }
    for (size_t i = 0; i < count; i++) __builtin_prefetch((const void *)((uintptr_t)others[i]->home + 64), 1);
    for (size_t i = 0; i < count; i++) EQ_TRY(probe(counter, others[i], error));
    return has_room(counter) ? EQ_OK : grow(counter, error);
}

static inline uint64_t load(const uint8_t *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Adds a short word to the batch as `word`. It reads 24 bytes, whatever the size. */
static inline void wait_short(waiting_word *word, entry *slots, unsigned shift, const uint8_t *bytes, size_t size,
                              int64_t count) {
    static const uint64_t KEEP[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0, 0, 0};
    const uint8_t *keep = (const uint8_t *)KEEP + sizeof word->entry.key - size;
    uint64_t first = load(bytes) & load(keep), second = load(bytes + 8) & load(keep + 8);
    uint64_t third = (load(bytes + 16) & load(keep + 16)) | (uint64_t)size << 56;
    entry *home = slots + (short_hash(first, second, third) >> shift);
    __builtin_prefetch(home, 1);
    word->entry = (entry){{first, second, third}, count};
    word->home = home;
}

/* Adds a word of any size to the batch as `word`, unless it is too long. Returns the batch's new end. */
static waiting_word *wait_any(eq_counter *counter, waiting_word *word, const uint8_t *bytes, size_t size,
                              int64_t count) {
    if (size > counter->max_word_bytes) {
        if (__builtin_add_overflow(counter->pruned, count, &counter->pruned)) counter->pruned = INT64_MAX;
        return word;
    }
    if (size <= INLINE_BYTES) {
        uint8_t padded[sizeof word->entry.key] = {0};
        wait_short(word, counter->slots, 64 - counter->bits, memcpy(padded, bytes, size), size, count);
        return word + 1;
    }
    /* No word lies at this offset, so `flush` leaves the comparison to `probe`. */
    entry key = {{eq_hash(bytes, size, 0), UINT64_MAX, (uint64_t)LONG_WORD << 56 | size}, count};
    *word = (waiting_word){key, counter->slots + (key.key[0] >> (64 - counter->bits)), bytes};
    __builtin_prefetch(word->home, 1);
    return word + 1;
}

/* The longest word that `wait_short` may take in a text that ends `after` bytes before its buffer does. */
static inline size_t longest_short(const eq_counter *counter, ptrdiff_t after) {
    if (after < INLINE_BYTES) return 0;
    return counter->max_word_bytes < INLINE_BYTES ? counter->max_word_bytes : INLINE_BYTES;
}

eq_status eq_counter_add(eq_counter *counter, const eq_strings *texts, const int64_t *weights, eq_error *error) {
    const uint8_t *limit = texts->data + texts->offsets[texts->count];
    waiting_word *next = counter->batch;
    size_t ends[BATCH];
    EQ_TRY(flush(counter, next, error));
    for (size_t i = 0; i < texts->count; i++) {
        const uint8_t *text = eq_text_of(texts, i);
        size_t size = eq_size_of(texts, i);
        int64_t weight = weights ? weights[i] : 1;
        for (size_t start = 0; start < size && weight;) {
            if (next > counter->batch + BATCH - EQ_SPLIT_MIN_CAPACITY) {
                EQ_TRY(flush(counter, next, error));
                next = counter->batch;
            }
            size_t room = (size_t)(counter->batch + BATCH - next);
            size_t found = eq_split(&counter->rule, counter->simd, text, size, start, ends, room);
            size_t longest = longest_short(counter, limit - (text + ends[found - 1]));
            entry *slots = counter->slots;
            unsigned shift = 64 - counter->bits;
            for (size_t w = 0; w < found; start = ends[w++]) {
                if (ends[w] - start <= longest) wait_short(next++, slots, shift, text + start, ends[w] - start, weight);
                else next = wait_any(counter, next, text + start, ends[w] - start, weight);
            }
        }
    }
    return flush(counter, next, error);
}

eq_status eq_counter_add_words(eq_counter *counter, const eq_strings *words, const int64_t *counts, eq_error *error) {
    const uint8_t *limit = words->data + words->offsets[words->count];
    waiting_word *next = counter->batch;
    EQ_TRY(flush(counter, next, error));
    for (size_t i = 0; i < words->count; i++) {
        const uint8_t *word = eq_text_of(words, i);
        size_t size = eq_size_of(words, i);
        if (!size || !counts[i]) continue;
        if (size > longest_short(counter, limit - (word + size))) next = wait_any(counter, next, word, size, counts[i]);
        else wait_short(next++, counter->slots, 64 - counter->bits, word, size, counts[i]);
        if (next > counter->batch + BATCH - EQ_SPLIT_MIN_CAPACITY) {
            EQ_TRY(flush(counter, next, error));
            next = counter->batch;
        }
    }
    return flush(counter, next, error);
}

static eq_status clear(eq_counter *counter, bool keep_table, eq_error *error) {
    if (keep_table) {
        memset(counter->slots, 0, slot_count(counter) * sizeof(entry));
        counter->long_words.size = 0;
    } else {
        entry *slots = new_slots(FIRST_BITS);
        if (!slots) return eq_fail(error, EQ_NO_MEMORY, "no room for a word counter");
        free_slots(counter);
        eq_buffer_free(&counter->long_words);
        counter->slots = slots;
        counter->bits = FIRST_BITS;
    }
    counter->used = 0;
    return EQ_OK;
}

eq_status eq_counter_drain(eq_counter *counter, bool keep_table, eq_buffer *bytes, eq_buffer *offsets,
                           eq_buffer *counts, eq_error *error) {
    size_t size = 0, taken = 0, mask = slot_count(counter) - 1;
    for (size_t i = 0; i <= mask; i++) size += size_of(&counter->slots[i]);
    /* To avoid a branch, every slot is copied and then kept or overwritten, so the buffers need room for one more. */
    EQ_TRY(eq_buffer_reserve(bytes, size + sizeof counter->slots->key, error));
    EQ_TRY(eq_buffer_reserve(offsets, (counter->used + 1) * sizeof(int64_t), error));
    EQ_TRY(eq_buffer_reserve(counts, (counter->used + 1) * sizeof(int64_t), error));
    int64_t *starts = (void *)offsets->data, *sums = (void *)counts->data;
    uint8_t *first = bytes->data, *out = first;
    /* Words in the order of their hashes would cluster in the next counter that they are added to, so runs of slots are
     * visited in a scattered order. */
    size_t hop = ((EQ_HASH_A >> (64 - counter->bits) | 1) / DRAIN_RUN | 1) * DRAIN_RUN;
    for (size_t run = 0; run < slot_count(counter) / DRAIN_RUN; run++) {
        const entry *words = &counter->slots[run * hop & mask], *later = &counter->slots[(run + 4) * hop & mask];
        for (size_t i = 0; i < DRAIN_RUN; i++) {
            entry word = words[i];
            __builtin_prefetch(&later[i]);
            if (is_long(&word)) memcpy(out, counter->long_words.data + word.key[1], size_of(&word));
            else memcpy(out, word.key, sizeof word.key);
            starts[taken] = out - first;
            sums[taken] = word.count;
            out += size_of(&word) * (word.count != 0);
            taken += word.count != 0;
        }
    }
    starts[taken] = out - first;
    bytes->size = (size_t)(out - first);
    offsets->size = (taken + 1) * sizeof *starts;
    counts->size = taken * sizeof *sums;
    return clear(counter, keep_table, error);
}

eq_status eq_counter_new(const eq_split_rule *rule, eq_simd simd, size_t max_word_bytes, eq_counter **counter,
                         eq_error *error) {
    eq_counter *made = calloc(1, sizeof *made);
    if (!made || !(made->slots = new_slots(FIRST_BITS))) {
        free(made);
        return eq_fail(error, EQ_NO_MEMORY, "no room for a word counter");
    }
    made->rule = *rule;
    made->simd = simd;
    made->max_word_bytes = max_word_bytes;
    made->bits = FIRST_BITS;
    *counter = made;
    return EQ_OK;
}

void eq_counter_free(eq_counter *counter) {
    if (!counter) return;
    free_slots(counter);
    eq_buffer_free(&counter->long_words);
    free(counter);
}

size_t eq_counter_memory(const eq_counter *counter) {
    return sizeof *counter + slot_count(counter) * sizeof(entry) + counter->long_words.capacity;
}

size_t eq_counter_size(const eq_counter *counter) { return counter->used; }

int64_t eq_counter_pruned(const eq_counter *counter) { return counter->pruned; }
