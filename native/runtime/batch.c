/* Looks a batch of words up in the cache, and encodes the ones that are missing. Each step is a short loop over the
 * whole batch, so that cache misses overlap and few branches are mispredicted. A word's home entry is the one that its
 * hash points to, and its record is its count of ids followed by the ids. */
#include "runtime/batch.h"

#include "runtime/viterbi.h"

/* Words are looked up this many at a time, so that their prefetched entries are still in the L1 cache when they are
 * read. */
enum { GROUP = 256 };

/* Sets EQ_PART in the key of a part of a word. A word that is not yet rewritten gets the same flag, to keep it apart
 * from rewritten text: a model that rewrites has no other use for the flag. */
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
        __asm__("" : "+m"(keys[word])); /* the hash then loads its halves, and need not unpack a vector */
        __builtin_prefetch(records[word] = eq_cache_home(&cache, keys[word])->record);
    }
    for (size_t word = 0; words->parts && word < count; word++) {
        keys[word] = as_part(words, first + word, keys[word]);
        __builtin_prefetch(records[word] = eq_cache_home(&cache, keys[word])->record);
    }
}

/* Points `records` at the entries of the words that are found in their home entries, as most are. Lists the other
 * words, and returns how many there are. */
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
            count += !eq_key_equal(eq_entry_key((const void *)records[word]), *key);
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

/* Fills `batch->sought` with the short words first and the long ones last. Returns the number of short words. */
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

/* Moves the sought words on towards their entries, or towards free ones. They take a step each in rotation, so that
 * their cache misses overlap and no branch depends on how far a word has to go. The last few are left to `search`. */
static void approach(eq_batch *batch, size_t count) {
    enum { TOO_FEW = 8 };
    const eq_cache cache = batch->cache;
    eq_sought **moving = batch->missing;
    for (size_t index = 0; index < count; index++) moving[index] = batch->sought + index;
    for (size_t kept; count > TOO_FEW; count = kept) {
        for (size_t index = kept = 0; index < count; index++) {
            eq_sought *word = moving[kept] = moving[index];
            bool passes = eq_holds_another(eq_entry_key(word->entry), word->key);
            size_t slot = (size_t)(word->entry - cache.entries) + passes;
            __builtin_prefetch(word->entry = cache.entries + (slot & (((size_t)1 << cache.bits) - 1)));
            kept += passes;
        }
    }
}

/* Finds the record of each sought word that the cache has. Lists the other words in `batch->missing`, and returns how
 * many there are. */
static size_t search(eq_batch *batch, size_t shorts, size_t count) {
    const eq_cache cache = batch->cache;
    eq_sought **missing = batch->missing;
    uint16_t hashed[EQ_BATCH];
    size_t miss_count = 0, hashed_count = 0;
    approach(batch, count);
    for (size_t index = 0; index < count; index++) {
        eq_sought *word = missing[miss_count] = batch->sought + index;
        uint64_t found = eq_cache_find(&cache, &word->entry, word->key);
        __builtin_prefetch(batch->records[word->word] = eq_cache_record(word->entry, found));
        hashed[hashed_count] = (uint16_t)index;
        hashed_count += (found != 0) & (index >= shorts);
        miss_count += !found;
    }
    for (size_t index = 0; index < hashed_count; index++) {
        eq_sought *word = batch->sought + hashed[index];
        if (!is_record_of(batch->records[word->word], word)) missing[miss_count++] = word;
    }
    return miss_count;
}

static inline bool is_same_word(const eq_sought *a, const eq_sought *b) {
    return eq_key_equal(a->key, b->key) && a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

/* Gives each missing word a new record, with room for its ids. A word that recurs in the batch shares one. Returns how
 * many words are left in `batch->missing`. */
static size_t make_records(eq_batch *batch, const eq_words *words, size_t count) {
    uint32_t *record = (void *)batch->new_records.data;
    size_t made = 0;
    for (size_t index = 0; index < count; index++) {
        eq_sought *word = batch->missing[made] = batch->missing[index];
        uint16_t *seen = batch->seen + (size_t)(word->entry - batch->cache.entries) % EQ_SEEN;
        const eq_sought *earlier = batch->missing[eq_select(*seen < made, *seen, made)];
        if ((earlier != word) & (earlier->entry == word->entry) && is_same_word(earlier, word)) {
            batch->records[word->word] = earlier->record;
            continue;
        }
        *seen = (uint16_t)made++;
        batch->records[word->word] = word->record = record;
        record += 1 + eq_most_ids(words, word->size);
    }
    return made;
}

/* Writes to each new record the id of the token that is the whole word, or -1. The walks through the trie take steps in
 * rotation, so that their cache misses overlap. */
static void find_whole_words(const eq_trie *trie, eq_sought *const *missing, size_t count) {
    for (size_t done = 0; done < count;) {
        struct {
            const eq_sought *word;
            uint32_t node;
        } walks[GROUP];
        size_t left = 0;
        for (; done < count && left < GROUP; done++) {
            const eq_sought *word = walks[left].word = missing[done];
            uint32_t node = walks[left].node = trie->first[word->bytes[0]];
            word->record[1] = (uint32_t)-1;
            left += node && !(word->key.high & EQ_PART);
        }
        for (size_t depth = 1, kept; left; depth++, left = kept) {
            for (size_t index = 0; index < left; index++)
                __builtin_prefetch(trie->labels + trie->rows[walks[index].node]);
            for (size_t index = kept = 0; index < left; index++) {
                const eq_sought *word = walks[kept].word = walks[index].word;
                uint32_t node = walks[index].node;
                if (depth == word->size) {
                    word->record[1] = (uint32_t)trie->values[node];
                    continue;
                }
                walks[kept].node = node = eq_trie_child(trie, node, word->bytes[depth]);
                __builtin_prefetch(trie->rows + node);
                kept += node != 0;
            }
        }
    }
}

static eq_status encode_missing(eq_batch *batch, const eq_words *words, size_t missing, eq_error *error) {
    const eq_model *model = batch->model;
    eq_sequence *sequences = batch->sequences;
    bool tries_whole = model->matching == EQ_MATCH_WORD_FIRST;
    if (tries_whole) find_whole_words(&model->vocabulary, batch->missing, missing);
    size_t count = 0;
    for (size_t index = 0; index < missing; index++) {
        const eq_sought *word = batch->missing[index];
        uint32_t *record = word->record;
        record[0] = 1;
        batch->texts[count] = word->bytes;
        sequences[count] = (eq_sequence){record + 1, word->size};
        count += !tries_whole || (int32_t)record[1] < 0;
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

static void keep_missing(eq_batch *batch, size_t missing) {
    size_t count = 0;
    for (size_t index = 0; index < missing; index++)
        count += !((batch->missing[count] = batch->missing[index])->key.high & EQ_UNCACHED);
    eq_cache_keep(&batch->cache, batch->missing, count);
}

static inline uint32_t *write_ids(const uint32_t *const *records, size_t count, uint32_t *end, uint32_t *counts) {
    enum { AHEAD = 2048 };
#pragma GCC unroll 4
    for (size_t word = 0; word < count; word++) {
        const uint32_t *record = records[word];
        size_t ids = record[0];
        if (counts) counts[word] = (uint32_t)ids;
        if (word % 4 == 0) __builtin_prefetch((const void *)((uintptr_t)end + AHEAD), 1);
        memcpy(end, record + 1, EQ_STRIDE * sizeof *end);
        if (__builtin_expect(ids > EQ_STRIDE, 0)) memcpy(end, record + 1, ids * sizeof *end);
        end += ids;
    }
    return end;
}

eq_status eq_batch_encode(eq_batch *batch, const eq_words *words, uint32_t **end, eq_error *error) {
    EQ_TRY(eq_cache_reserve(&batch->cache, words->count, error));
    uint16_t others[EQ_BATCH];
    size_t count = look_at_homes(batch, words, others);
    size_t missing = count ? search(batch, make_keys(batch, words, others, count), count) : 0;
    if (missing) {
        size_t most = eq_most_ids(words, words->ends[words->count - 1] - words->start) + missing + EQ_STRIDE;
        EQ_TRY(eq_buffer_reserve(&batch->new_records, most * sizeof **end, error));
        missing = make_records(batch, words, missing);
        EQ_TRY(encode_missing(batch, words, missing, error));
        keep_missing(batch, missing);
    }
    *end = words->counts ? write_ids(batch->records, words->count, *end, words->counts)
                         : write_ids(batch->records, words->count, *end, NULL);
    return EQ_OK;
}

void eq_batch_start(eq_batch *batch, const eq_model *model, eq_word_cache *cache, uint32_t limit) {
    batch->model = model;
    batch->cache = eq_cache_join(cache);
    memset(batch->seen, 0, sizeof batch->seen);
    batch->bpe = (eq_bpe){.model = model, .limit = limit};
    batch->rewriter = (eq_word_rewriter){0};
    batch->lattice = batch->new_records = (eq_buffer){0};
}

void eq_batch_free(eq_batch *batch) {
    eq_cache_leave(&batch->cache);
    eq_buffer_free(&batch->new_records);
    eq_bpe_free(&batch->bpe);
    eq_word_rewriter_free(&batch->rewriter);
    eq_buffer_free(&batch->lattice);
}
