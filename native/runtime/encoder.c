/* From text to batches of words: validating, preparing, splitting and the fused search, a block at a time. */
#include <stdlib.h>

#include "runtime/automaton.h"
#include "runtime/viterbi.h"
#include "runtime/words.h"
#include "text/normalizer.h"
#include "text/words.h"

/* Small enough that a rewritten block is still in the processor's cache when it is split. */
enum { BLOCK = 32 << 10 };

static const eq_split_rule AT_SPACES = {.family = EQ_SPLIT_SPACES};

struct eq_encoder {
    const eq_trie *keep;
    const eq_normalizer *normalizer;
    eq_simd simd;
    eq_draft draft;
    eq_path_finder paths;
    size_t rewritten, growth; /* bytes so far; eq_word_growth, asked for once there have been enough to pay for it */
    eq_buffer prepared, ids;
    eq_matcher matcher; /* last, since most of it is scratch that a short text never touches */
};

eq_status eq_encoder_new(const eq_model *model, const eq_trie *keep, const eq_normalizer *normalizer, eq_simd simd,
                         eq_encoder **encoder, eq_error *error) {
    *encoder = malloc(sizeof **encoder);
    if (!*encoder) return eq_fail(error, EQ_NO_MEMORY, "no room for an encoder");
    memset(*encoder, 0, offsetof(eq_encoder, matcher));
    (*encoder)->keep = keep;
    (*encoder)->normalizer = normalizer;
    (*encoder)->simd = simd;
    eq_matcher_start(&(*encoder)->matcher, model);
    return EQ_OK;
}

void eq_encoder_free(eq_encoder *encoder) {
    if (!encoder) return;
    eq_matcher_free(&encoder->matcher);
    eq_draft_free(&encoder->draft);
    eq_path_finder_free(&encoder->paths);
    eq_buffer_free(&encoder->prepared);
    eq_buffer_free(&encoder->ids);
    free(encoder);
}

typedef struct {
    eq_encoder *encoder;
    eq_buffer *ids;
    eq_search *search; /* NULL unless the search is fused */
    eq_error *error;
} encoding;

/* Text with no split rule is cut before spaces, except after the bytes that a token joins to one. */
static size_t split_at_spaces(const eq_encoder *encoder, const uint8_t *text, size_t size, size_t start, size_t *ends) {
    const uint8_t *joins_space = encoder->matcher.model->extras.joins_space;
    size_t kept = 0;
    while (!kept) {
        size_t count = eq_split(&AT_SPACES, encoder->simd, text, size, start, ends, EQ_BATCH);
        for (size_t word = 0; word < count; word++) {
            ends[kept] = start = ends[word];
            kept += !joins_space[text[start - 1]] | (start == size);
        }
    }
    return kept;
}

static eq_status check_utf8(const encoding *run, const uint8_t *text, size_t size) {
    size_t valid = eq_utf8_valid(run->encoder->simd, text, size);
    if (valid == size) return EQ_OK;
    return eq_fail(run->error, EQ_INVALID, "The text is not valid UTF-8 at byte %zu. Convert it first.", valid);
}

/* Text that is not yet `checked` is validated a batch at a time, while it is in the processor's cache. */
static eq_status split_and_match(const encoding *run, const uint8_t *text, size_t size, size_t readable, bool checked) {
    eq_encoder *encoder = run->encoder;
    const eq_split_rule *rule = &encoder->matcher.model->rule;
    size_t ends[EQ_BATCH];
    eq_words words = {.text = text, .readable = readable, .ends = ends};
    for (; words.start < size; words.start = ends[words.count - 1]) {
        if (rule->family == EQ_SPLIT_NONE) words.count = split_at_spaces(encoder, text, size, words.start, ends);
        else words.count = eq_split(rule, encoder->simd, text, size, words.start, ends, EQ_BATCH);
        size_t bytes = ends[words.count - 1] - words.start;
        if (!checked && eq_utf8_valid(encoder->simd, text + words.start, bytes) < bytes)
            return check_utf8(run, text, size);
        EQ_TRY(eq_match_words(&encoder->matcher, &words, run->ids, run->error));
        if (run->search) EQ_TRY(eq_search_until(run->search, ends[words.count - 1], run->error));
    }
    return EQ_OK;
}

/* The last place, or 0, at which BPE or longest match with no split rule can be cut whatever follows. */
static eq_status last_cut_unsplit(const encoding *run, const uint8_t *text, size_t size, size_t *cut) {
    const uint8_t *joins_space = run->encoder->matcher.model->extras.joins_space;
    size_t at = size - 1;
    while (at && !(text[at] == ' ' && text[at - 1] != ' ' && !joins_space[text[at - 1]])) at--;
    *cut = at;
    return size - at < BLOCK ? EQ_OK : eq_match_last_cut(&run->encoder->matcher, text, at, size, cut, run->error);
}

/* Encodes prepared text, as far as what follows cannot matter unless it is the `last`. */
static eq_status feed(const encoding *run, eq_stream *stream, const uint8_t *text, size_t size, size_t readable,
                      bool last, size_t *consumed) {
    const eq_model *model = run->encoder->matcher.model;
    *consumed = size;
    if (!size) return EQ_OK;
    if (model->matching == EQ_MATCH_UNIGRAM && model->rule.family == EQ_SPLIT_NONE) {
        EQ_TRY(eq_best_path_feed(model, stream, text, size, last, &run->encoder->paths, run->ids, consumed,
                                 run->error));
        return run->search ? eq_search_until(run->search, size, run->error) : EQ_OK;
    }
    if (!last && model->rule.family == EQ_SPLIT_NONE) EQ_TRY(last_cut_unsplit(run, text, size, consumed));
    else if (!last) *consumed = eq_split_last_cut(&model->rule, text, size);
    return split_and_match(run, text, *consumed, readable, true);
}

/* A model has only one of a normaliser, a rewriter and spacing. */
static eq_status prepare_first(const encoding *run, const uint8_t *text, size_t size, bool later) {
    const eq_model *model = run->encoder->matcher.model;
    const encoding unsearched = {run->encoder, run->ids, NULL, run->error};
    eq_buffer *pending = &run->encoder->prepared;
    eq_spacing_state spacing = {.later = later};
    eq_normalizer_state normalizing = {0};
    eq_stream stream = {0};
    pending->size = 0;
    for (size_t at = 0, block = BLOCK; at < size;) {
        bool last = size - at <= block;
        size_t taken = last ? size - at : block, cut;
        if (run->encoder->normalizer) {
            EQ_TRY(eq_normalizer_feed(run->encoder->normalizer, run->encoder->simd, &normalizing, &run->encoder->draft,
                                      text + at, size - at, block, pending, &taken, run->error));
            last = at + taken == size;
        } else if (model->rewrites) {
            EQ_TRY(eq_replacements_feed(&model->forward, run->encoder->keep, text + at, taken, last, pending, &taken,
                                        run->error));
        } else {
            taken = eq_utf8_whole(text + at, taken);
            EQ_TRY(eq_spacing_feed(&model->extras.spacing, &spacing, text + at, taken, pending, run->error));
        }
        at += taken;
        if (run->search) EQ_TRY(eq_search_until(run->search, at, run->error));
        size_t whole = last ? pending->size : eq_utf8_whole(pending->data, pending->size);
        /* A damaged table can write anything, and Unigram counts on whole characters. */
        if (model->rewrites && model->matching == EQ_MATCH_UNIGRAM)
            whole = eq_utf8_valid(run->encoder->simd, pending->data, whole);
        EQ_TRY(feed(&unsearched, &stream, pending->data, whole, pending->size, last, &cut));
        /* Doubling keeps a run that cannot be cut from being rescanned for every block. */
        block = cut ? BLOCK : 2 * block;
        pending->size -= cut;
        if (cut) memmove(pending->data, pending->data + cut, pending->size);
    }
    return EQ_OK;
}

/* How many of the words come before the first contraction that has a letter after it. */
static size_t before_open_contraction(const eq_split_rule *rule, const eq_words *words, size_t size) {
    const uint8_t *text = words->text, *end = text + words->ends[words->count - 1];
    size_t word = 0;
    for (const uint8_t *quote = text + words->start; (quote = memchr(quote, '\'', (size_t)(end - quote))); quote++) {
        size_t at = (size_t)(quote - text), after = at + eq_contraction(rule, text, size, at);
        if (after == at || after == size || eq_class_under(rule, eq_decode(text, size, after).code) != EQ_LETTER)
            continue;
        while (words->ends[word] <= at) word++;
        if (eq_word_start(words, word) == at) return word;
    }
    return words->count;
}

/* Splits first, and leaves rewriting to the words that the cache lacks. */
static eq_status rewrite_last(const encoding *run, const uint8_t *text, size_t size, size_t readable) {
    eq_encoder *encoder = run->encoder;
    const eq_split_rule *rule = &encoder->matcher.model->rule;
    const encoding unsearched = {encoder, run->ids, NULL, run->error};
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

static bool can_rewrite_last(eq_encoder *encoder, const uint8_t *text, size_t size) {
    const eq_model *model = encoder->matcher.model;
    size_t pays = model->forward.sources.nodes;
    if (!model->rewrites) return false;
    if (encoder->rewritten <= pays && (encoder->rewritten += size) > pays) encoder->growth = eq_word_growth(model);
    return encoder->growth && !(encoder->keep && eq_trie_occurs(encoder->keep, text, size));
}

static bool needs_preparing(const eq_encoder *encoder) {
    const eq_model *model = encoder->matcher.model;
    const eq_spacing *spacing = &model->extras.spacing;
    return encoder->normalizer || model->rewrites || spacing->marker || spacing->prefix || spacing->collapse;
}

static eq_status encode(const encoding *run, eq_step step, const uint8_t *text, size_t size, size_t readable,
                        bool later) {
    const eq_model *model = run->encoder->matcher.model;
    if (!size) return EQ_OK;
    if (step == EQ_FROM_MATCH) {
        if (model->matching >= EQ_MATCH_CHARACTERS) EQ_TRY(check_utf8(run, text, size));
        eq_words word = {.text = text, .readable = readable, .ends = &size, .count = 1, .any_bytes = true};
        return eq_match_words(&run->encoder->matcher, &word, run->ids, run->error);
    }
    bool prepares = step == EQ_FROM_REWRITE && needs_preparing(run->encoder);
    if (!prepares && model->rule.family != EQ_SPLIT_NONE) return split_and_match(run, text, size, readable, false);
    EQ_TRY(check_utf8(run, text, size));
    if (prepares && can_rewrite_last(run->encoder, text, size)) return rewrite_last(run, text, size, readable);
    if (prepares) return prepare_first(run, text, size, later);
    return feed(run, &(eq_stream){0}, text, size, readable, true, &(size_t){0});
}

/* Tokens average over three bytes, so this is nearly always enough; pages that stay untouched cost nothing. */
static eq_status expect(eq_encoder *encoder, eq_buffer *ids, size_t text_size, eq_error *error) {
    if (text_size > BLOCK) EQ_TRY(eq_matcher_expect(&encoder->matcher, text_size, error));
    return eq_buffer_reserve(ids, text_size + text_size / 2, error);
}

eq_status eq_encode(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size, eq_buffer *ids,
                    eq_error *error) {
    EQ_TRY(expect(encoder, ids, size, error));
    return encode(&(encoding){encoder, ids, NULL, error}, step, text, size, size, false);
}

int64_t eq_encode_short(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size) {
    encoder->ids.size = 0;
    if (eq_encode(encoder, step, text, size, &encoder->ids, NULL) != EQ_OK) return -1;
    return (int64_t)(encoder->ids.size / sizeof(uint32_t));
}

const uint32_t *eq_encoder_ids(const eq_encoder *encoder) { return (const void *)encoder->ids.data; }

eq_status eq_encode_feed(eq_encoder *encoder, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                         eq_buffer *ids, size_t *consumed, eq_error *error) {
    const encoding run = {encoder, ids, NULL, error};
    size_t whole = last ? size : eq_utf8_whole(text, size);
    EQ_TRY(check_utf8(&run, text, whole));
    return feed(&run, stream, text, whole, size, last, consumed);
}

eq_status eq_encode_each(eq_encoder *encoder, eq_step step, const eq_strings *texts, const int32_t *fixed,
                         eq_buffer *ids, int64_t *offsets, eq_error *error) {
    const encoding run = {encoder, ids, NULL, error};
    int64_t end = texts->offsets[texts->count];
    EQ_TRY(expect(encoder, ids, (size_t)(end - texts->offsets[0]), error));
    offsets[0] = (int64_t)(ids->size / sizeof(uint32_t));
    for (size_t index = 0; index < texts->count; index++) {
        size_t readable = (size_t)(end - texts->offsets[index]);
        bool later = fixed && index && fixed[index - 1] >= 0;
        if (fixed && fixed[index] >= 0)
            EQ_TRY(eq_buffer_append(ids, fixed + index, sizeof *fixed, error));
        else
            EQ_TRY(encode(&run, step, eq_string_data(texts, index), eq_string_size(texts, index), readable, later));
        offsets[index + 1] = (int64_t)(ids->size / sizeof(uint32_t));
    }
    return EQ_OK;
}

eq_status eq_encode_words(eq_encoder *encoder, const eq_strings *words, const int64_t *rows, size_t count,
                          const int32_t *fixed, eq_buffer *ids, int64_t *offsets, eq_error *error) {
    const int64_t *bounds = words->offsets;
    size_t ends[EQ_BATCH], readable = (size_t)bounds[words->count];
    EQ_TRY(check_utf8(&(encoding){encoder, ids, NULL, error}, words->data + bounds[0], readable - (size_t)bounds[0]));
    offsets[0] = (int64_t)(ids->size / sizeof(uint32_t));
    for (size_t index = 0; index < count; index++) {
        bool added = fixed && fixed[index] >= 0;
        if (added) EQ_TRY(eq_buffer_append(ids, fixed + index, sizeof *fixed, error));
        for (int64_t word = rows[index]; word < rows[index + 1] && !added;) {
            eq_words batch = {.text = words->data, .start = (size_t)bounds[word], .readable = readable, .ends = ends};
            for (; word < rows[index + 1] && batch.count < EQ_BATCH; word++) {
                ends[batch.count] = (size_t)bounds[word + 1];
                batch.count += bounds[word + 1] > bounds[word];
            }
            if (batch.count) EQ_TRY(eq_match_words(&encoder->matcher, &batch, ids, error));
        }
        offsets[index + 1] = (int64_t)(ids->size / sizeof(uint32_t));
    }
    return EQ_OK;
}

eq_status eq_encode_fused(eq_encoder *encoder, const eq_automaton *automaton, const uint8_t *text, size_t size,
                          eq_buffer *ids, eq_buffer *matches, eq_error *error) {
    eq_search search = {.automaton = automaton, .text = text, .matches = matches};
    EQ_TRY(expect(encoder, ids, size, error));
    return encode(&(encoding){encoder, ids, &search, error}, EQ_FROM_REWRITE, text, size, size, false);
}
