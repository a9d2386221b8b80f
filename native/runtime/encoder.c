/* From text to batches of words: validation, rewriting, splitting and the fused search, a block at a time. */
#include <stdlib.h>

#include "runtime/automaton.h"
#include "runtime/words.h"

/* Small enough that a rewritten block is still in the processor's cache when it is split. */
enum { BLOCK = 32 << 10 };

struct eq_encoder {
    eq_matcher matcher;
    const eq_trie *keep;
    eq_simd simd;
    eq_buffer rewritten;
};

eq_status eq_encoder_new(const eq_model *model, const eq_trie *keep, eq_simd simd, eq_encoder **encoder,
                         eq_error *error) {
    *encoder = malloc(sizeof **encoder);
    if (!*encoder) return eq_fail(error, EQ_NO_MEMORY, "no room for an encoder");
    **encoder = (eq_encoder){.matcher.model = model, .keep = keep, .simd = simd};
    return EQ_OK;
}

void eq_encoder_free(eq_encoder *encoder) {
    if (!encoder) return;
    eq_cache_free(&encoder->matcher.cache);
    eq_buffer_free(&encoder->matcher.scratch);
    eq_buffer_free(&encoder->rewritten);
    free(encoder);
}

typedef struct {
    eq_encoder *encoder;
    eq_buffer *ids;
    eq_error *error;
} encoding;

static eq_status split_and_match(const encoding *run, const uint8_t *text, size_t size, size_t readable,
                                 eq_search *search) {
    eq_encoder *encoder = run->encoder;
    size_t ends[EQ_BATCH];
    for (eq_words words = {text, 0, readable, ends, 0}; words.start < size; words.start = ends[words.count - 1]) {
        words.count = eq_split(&encoder->matcher.model->rule, encoder->simd, text, size, words.start, ends, EQ_BATCH);
        EQ_TRY(eq_match_words(&encoder->matcher, &words, run->ids, run->error));
        if (search) EQ_TRY(eq_search_until(search, ends[words.count - 1], run->error));
    }
    return EQ_OK;
}

static eq_status rewrite_first(const encoding *run, const uint8_t *text, size_t size, eq_search *search) {
    const eq_model *model = run->encoder->matcher.model;
    eq_buffer *pending = &run->encoder->rewritten;
    pending->size = 0;
    for (size_t at = 0, block = BLOCK; at < size;) {
        bool last = size - at <= block;
        size_t consumed;
        EQ_TRY(eq_table_feed(&model->forward, run->encoder->keep, text + at, last ? size - at : block, last, pending,
                             &consumed, run->error));
        at += consumed;
        if (search) EQ_TRY(eq_search_until(search, at, run->error));
        size_t cut = pending->size;
        if (cut && !last) cut = eq_split_last_cut(&model->rule, pending->data, cut);
        /* Doubling keeps a run that cannot be cut from being rescanned for every block. */
        block = cut ? BLOCK : 2 * block;
        if (!cut) continue;
        EQ_TRY(split_and_match(run, pending->data, cut, pending->size, NULL));
        pending->size -= cut;
        memmove(pending->data, pending->data + cut, pending->size);
    }
    return EQ_OK;
}

static eq_status encode(const encoding *run, eq_step step, const uint8_t *text, size_t size, size_t readable,
                        eq_search *search) {
    eq_encoder *encoder = run->encoder;
    if (!size) return EQ_OK;
    if (step == EQ_FROM_MATCH) {
        eq_words word = {text, 0, readable, &size, 1};
        return eq_match_words(&encoder->matcher, &word, run->ids, run->error);
    }
    size_t valid = eq_utf8_valid(encoder->simd, text, size);
    if (valid < size)
        return eq_fail(run->error, EQ_INVALID, "The text is not valid UTF-8 at byte %zu. Convert it first.", valid);
    if (step == EQ_FROM_REWRITE && encoder->matcher.model->rewrites) return rewrite_first(run, text, size, search);
    return split_and_match(run, text, size, readable, search);
}

/* Tokens average over three bytes, so this is nearly always enough; pages that stay untouched cost nothing. */
static eq_status expect(eq_buffer *ids, size_t text_size, eq_error *error) {
    return eq_buffer_reserve(ids, text_size + text_size / 2, error);
}

eq_status eq_encode(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size, eq_buffer *ids,
                    eq_error *error) {
    EQ_TRY(expect(ids, size, error));
    return encode(&(encoding){encoder, ids, error}, step, text, size, size, NULL);
}

eq_status eq_encode_each(eq_encoder *encoder, eq_step step, const eq_strings *texts, const int32_t *fixed,
                         eq_buffer *ids, int64_t *offsets, eq_error *error) {
    const encoding run = {encoder, ids, error};
    int64_t end = texts->offsets[texts->count];
    EQ_TRY(expect(ids, (size_t)(end - texts->offsets[0]), error));
    offsets[0] = (int64_t)(ids->size / sizeof(uint32_t));
    for (size_t index = 0; index < texts->count; index++) {
        size_t readable = (size_t)(end - texts->offsets[index]);
        if (fixed && fixed[index] >= 0)
            EQ_TRY(eq_buffer_append(ids, fixed + index, sizeof *fixed, error));
        else
            EQ_TRY(encode(&run, step, eq_string_data(texts, index), eq_string_size(texts, index), readable, NULL));
        offsets[index + 1] = (int64_t)(ids->size / sizeof(uint32_t));
    }
    return EQ_OK;
}

eq_status eq_encode_fused(eq_encoder *encoder, const eq_automaton *automaton, const uint8_t *text, size_t size,
                          eq_buffer *ids, eq_buffer *matches, eq_error *error) {
    eq_search search = {.automaton = automaton, .text = text, .matches = matches};
    EQ_TRY(expect(ids, size, error));
    return encode(&(encoding){encoder, ids, error}, EQ_FROM_REWRITE, text, size, size, &search);
}
