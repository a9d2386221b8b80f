/* A batch goes through short loops, each with one job, so that waits for memory overlap and few branches are wrong. */
#include "runtime/words.h"

#include "runtime/merge.h"

/* Ids are copied this many at a time, and the output then advances by the true count. */
enum { STRIDE = 4 };

/* The ids being written. There is room for one per byte still to encode, and STRIDE more. */
typedef struct {
    eq_matcher *matcher;
    uint32_t limit; /* cached words have had the merges below this rank */
    uint32_t *end;
    eq_error *error;
} writer;

typedef struct {
    eq_words words;
    eq_key keys[EQ_BATCH];
    eq_entry *entries[EQ_BATCH];
    const uint32_t *ids[EQ_BATCH];
    size_t counts[EQ_BATCH];
    uint16_t others[EQ_BATCH]; /* the words that a loop leaves to the next */
    uint16_t misses[EQ_BATCH];
    size_t miss_count;
} batch;

static size_t start_of(const eq_words *words, size_t word) { return word ? words->ends[word - 1] : words->start; }

static void ask_for(batch *all, const eq_cache *cache, size_t word, eq_key key) {
    all->keys[word] = key;
    __builtin_prefetch(all->entries[word] = eq_cache_home(cache, key));
}

static void make_keys(batch *all, const eq_cache cache) {
    const eq_words words = all->words;
    uint16_t *others = all->others; /* long words, and those too near the end to read 16 bytes */
    size_t word = 0, count = 0;
    for (size_t start = words.start; word < words.count && words.readable - start >= sizeof(eq_key); word++) {
        size_t size = words.ends[word] - start;
        ask_for(all, &cache, word, eq_key_masked(words.text + start, size > EQ_INLINE_BYTES ? 0 : size));
        others[count] = (uint16_t)word;
        count += size > EQ_INLINE_BYTES;
        start += size;
    }
    for (; word < words.count; word++) others[count++] = (uint16_t)word;
    for (size_t index = 0; index < count; index++) {
        size_t start = start_of(&words, word = others[index]);
        ask_for(all, &cache, word, eq_key_of(words.text + start, words.ends[word] - start));
    }
}

static void look_up(batch *all, const eq_cache cache) {
    uint16_t *others = all->others, *hashed = all->others, *misses = all->misses; /* `hashed` never overtakes */
    size_t other_count = 0, hashed_count = 0, miss_count = 0;
    for (size_t word = 0, count = all->words.count; word < count; word++) {
        const eq_entry *home = all->entries[word];
        all->ids[word] = home->ids;
        all->counts[word] = home->count;
        others[other_count] = (uint16_t)word;
        other_count += !(eq_key_equal(home->key, all->keys[word]) & (home->count < EQ_SPILLED));
    }
    for (size_t index = 0; index < other_count; index++) {
        uint16_t word = misses[miss_count] = hashed[hashed_count] = others[index];
        const eq_entry *entry = eq_cache_find(&cache, all->entries[word], all->keys[word]);
        __builtin_prefetch(all->ids[word] = eq_cache_ids(&cache, entry));
        all->counts[word] = entry->count % EQ_SPILLED;
        miss_count += !entry->key.high;
        hashed_count += eq_key_size(entry->key) > EQ_INLINE_BYTES;
    }
    for (size_t index = 0; index < hashed_count; index++) {
        uint16_t word = hashed[index];
        const uint8_t *bytes = all->words.text + start_of(&all->words, word);
        if (memcmp(all->ids[word] + all->counts[word], bytes, eq_key_size(all->keys[word])))
            misses[miss_count++] = word;
    }
    all->miss_count = miss_count;
}

static eq_status merge_misses(writer *out, batch *all) {
    const eq_model *model = out->matcher->model;
    const eq_words *words = &all->words;
    eq_buffer *scratch = &out->matcher->scratch;
    EQ_TRY(eq_buffer_reserve(scratch, (words->ends[words->count - 1] - words->start + STRIDE) * 4, out->error));
    eq_sequence sequences[EQ_BATCH];
    uint32_t *ids = (void *)scratch->data;
    for (size_t index = 0; index < all->miss_count; ids += sequences[index++].count) {
        size_t word = all->misses[index], start = start_of(words, word), size = words->ends[word] - start;
        const uint8_t *bytes = words->text + start;
        int32_t whole = model->matching == EQ_MATCH_WORD_FIRST ? eq_trie_get(&model->vocabulary, bytes, size) : -1;
        for (size_t at = 0; at < size; at++) ids[at] = model->byte_ids[bytes[at]];
        if (whole >= 0) ids[0] = (uint32_t)whole;
        sequences[index] = (eq_sequence){ids, whole >= 0 ? 1 : size};
    }
    EQ_TRY(eq_merge(&model->pairs, out->limit, sequences, all->miss_count, out->error));
    for (size_t index = 0; index < all->miss_count; index++) {
        all->ids[all->misses[index]] = sequences[index].ids;
        all->counts[all->misses[index]] = sequences[index].count;
    }
    return EQ_OK;
}

/* Writes the words' ids, and leaves in `all->counts` how many each has. */
static eq_status write_cached(writer *out, const eq_words *words, batch *all) {
    all->words = *words;
    eq_cache *cache = &out->matcher->cache;
    EQ_TRY(eq_cache_reserve(cache, all->words.count, out->error));
    make_keys(all, *cache);
    look_up(all, *cache);
    if (all->miss_count) EQ_TRY(merge_misses(out, all));
    uint32_t *end = out->end;
    for (size_t word = 0, last = words->count; word < last; word++) {
        size_t count = all->counts[word];
        memcpy(end, all->ids[word], STRIDE * sizeof *end);
        if (count > STRIDE) memcpy(end, all->ids[word], count * sizeof *end);
        end += count;
    }
    out->end = end;
    for (size_t index = 0; index < all->miss_count; index++) {
        size_t word = all->misses[index];
        const uint8_t *bytes = all->words.text + start_of(&all->words, word);
        EQ_TRY(eq_cache_store(cache, all->keys[word], bytes, all->ids[word], all->counts[word], out->error));
    }
    return EQ_OK;
}

/* Phrases seldom repeat, but their words do. No merge below seam_rank crosses a seam, and those merges all come
 * first, so the words go through the cache with them alone; the later merges then run on each phrase's few ids. */
static eq_status write_phrases(writer *out, const eq_words *phrases) {
    const uint8_t *text = phrases->text;
    eq_sequence sequences[EQ_BATCH];
    size_t ends[EQ_BATCH], done = 0;
    uint32_t *const first = out->end, *ids = first, *reached = first;
    batch all;
    for (size_t start = phrases->start; done < phrases->count;) {
        size_t count = 0, at = start + 1;
        for (size_t phrase = done; phrase < phrases->count && count < EQ_BATCH; phrase++, at++) {
            for (size_t end = phrases->ends[phrase]; at < end && count < EQ_BATCH; at++) {
                ends[count] = at;
                count += eq_is_seam(text[at - 1], text[at]);
            }
            if (count < EQ_BATCH) ends[count++] = at;
        }
        EQ_TRY(write_cached(out, &(eq_words){text, start, phrases->readable, ends, count}, &all));
        for (size_t word = 0; word < count; word++) {
            reached += all.counts[word];
            sequences[done] = (eq_sequence){ids, (size_t)(reached - ids)};
            bool whole = ends[word] == phrases->ends[done];
            ids = whole ? reached : ids;
            done += whole;
        }
        start = ends[count - 1];
    }
    EQ_TRY(eq_merge(&out->matcher->model->pairs, EQ_NO_RANK, sequences, done, out->error));
    out->end = first;
    for (size_t phrase = 0; phrase < done; out->end += sequences[phrase++].count)
        memmove(out->end, sequences[phrase].ids, sequences[phrase].count * sizeof *ids);
    return EQ_OK;
}

static void write_longest(writer *out, const eq_words *words) {
    const eq_model *model = out->matcher->model;
    for (size_t word = 0, at = words->start; word < words->count; word++) {
        while (at < words->ends[word]) {
            eq_match match = eq_trie_longest(&model->vocabulary, words->text + at, words->ends[word] - at);
            *out->end++ = match.size ? (uint32_t)match.value : model->byte_ids[words->text[at]];
            at += match.size ? match.size : 1;
        }
    }
}

eq_status eq_match_words(eq_matcher *matcher, const eq_words *words, eq_buffer *ids, eq_error *error) {
    const eq_model *model = matcher->model;
    EQ_TRY(eq_buffer_reserve(ids, (words->ends[words->count - 1] - words->start + STRIDE) * sizeof(uint32_t), error));
    writer out = {matcher, EQ_NO_RANK, (void *)(ids->data + ids->size), error};
    if (model->matching == EQ_MATCH_LONGEST) {
        write_longest(&out, words);
    } else if (model->matching == EQ_MATCH_MERGES && model->rule.phrases) {
        out.limit = model->seam_rank;
        EQ_TRY(write_phrases(&out, words));
    } else {
        batch all;
        EQ_TRY(write_cached(&out, words, &all));
    }
    ids->size = (size_t)((uint8_t *)out.end - ids->data);
    return EQ_OK;
}
