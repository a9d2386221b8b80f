#include "runtime/words.h"

#include <stdlib.h>

#include "runtime/viterbi.h"

/* The ids being written. There is room for one per byte still to encode, and EQ_STRIDE more. */
typedef struct {
    eq_matcher *matcher;
    uint32_t *end;
    eq_error *error;
} writer;

static eq_status write_cached(writer *out, const eq_words *words) {
    return eq_batch_encode(&out->matcher->batch, words, &out->end, out->error);
}

/* Whether words may be cut into parts. Dropped or fused characters would join what is on either side of a cut. */
static bool cuts_words(const eq_model *model) {
    if (model->matching == EQ_MATCH_CHARACTERS) return model->extras.falls_back;
    return model->matching == EQ_MATCH_MERGES || model->matching == EQ_MATCH_WORD_FIRST;
}

static bool lacks_a_byte(const eq_model *model, const uint8_t *word, size_t size) {
    uint32_t any = 0;
    for (size_t at = 0; model->lacks_bytes && at < size; at++) any |= model->byte_ids[word[at]] == EQ_NO_ID;
    return any && model->matching != EQ_MATCH_CHARACTERS;
}

/* Whether a word is unlikely to recur, so that its parts should be cached instead. That is so for long words, and for
 * shorter ones in Han, kana and Thai, where a word is a whole clause. */
static inline bool is_worth_cutting(const uint8_t *word, size_t size) {
    enum { LONG_WORD = 60 };
    const uint8_t *last = word + eq_select(size > 3, size - 3, 0);
    bool unspaced = ((unsigned)(last[0] - 0xE3) <= 0xE9 - 0xE3) | ((last[0] == 0xE0) & (last[size > 1] >= 0xB8));
    return (size > LONG_WORD) | (unspaced & (size > EQ_INLINE_BYTES));
}

/* Adds up the parts' numbers of ids by word. `counts` points at the first part's word, and holds what its earlier
 * parts had. Returns the same pointer for the part after these. */
static uint32_t *sum_by_word(const eq_words *parts, const bool *ends_word, uint32_t *counts, const uint32_t *end) {
    uint32_t sum = *counts;
    for (size_t part = 0; part < parts->count; part++) {
        *counts = sum += parts->counts[part];
        sum &= ends_word[part] - 1u;
        counts += ends_word[part];
    }
    if (counts < end) *counts = sum;
    return counts;
}

static eq_status write_parts(writer *out, const eq_words *words) {
    const eq_model *model = out->matcher->model;
    size_t ends[EQ_BATCH];
    bool parts[EQ_BATCH], *marked = model->matching == EQ_MATCH_WORD_FIRST ? parts : NULL;
    bool ends_word[EQ_BATCH] = {0};
    uint32_t counts[EQ_BATCH], *by_word = words->counts;
    eq_words cut = {.text = words->text, .start = words->start, .readable = words->readable, .ends = ends};
    cut.parts = marked;
    cut.counts = words->counts ? counts : NULL;
    if (by_word) *by_word = 0;
    for (size_t word = 0, at = words->start; word < words->count;) {
        size_t end = words->ends[word], start = eq_word_start(words, word), count = 1;
        const uint8_t *bytes = words->text + start;
        if (at > start || (is_worth_cutting(bytes, end - start) && !lacks_a_byte(model, bytes, end - start)))
            count = eq_joins_cut(out->matcher->joins, cut.text, at, end, cut.readable, ends + cut.count,
                                 EQ_BATCH - cut.count);
        else
            ends[cut.count] = end;
        bool whole = at == start && ends[cut.count] == end;
        if (marked) memset(marked + cut.count, !whole, count);
        cut.count += count;
        at = ends[cut.count - 1];
        word += ends_word[cut.count - 1] = at == end;
        if (cut.count < EQ_BATCH && word < words->count) continue;
        EQ_TRY(write_cached(out, &cut));
        if (by_word) by_word = sum_by_word(&cut, ends_word, by_word, words->counts + words->count);
        memset(ends_word, false, cut.count);
        cut.start = at;
        cut.count = 0;
    }
    return EQ_OK;
}

/* Cuts depend on the characters inside tokens, which are rewritten ones, so the words are rewritten first. */
static eq_status write_rewritten_parts(writer *out, const eq_words *words) {
    eq_batch *batch = &out->matcher->batch;
    for (size_t word = 0; word < words->count; word++) {
        batch->texts[word] = words->text + eq_word_start(words, word);
        batch->sequences[word].count = words->ends[word] - eq_word_start(words, word);
    }
    EQ_TRY(eq_rewrite_words(&batch->rewriter, &batch->model->forward, words->growth, batch->texts, batch->sequences,
                            words->count, out->error));
    size_t ends[EQ_BATCH], size = 0;
    for (size_t word = 0; word < words->count; word++) ends[word] = size += batch->sequences[word].count;
    eq_words rewritten = {.text = batch->texts[0], .readable = size, .ends = ends, .count = words->count};
    rewritten.counts = words->counts;
    return write_parts(out, &rewritten);
}

/* An estimate of how many bytes are in words that are worth cutting: in a large batch, it looks at only some. */
static size_t bytes_worth_cutting(const eq_words *words) {
    size_t bytes = 0, step = 1 + words->count / 128;
    for (size_t word = 0; word < words->count; word += step) {
        size_t start = eq_word_start(words, word), size = words->ends[word] - start;
        bytes += is_worth_cutting(words->text + start, size) * size;
    }
    return bytes * step;
}

static eq_status write_words(writer *out, const eq_words *words) {
    enum { BYTES_THAT_PAY_FOR_JOINS = 16 << 10, USUAL_WORD = 7, VERY_LONG_WORD = 24 };
    eq_matcher *matcher = out->matcher;
    size_t size = words->ends[words->count - 1] - words->start, worth = 0;
    if (!words->any_bytes && size > USUAL_WORD * words->count && cuts_words(matcher->model))
        worth = size > VERY_LONG_WORD * words->count ? size : bytes_worth_cutting(words);
    if (worth <= size / 16) return write_cached(out, words);
    if (!matcher->joins && (matcher->long_bytes += worth) > BYTES_THAT_PAY_FOR_JOINS)
        EQ_TRY(eq_joins_new(matcher->model, &matcher->joins, out->error));
    if (!matcher->joins) return write_cached(out, words);
    return words->growth ? write_rewritten_parts(out, words) : write_parts(out, words);
}

static bool has_phrases(const eq_model *model) { return model->matching == EQ_MATCH_MERGES && model->rule.phrases; }

static bool has_cache(const eq_model *model) {
    return !eq_is_unsplit_unigram(model) && model->matching != EQ_MATCH_LONGEST;
}

bool eq_matcher_counts(const eq_matcher *matcher) { return has_cache(matcher->model) && !has_phrases(matcher->model); }

eq_status eq_match_words(eq_matcher *matcher, const eq_words *words, eq_buffer *ids, eq_error *error) {
    const eq_model *model = matcher->model;
    size_t size = words->ends[words->count - 1] - words->start;
    EQ_TRY(eq_buffer_reserve(ids, (eq_most_ids(words, size) + EQ_STRIDE) * sizeof(uint32_t), error));
    writer out = {matcher, (void *)(ids->data + ids->size), error};
    if (model->matching == EQ_MATCH_LONGEST)
        EQ_TRY(eq_longest_encode(&matcher->longest, &model->vocabulary, words, &out.end, error));
    else if (has_phrases(model))
        EQ_TRY(eq_phrases_encode(&matcher->phrases, &matcher->batch, words, &out.end, error));
    else
        EQ_TRY(write_words(&out, words));
    ids->size = (size_t)((uint8_t *)out.end - ids->data);
    return EQ_OK;
}

eq_status eq_match_last_cut(eq_matcher *matcher, const uint8_t *text, size_t start, size_t size, size_t *cut,
                            eq_error *error) {
    const eq_model *model = matcher->model;
    if (!cuts_words(model) || model->matching == EQ_MATCH_WORD_FIRST || lacks_a_byte(model, text + start, size - start))
        return EQ_OK;
    if (!matcher->joins) EQ_TRY(eq_joins_new(model, &matcher->joins, error));
    size_t ends[EQ_BATCH], at = size - start > EQ_BATCH ? size - EQ_BATCH : start;
    while (at < size && (text[at] & 0xC0) == 0x80) at++;
    size_t count = eq_joins_cut(matcher->joins, text, at, size, size, ends, EQ_BATCH);
    if (count > 1) *cut = ends[count - 2];
    return EQ_OK;
}

void eq_matcher_start(eq_matcher *matcher, const eq_model *model, eq_word_cache *cache) {
    matcher->model = model;
    matcher->joins = NULL;
    matcher->long_bytes = 0;
    matcher->phrases = (eq_phrases){0};
    matcher->longest = (eq_longest){0};
    eq_batch_start(&matcher->batch, model, cache, has_phrases(model) ? model->seam_rank : EQ_NO_RANK);
}

eq_status eq_matcher_expect(eq_matcher *matcher, size_t bytes, eq_error *error) {
    return has_cache(matcher->model) ? eq_cache_expect(&matcher->batch.cache, bytes, error) : EQ_OK;
}

void eq_matcher_free(eq_matcher *matcher) {
    eq_batch_free(&matcher->batch);
    eq_phrases_free(&matcher->phrases);
    eq_buffer_free(&matcher->longest.image);
    free(matcher->joins);
}
