#include "runtime/words.h"

#include "runtime/merge.h"

/* The ids being written. There is room for one per byte still to encode, and EQ_INLINE_IDS more. */
typedef struct {
    const eq_model *model;
    eq_cache *cache;
    uint32_t limit; /* cached words have had the merges below this rank */
    uint32_t *end;
    eq_error *error;
} writer;

static eq_status merge_word(writer *out, const uint8_t *word, size_t size) {
    const eq_model *model = out->model;
    int32_t whole = model->matching == EQ_MATCH_WORD_FIRST ? eq_trie_get(&model->vocabulary, word, size) : -1;
    if (whole >= 0) {
        *out->end++ = (uint32_t)whole;
        return EQ_OK;
    }
    for (size_t at = 0; at < size; at++) out->end[at] = model->byte_ids[word[at]];
    EQ_TRY(eq_merge(&model->pairs, out->limit, out->end, &size, out->error));
    out->end += size;
    return EQ_OK;
}

/* A word that is not in its home entry with its ids beside it. */
static eq_status write_slowly(writer *out, eq_entry *home, eq_key key, const uint8_t *word, size_t size) {
    if (size >= EQ_CACHED_BYTES) return merge_word(out, word, size);
    eq_entry *entry = eq_cache_find(out->cache, home, key);
    uint32_t *ids = out->end;
    if (!entry->key.high) {
        EQ_TRY(merge_word(out, word, size));
        return eq_cache_store(out->cache, entry, key, word, ids, (size_t)(out->end - ids), out->error);
    }
    if (entry->more >> 56 != EQ_SPILLED) {
        out->end += eq_entry_load(entry, ids);
        return EQ_OK;
    }
    out->end += eq_cache_load_spilled(out->cache, entry, word, ids);
    return out->end == ids ? merge_word(out, word, size) : EQ_OK;
}

/* All the entries are asked for before the first is read, so that the waits for memory overlap. */
static eq_status write_cached(writer *out, const eq_words *batch) {
    const eq_words words = *batch;
    eq_key keys[EQ_BATCH];
    eq_entry *homes[EQ_BATCH];
    EQ_TRY(eq_cache_reserve(out->cache, words.count, out->error));
    const eq_cache cache = *out->cache;
    for (size_t index = 0, start = words.start; index < words.count; start = words.ends[index++]) {
        eq_key key = keys[index] = eq_key_of(words.text + start, words.ends[index] - start, words.readable - start);
        homes[index] = eq_cache_home(&cache, key);
        __builtin_prefetch(homes[index]);
    }
    uint32_t *end = out->end;
    for (size_t index = 0; index < words.count; index++) {
        const eq_entry *entry = homes[index];
        if (__builtin_expect(eq_key_equal(entry->key, keys[index]) && entry->more >> 56 != EQ_SPILLED, 1)) {
            end += eq_entry_load(entry, end);
            continue;
        }
        size_t start = index ? words.ends[index - 1] : words.start;
        out->end = end;
        EQ_TRY(write_slowly(out, homes[index], keys[index], words.text + start, words.ends[index] - start));
        end = out->end;
    }
    out->end = end;
    return EQ_OK;
}

/* Phrases seldom repeat, but their words do. No merge below seam_rank crosses a seam, and those merges all come
 * first, so the words go through the cache with them alone; the later merges then run on the phrase's few ids. */
static eq_status write_phrase(writer *out, const eq_words *phrases, size_t start, size_t end) {
    uint32_t *ids = out->end;
    size_t ends[EQ_BATCH];
    eq_words words = {phrases->text, start, phrases->readable, ends, 0};
    for (; words.start < end; words.start = ends[words.count - 1]) {
        size_t at = words.start + 1, count = 0;
        for (; at < end && count < EQ_BATCH; at++) {
            ends[count] = at;
            count += eq_is_seam(words.text[at - 1], words.text[at]);
        }
        if (count < EQ_BATCH) ends[count++] = end;
        words.count = count;
        EQ_TRY(write_cached(out, &words));
    }
    size_t count = (size_t)(out->end - ids);
    if (count > 1) EQ_TRY(eq_merge(&out->model->pairs, EQ_NO_RANK, ids, &count, out->error));
    out->end = ids + count;
    return EQ_OK;
}

static void write_longest(writer *out, const uint8_t *text, size_t start, size_t end) {
    while (start < end) {
        eq_match match = eq_trie_longest(&out->model->vocabulary, text + start, end - start);
        *out->end++ = match.size ? (uint32_t)match.value : out->model->byte_ids[text[start]];
        start += match.size ? match.size : 1;
    }
}

eq_status eq_encode_words(const eq_model *model, eq_cache *cache, const eq_words *words, eq_buffer *ids,
                          eq_error *error) {
    size_t most = words->ends[words->count - 1] - words->start + EQ_INLINE_IDS;
    EQ_TRY(eq_buffer_reserve(ids, most * sizeof(uint32_t), error));
    bool phrases = model->rule.phrases && model->matching == EQ_MATCH_MERGES;
    writer out = {model, cache, phrases ? model->seam_rank : EQ_NO_RANK, (void *)(ids->data + ids->size), error};
    if (phrases || model->matching == EQ_MATCH_LONGEST) {
        for (size_t index = 0, start = words->start; index < words->count; start = words->ends[index++]) {
            if (phrases)
                EQ_TRY(write_phrase(&out, words, start, words->ends[index]));
            else
                write_longest(&out, words->text, start, words->ends[index]);
        }
    } else {
        EQ_TRY(write_cached(&out, words));
    }
    ids->size = (size_t)((uint8_t *)out.end - ids->data);
    return EQ_OK;
}
