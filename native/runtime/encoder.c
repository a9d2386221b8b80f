/* Turns text into batches of words, a block at a time. It validates, prepares and splits the text, and runs the search
 * for known morphemes beside that if one is fused in. */
#include "runtime/encoder.h"

#include <stdlib.h>

#include "text/words.h"

static const eq_split_rule AT_SPACES = {.family = EQ_SPLIT_SPACES};

eq_status eq_encoder_new(const eq_model *model, const eq_trie *keep, const eq_normalizer *normalizer,
                         eq_word_cache *cache, eq_simd simd, eq_encoder **encoder, eq_error *error) {
    *encoder = malloc(sizeof **encoder);
    if (!*encoder) return eq_fail(error, EQ_NO_MEMORY, "no room for an encoder");
    memset(*encoder, 0, offsetof(eq_encoder, matcher));
    (*encoder)->keep = keep;
    (*encoder)->normalizer = normalizer;
    (*encoder)->simd = simd;
    (*encoder)->paths.shared = cache ? cache : &(*encoder)->own_cache;
    eq_matcher_start(&(*encoder)->matcher, model, (*encoder)->paths.shared);
    return EQ_OK;
}

void eq_encoder_free(eq_encoder *encoder) {
    if (!encoder) return;
    eq_matcher_free(&encoder->matcher);
    eq_word_cache_free(&encoder->own_cache);
    eq_draft_free(&encoder->draft);
    eq_buffer_free(&encoder->paths.lattice);
    eq_buffer_free(&encoder->prepared);
    eq_buffer_free(&encoder->ids);
    free(encoder);
}

/* With no split rule, text is still cut before a space, unless some token has a space after the preceding byte. */
size_t eq_split_words(const eq_encoder *encoder, const uint8_t *text, size_t size, size_t start, size_t *ends,
                      size_t capacity) {
    const eq_model *model = encoder->matcher.model;
    if (model->rule.family != EQ_SPLIT_NONE)
        return eq_split(&model->rule, encoder->simd, text, size, start, ends, capacity);
    const uint8_t *joins_space = model->extras.joins_space;
    size_t kept = 0;
    while (!kept) {
        size_t count = eq_split(&AT_SPACES, encoder->simd, text, size, start, ends, capacity);
        for (size_t word = 0; word < count; word++) {
            ends[kept] = start = ends[word];
            kept += !joins_space[text[start - 1]] | (start == size);
        }
    }
    return kept;
}

eq_status eq_check_utf8(const eq_encoding *run, const uint8_t *text, size_t size) {
    return eq_utf8_check(run->encoder->simd, text, size, run->error);
}

/* Text that is not yet `checked` is validated a batch at a time, while it is in the processor's cache. */
static eq_status split_and_match(const eq_encoding *run, const uint8_t *text, size_t size, size_t readable,
                                 bool checked) {
    eq_encoder *encoder = run->encoder;
    size_t ends[EQ_BATCH], before = run->ids->size;
    eq_words words = {.text = text, .readable = readable, .ends = ends};
    for (; words.start < size; words.start = ends[words.count - 1]) {
        words.count = eq_split_words(encoder, text, size, words.start, ends, EQ_BATCH);
        size_t bytes = ends[words.count - 1] - words.start;
        if (!checked && eq_utf8_valid(encoder->simd, text + words.start, bytes) < bytes) {
            run->ids->size = before;
            return eq_check_utf8(run, text, size);
        }
        EQ_TRY(eq_match_words(&encoder->matcher, &words, run->ids, run->error));
        if (run->search) EQ_TRY(eq_search_until(run->search, ends[words.count - 1], run->error));
    }
    return EQ_OK;
}

/* Finds the last place at which text with no split rule can be cut whatever follows, or 0. This is for BPE and longest
 * match. */
static eq_status last_cut_unsplit(const eq_encoding *run, const uint8_t *text, size_t size, size_t *cut) {
    const uint8_t *joins_space = run->encoder->matcher.model->extras.joins_space;
    size_t at = size - 1;
    while (at && !(text[at] == ' ' && text[at - 1] != ' ' && !joins_space[text[at - 1]])) at--;
    *cut = at;
    if (size - at < EQ_TEXT_BLOCK) return EQ_OK;
    return eq_match_last_cut(&run->encoder->matcher, text, at, size, cut, run->error);
}

/* Encodes prepared text. Unless it is the `last`, this stops where later text could change the ids. */
static eq_status feed(const eq_encoding *run, eq_stream *stream, const uint8_t *text, size_t size, size_t readable,
                      bool last, size_t *consumed) {
    const eq_model *model = run->encoder->matcher.model;
    *consumed = size;
    if (!size) return EQ_OK;
    if (eq_is_unsplit_unigram(model)) {
        EQ_TRY(eq_best_path_feed(model, stream, text, size, last, &run->encoder->paths, run->ids, consumed,
                                 run->error));
        return run->search ? eq_search_until(run->search, size, run->error) : EQ_OK;
    }
    if (!last && model->rule.family == EQ_SPLIT_NONE) EQ_TRY(last_cut_unsplit(run, text, size, consumed));
    else if (!last) *consumed = eq_split_last_cut(&model->rule, text, size);
    return split_and_match(run, text, *consumed, readable, true);
}

eq_status eq_prepare_block(const eq_encoding *run, eq_preparation *state, const uint8_t *text, size_t left,
                           size_t block, size_t *taken) {
    eq_encoder *encoder = run->encoder;
    const eq_model *model = encoder->matcher.model;
    eq_buffer *output = &encoder->prepared;
    size_t size = left < block ? left : block;
    if (encoder->normalizer)
        return eq_normalizer_feed(encoder->normalizer, encoder->simd, &state->normalizing, &encoder->draft, text, left,
                                  block, output, taken, run->error);
    if (model->rewrites)
        return eq_replacements_feed(&model->forward, encoder->keep, text, size, size == left, output, taken,
                                    run->error);
    *taken = eq_utf8_whole(text, size);
    return eq_spacing_feed(&model->extras.spacing, &state->spacing, text, *taken, output, run->error);
}

static eq_status prepare_first(const eq_encoding *run, const uint8_t *text, size_t size, bool later) {
    const eq_model *model = run->encoder->matcher.model;
    const eq_encoding unsearched = {run->encoder, run->ids, NULL, run->error};
    eq_buffer *pending = &run->encoder->prepared;
    eq_preparation state = {.spacing.later = later};
    eq_stream stream = {0};
    pending->size = 0;
    for (size_t at = 0, block = EQ_TEXT_BLOCK, taken, cut; at < size;) {
        EQ_TRY(eq_prepare_block(run, &state, text + at, size - at, block, &taken));
        bool last = (at += taken) == size;
        if (run->search) EQ_TRY(eq_search_until(run->search, at, run->error));
        size_t whole = last ? pending->size : eq_utf8_whole(pending->data, pending->size);
        /* A damaged table can write anything, and Unigram counts on whole characters. */
        if (model->rewrites && model->matching == EQ_MATCH_UNIGRAM)
            whole = eq_utf8_valid(run->encoder->simd, pending->data, whole);
        EQ_TRY(feed(&unsearched, &stream, pending->data, whole, pending->size, last, &cut));
        /* Doubling keeps a run that cannot be cut from being rescanned for every block. */
        block = cut ? EQ_TEXT_BLOCK : 2 * block;
        pending->size -= cut;
        if (cut) memmove(pending->data, pending->data + cut, pending->size);
    }
    return EQ_OK;
}

size_t eq_open_contraction(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t from, size_t until) {
    for (const uint8_t *quote; (quote = memchr(text + from, '\'', until - from)); from++) {
        from = (size_t)(quote - text);
        size_t after = from + eq_contraction(rule, text, size, from);
        if (after > from && after < size && eq_class_under(rule, eq_decode(text, size, after).code) == EQ_LETTER)
            return from;
    }
    return until;
}

/* How many of the words come before the first contraction that has a letter after it. */
static size_t before_open_contraction(const eq_split_rule *rule, const eq_words *words, size_t size) {
    size_t word = 0, end = words->ends[words->count - 1];
    for (size_t at = words->start; (at = eq_open_contraction(rule, words->text, size, at, end)) < end; at++) {
        while (words->ends[word] <= at) word++;
        if (eq_word_start(words, word) == at) return word;
    }
    return words->count;
}

/* Splits the text first, and rewrites only the words that are not in the cache. */
static eq_status rewrite_last(const eq_encoding *run, const uint8_t *text, size_t size, size_t readable) {
    eq_encoder *encoder = run->encoder;
    const eq_split_rule *rule = &encoder->matcher.model->rule;
    const eq_encoding unsearched = {encoder, run->ids, NULL, run->error};
    size_t ends[EQ_BATCH];
    eq_words words = {.text = text, .readable = readable, .growth = encoder->growth};
    while (words.start < size) {
        words.ends = ends;
        for (size_t left = eq_split(rule, encoder->simd, text, size, words.start, ends, EQ_BATCH); left;) {
            words.count = left;
            size_t taken = words.count = before_open_contraction(rule, &words, size), at = eq_word_start(&words, taken);
            if (taken) EQ_TRY(eq_match_words(&encoder->matcher, &words, run->ids, run->error));
            words.start = at;
            if (taken < left) { /* rewritten together, the contraction and the word after it may be one */
                words.start = eq_word_end(rule, text, size, words.ends[taken]);
                EQ_TRY(prepare_first(&unsearched, text + at, words.start - at, false));
                taken += left - taken < 2 ? 1 : 2;
            }
            words.ends += taken;
            left -= taken;
        }
        if (run->search) EQ_TRY(eq_search_until(run->search, words.start, run->error));
    }
    return EQ_OK;
}

bool eq_can_rewrite_last(eq_encoder *encoder, const uint8_t *text, size_t size) {
    const eq_model *model = encoder->matcher.model;
    size_t pays = model->forward.sources.nodes;
    if (!model->rewrites) return false;
    if (encoder->rewritten <= pays && (encoder->rewritten += size) > pays) encoder->growth = eq_word_growth(model);
    return encoder->growth && !(encoder->keep && eq_trie_occurs(encoder->keep, text, size));
}

bool eq_needs_preparing(const eq_encoder *encoder) {
    const eq_model *model = encoder->matcher.model;
    const eq_spacing *spacing = &model->extras.spacing;
    return encoder->normalizer || model->rewrites || spacing->marker || spacing->prefix || spacing->collapse;
}

eq_status eq_encode_text(const eq_encoding *run, eq_step step, const uint8_t *text, size_t size, size_t readable,
                         bool later) {
    const eq_model *model = run->encoder->matcher.model;
    if (!size) return EQ_OK;
    if (step == EQ_FROM_MATCH) {
        if (model->matching >= EQ_MATCH_CHARACTERS) EQ_TRY(eq_check_utf8(run, text, size));
        eq_words word = {.text = text, .readable = readable, .ends = &size, .count = 1, .any_bytes = true};
        return eq_match_words(&run->encoder->matcher, &word, run->ids, run->error);
    }
    bool prepares = step == EQ_FROM_REWRITE && eq_needs_preparing(run->encoder);
    if (!prepares && model->rule.family != EQ_SPLIT_NONE) return split_and_match(run, text, size, readable, false);
    EQ_TRY(eq_check_utf8(run, text, size));
    if (prepares && eq_can_rewrite_last(run->encoder, text, size)) return rewrite_last(run, text, size, readable);
    if (prepares) return prepare_first(run, text, size, later);
    return feed(run, &(eq_stream){0}, text, size, readable, true, &(size_t){0});
}

eq_status eq_encoder_expect(eq_encoder *encoder, size_t bytes, eq_error *error) {
    return bytes > EQ_TEXT_BLOCK ? eq_matcher_expect(&encoder->matcher, bytes, error) : EQ_OK;
}

/* Tokens average over three bytes, so this is nearly always enough; pages that stay untouched cost nothing. */
eq_status eq_expect(const eq_encoding *run, size_t bytes) {
    EQ_TRY(eq_encoder_expect(run->encoder, bytes, run->error));
    return eq_buffer_reserve(run->ids, bytes + bytes / 2, run->error);
}

eq_status eq_encode(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size, eq_buffer *ids,
                    eq_error *error) {
    const eq_encoding run = {encoder, ids, NULL, error};
    EQ_TRY(eq_expect(&run, size));
    return eq_encode_text(&run, step, text, size, size, false);
}

int64_t eq_encode_short(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size) {
    encoder->ids.size = 0;
    if (eq_encode(encoder, step, text, size, &encoder->ids, NULL) != EQ_OK) return -1;
    return (int64_t)(encoder->ids.size / sizeof(uint32_t));
}

const uint32_t *eq_encoder_ids(const eq_encoder *encoder) { return (const void *)encoder->ids.data; }

eq_status eq_encode_feed(eq_encoder *encoder, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                         eq_buffer *ids, size_t *consumed, eq_error *error) {
    const eq_encoding run = {encoder, ids, NULL, error};
    size_t whole = last ? size : eq_utf8_whole(text, size);
    EQ_TRY(eq_check_utf8(&run, text, whole));
    return feed(&run, stream, text, whole, size, last, consumed);
}

eq_status eq_encode_fused(eq_encoder *encoder, const eq_automaton *automaton, const uint8_t *text, size_t size,
                          eq_buffer *ids, eq_buffer *matches, eq_error *error) {
    eq_search search = {.automaton = automaton, .text = text, .matches = matches};
    const eq_encoding run = {encoder, ids, &search, error};
    EQ_TRY(eq_expect(&run, size));
    return eq_encode_text(&run, EQ_FROM_REWRITE, text, size, size, false);
}
