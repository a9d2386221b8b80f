/* A batch goes through short loops, each with one job, so that waits for memory overlap and few branches are wrong. */
#include "runtime/batch.h"

#include "runtime/viterbi.h"

/* Words are looked up this many at a time, so that what was fetched for them is still in the nearest cache. */
enum { GROUP = 256 };

/* A word that is still to be rewritten has the key of a part, for which its model has no other use. */
static inline eq_word_key as_part(const eq_words *words, size_t word, eq_word_key key) {
    return (eq_word_key){key.low, key.high | (words->growth || (words->parts && words->parts[word]) ? EQ_PART : 0)};
}

/* Starts to fetch the home entries of `count` words from `first` on, and points `records` at them. */
static __attribute__((noinline)) void fetch_homes(const eq_cache cache, const eq_words *words, size_t first,
                                                  size_t count, eq_word_key *keys, const uint32_t **records) {
    const uint8_t *text = words->text;
    const size_t *ends = words->ends + first;
    if (words->growth) {
        for (size_t word = 0, start = eq_word_start(words, first); word < count; start = ends[word++]) {
            keys[word] = eq_key_masked(text + start, ends[word] - start);
            keys[word].high |= EQ_PART;
            __builtin_prefetch(records[word] = eq_cache_home(&cache, keys[word])->record);
        }
        return;
    }
#pragma GCC unroll 4
    for (size_t word = 0, start = eq_word_start(words, first); word < count; start = ends[word++]) {
        keys[word] = eq_key_masked(text + start, ends[word] - start);
        __asm__("" : "+m"(keys[word]));
        __builtin_prefetch(records[word] = eq_cache_home(&cache, keys[word])->record);
    }
    for (size_t word = 0; words->parts && word < count; word++) {
        keys[word] = as_part(words, first + word, keys[word]);
        __builtin_prefetch(records[word] = eq_cache_home(&cache, keys[word])->record);
    }
}

/* Gives a record to each word that is at home in its entry, as most are. Lists the others, and returns how many. */
static size_t look_at_homes(eq_batch *batch, const eq_words *words, uint16_t *others) {
    const uint32_t **records = batch->records;
    size_t word = 0, count = 0, roomy = words->count;
    while (roomy && words->readable - eq_word_start(words, roomy - 1) < sizeof(eq_word_key)) roomy--;
    while (word < roomy) {
        eq_word_key keys[GROUP];
        size_t end = roomy - word < GROUP ? roomy : word + GROUP;
        fetch_homes(batch->cache, words, word, end - word, keys, records + word);
#pragma GCC unroll 4
        for (const eq_word_key *key = keys; word < end; word++, key++) {
            others[count] = (uint16_t)word;
            count += !eq_cache_holds((const void *)records[word], *key);
        }
    }
    while (word < words->count) others[count++] = (uint16_t)word++;
    return count;
}

static eq_word_key short_key(const eq_words *words, const eq_sought *word) {
    uint8_t copy[sizeof(eq_word_key)] = {0};
    bool roomy = (size_t)(words->text + words->readable - word->bytes) >= sizeof copy;
    return eq_key_masked(roomy ? word->bytes : memcpy(copy, word->bytes, word->size), word->size);
}

/* Fills `batch->sought` with the short words from its start and the long ones from its end. Returns where they meet. */
static size_t make_keys(eq_batch *batch, const eq_words *words, const uint16_t *others, size_t count) {
    const eq_cache cache = batch->cache;
    eq_sought *sought = batch->sought;
    size_t shorts = 0, longs = count;
    for (size_t index = 0; index < count; index++) {
        size_t word = others[index], start = eq_word_start(words, word), size = words->ends[word] - start;
        bool is_long = size > EQ_INLINE_BYTES;
        longs -= is_long;
        eq_sought *next = sought + eq_select(is_long, longs, shorts);
        shorts += !is_long;
        next->bytes = words->text + start, next->size = size, next->word = word;
    }
    for (eq_sought *next = sought + shorts; next < sought + count; next++) {
        next->key = as_part(words, next->word, eq_key_hashed(next->bytes, next->size));
        __builtin_prefetch(next->entry = eq_cache_home(&cache, next->key));
    }
    for (eq_sought *next = sought; next < sought + shorts; next++) {
        next->key = as_part(words, next->word, short_key(words, next));
        next->entry = eq_cache_home(&cache, next->key);
        __builtin_prefetch(&next->entry[1].key);
    }
    return shorts;
}

/* The arena has the bytes of a hashed word before its record, since another word may have the same key. */
static inline size_t kept_bytes(const eq_sought *word) { return word->key.high & EQ_HASHED ? word->size : 0; }

static inline bool is_record_of(const uint32_t *record, const eq_sought *word) {
    enum { HALF = 16 };
    const uint8_t *kept = (const uint8_t *)record - word->size;
    if (word->size > 2 * HALF) return !memcmp(kept, word->bytes, word->size);
    uint64_t ours[4], theirs[4];
    memcpy(ours, kept, HALF);
    memcpy(ours + 2, kept + word->size - HALF, HALF);
    memcpy(theirs, word->bytes, HALF);
    memcpy(theirs + 2, word->bytes + word->size - HALF, HALF);
    return !((ours[0] ^ theirs[0]) | (ours[1] ^ theirs[1]) | (ours[2] ^ theirs[2]) | (ours[3] ^ theirs[3]));
}

/* Gives a record to each sought word that the cache has. Lists the others in `batch->missing`, and returns how many. */
static size_t search(eq_batch *batch, size_t shorts, size_t count) {
    const eq_cache cache = batch->cache;
    eq_sought **missing = batch->missing;
    uint16_t hashed[EQ_BATCH];
    size_t miss_count = 0, hashed_count = 0;
    for (size_t index = 0; index < count; index++) {
        eq_sought *word = missing[miss_count] = batch->sought + index;
        word->entry = eq_cache_find(&cache, word->entry, word->key);
        __builtin_prefetch(batch->records[word->word] = eq_cache_record(&cache, word->entry));
        hashed[hashed_count] = (uint16_t)index;
        hashed_count += (word->entry->key.high != 0) & (index >= shorts);
        miss_count += !word->entry->key.high;
    }
    for (size_t index = 0; index < hashed_count; index++) {
        eq_sought *word = batch->sought + hashed[index];
        if (!is_record_of(batch->records[word->word], word)) missing[miss_count++] = word;
    }
    return miss_count;
}

static inline size_t rounded(size_t bytes) { return (bytes + 3) & ~(size_t)3; }

/* Gives each missing word an entry, and a record after the arena's end with room for its ids. A word that
 * recurs in the batch shares them. Returns how many words are left in `batch->missing`. */
static size_t claim_entries(eq_batch *batch, const eq_words *words, size_t count) {
    const eq_cache cache = batch->cache;
    size_t claimed = 0, place = cache.arena.size;
    for (size_t index = 0; index < count; index++) {
        eq_sought *word = batch->missing[index];
        eq_cache_entry *entry = eq_cache_find(&cache, word->entry, word->key);
        size_t kept = kept_bytes(word);
        if (entry->key.high) {
            batch->records[word->word] = eq_cache_record(&cache, entry);
            if (!kept || is_record_of(batch->records[word->word], word)) continue;
        }
        place += rounded(kept);
        if (kept) memcpy(cache.arena.data + place - kept, word->bytes, kept);
        word->entry = entry->key.high || word->key.high & EQ_UNCACHED ? NULL : entry;
        if (word->entry) *entry = (eq_cache_entry){.place = place, .key = {word->key.low, word->key.high | EQ_SPILLED}};
        batch->records[word->word] = (const void *)(cache.arena.data + place);
        batch->missing[claimed++] = word;
        place += (1 + eq_most_ids(words, word->size)) * sizeof(uint32_t);
    }
    return claimed;
}

static eq_status encode_missing(eq_batch *batch, const eq_words *words, size_t missing, eq_error *error) {
    const eq_model *model = batch->model;
    eq_sequence *sequences = batch->sequences;
    size_t count = 0;
    for (size_t index = 0; index < missing; index++) {
        const eq_sought *word = batch->missing[index];
        uint32_t *record = (uint32_t *)batch->records[word->word];
        bool tries_whole = model->matching == EQ_MATCH_WORD_FIRST && !(word->key.high & EQ_PART);
        int32_t whole = tries_whole ? eq_trie_get(&model->vocabulary, word->bytes, word->size) : -1;
        record[0] = 1, record[1] = (uint32_t)whole;
        batch->texts[count] = word->bytes;
        sequences[count] = (eq_sequence){record + 1, word->size};
        count += whole < 0;
    }
    const uint8_t *readable = words->any_bytes ? NULL : words->text + words->readable;
    if (words->growth) {
        EQ_TRY(eq_rewrite_words(&batch->rewriter, &model->forward, words->growth, batch->texts, sequences, count,
                                error));
        readable = batch->rewriter.rewritten.data + batch->rewriter.rewritten.size;
    }
    EQ_TRY(model->matching == EQ_MATCH_UNIGRAM
               ? eq_best_path_words(model, batch->texts, sequences, count, &batch->lattice, error)
               : eq_bpe_words(&batch->bpe, batch->texts, readable, sequences, count, error));
    for (size_t index = 0; index < count; index++) sequences[index].ids[-1] = (uint32_t)sequences[index].count;
    return EQ_OK;
}

/* Moves each new record into its entry if it fits, and otherwise to the arena's end. */
static void keep_records(eq_batch *batch, size_t missing) {
    eq_buffer *arena = &batch->cache.arena;
    for (size_t index = 0; index < missing; index++) {
        const eq_sought *word = batch->missing[index];
        const uint32_t *record = batch->records[word->word];
        if (!word->entry) continue;
        size_t before = rounded(kept_bytes(word)), size = before + (1 + record[0]) * sizeof *record;
        if (size <= sizeof word->entry->record) {
            memcpy(word->entry->record, record, sizeof word->entry->record);
            word->entry->key = word->key;
        } else {
            memmove(arena->data + arena->size, (const uint8_t *)record - before, size);
            word->entry->place = arena->size + before;
            arena->size += size;
        }
        batch->cache.used++;
    }
}

static uint32_t *write_ids(const uint32_t *const *records, size_t count, uint32_t *end) {
    enum { AHEAD = 2048 };
#pragma GCC unroll 4
    for (size_t word = 0; word < count; word++) {
        const uint32_t *record = records[word];
        size_t ids = record[0];
        if (word % 4 == 0) __builtin_prefetch((const void *)((uintptr_t)end + AHEAD), 1);
        memcpy(end, record + 1, EQ_STRIDE * sizeof *end);
        if (__builtin_expect(ids > EQ_STRIDE, 0)) memcpy(end, record + 1, ids * sizeof *end);
        end += ids;
    }
    return end;
}

eq_status eq_batch_encode(eq_batch *batch, const eq_words *words, uint32_t **end, uint32_t *counts, eq_error *error) {
    EQ_TRY(eq_cache_reserve(&batch->cache, words->count, error));
    uint16_t others[EQ_BATCH];
    size_t count = look_at_homes(batch, words, others), missing = 0;
    if (count) {
        size_t bytes = words->ends[words->count - 1] - words->start, shorts = make_keys(batch, words, others, count);
        size_t most = eq_most_ids(words, bytes) + 2 * count + EQ_STRIDE;
        EQ_TRY(eq_buffer_reserve(&batch->cache.arena, bytes + most * sizeof **end, error));
        missing = claim_entries(batch, words, search(batch, shorts, count));
    }
    eq_status status = missing ? encode_missing(batch, words, missing, error) : EQ_OK;
    if (status != EQ_OK) {
        eq_cache_empty(&batch->cache); /* it has entries without ids */
        return status;
    }
    *end = write_ids(batch->records, words->count, *end);
    for (size_t word = 0; counts && word < words->count; word++) counts[word] = batch->records[word][0];
    keep_records(batch, missing);
    return EQ_OK;
}

void eq_batch_start(eq_batch *batch, const eq_model *model, uint32_t limit) {
    batch->model = model;
    batch->cache = (eq_cache){0};
    batch->bpe = (eq_bpe){.model = model, .limit = limit};
    batch->rewriter = (eq_word_rewriter){0};
    batch->lattice = (eq_buffer){0};
}

void eq_batch_free(eq_batch *batch) {
    eq_cache_free(&batch->cache);
    eq_bpe_free(&batch->bpe);
    eq_word_rewriter_free(&batch->rewriter);
    eq_buffer_free(&batch->lattice);
}
