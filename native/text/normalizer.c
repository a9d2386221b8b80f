#include "text/normalizer.h"

#include <stdlib.h>

#include "base/base.h"
#include "text/unicode.h"

enum { BLOCK = 16 << 10 };

struct eq_normalizer {
    bool collapses, trims;
    size_t count;
    eq_normalizer_step steps[];
};

static bool has_two_bytes(uint32_t code) { return code >= 0x80 && code < EQ_FOLDED_CODES; }

eq_status eq_normalizer_new(const uint32_t *steps, size_t count, const uint32_t *folds, size_t fold_count,
                            eq_normalizer **normalizer, eq_error *error) {
    if (!count) return eq_fail(error, EQ_INVALID, "A normaliser needs a step.");
    for (size_t index = 0; index < count; index++)
        if (steps[index] >= EQ_NORMALIZING_COUNT)
            return eq_fail(error, EQ_INVALID, "There is no step %u.", steps[index]);
    for (const uint32_t *fold = folds; fold_count && fold < folds + 2 * fold_count; fold += 2)
        if (!has_two_bytes(fold[0]) || (fold[1] && !has_two_bytes(fold[1])))
            return eq_fail(error, EQ_INVALID, "U+%04X cannot be folded: only characters of two bytes can.", fold[0]);
    eq_normalizer *made = *normalizer = calloc(1, sizeof *made + count * sizeof *made->steps);
    if (!made) return eq_fail(error, EQ_NO_MEMORY, "no room for a normaliser");
    made->count = count;
    for (size_t index = 0; index < count; index++) {
        eq_step_prepare(made->steps + index, (eq_normalizing)steps[index], folds, fold_count);
        made->collapses |= steps[index] == EQ_COLLAPSE_BLANKS || steps[index] == EQ_KEEP_ETHIOPIC;
        made->trims |= steps[index] == EQ_TRIM;
    }
    return EQ_OK;
}

void eq_normalizer_free(eq_normalizer *normalizer) { free(normalizer); }

/* A run of whitespace may span blocks, so the space at the end of one is written only when more is known. */
static eq_status append_collapsed(const eq_normalizer *normalizer, eq_normalizer_state *state, const eq_buffer *block,
                                  bool last, eq_buffer *output, eq_error *error) {
    size_t start = block->size && block->data[0] == ' ';
    size_t end = block->size - (block->size > start && block->data[block->size - 1] == ' ');
    state->space_owed |= start;
    if (end > start) {
        EQ_TRY(eq_buffer_append(output, " ", state->space_owed && (state->started || !normalizer->trims), error));
        EQ_TRY(eq_buffer_append(output, block->data + start, end - start, error));
        *state = (eq_normalizer_state){true, end < block->size};
    }
    return eq_buffer_append(output, " ", last && state->space_owed && !normalizer->trims, error);
}

eq_status eq_normalizer_feed(const eq_normalizer *normalizer, eq_simd simd, eq_normalizer_state *state, eq_draft *draft,
                             const uint8_t *text, size_t size, size_t least, eq_buffer *output, size_t *consumed,
                             eq_error *error) {
    /* No step but collapsing looks across the start of whitespace. */
    size_t end = size < least ? size : least;
    while (end < size && text[end] != ' ' && text[end] != '\n') end++;
    *consumed = end;
    draft->text.size = 0;
    EQ_TRY(eq_buffer_append(&draft->text, text, end, error));
    for (const eq_normalizer_step *step = normalizer->steps; step < normalizer->steps + normalizer->count; step++)
        if (step->kind != EQ_TRIM) EQ_TRY(eq_step_take(step, simd, draft, NULL, error));
    if (normalizer->collapses) return append_collapsed(normalizer, state, &draft->text, end == size, output, error);
    return eq_buffer_append(output, draft->text.data, draft->text.size, error);
}

static eq_status normalize_each(const eq_normalizer *normalizer, eq_simd simd, eq_draft *draft, const eq_strings *texts,
                                eq_buffer *output, int64_t *offsets, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(output, (size_t)(texts->offsets[texts->count] - texts->offsets[0]), error));
    offsets[0] = 0;
    for (size_t index = 0; index < texts->count; index++) {
        const uint8_t *text = eq_text_of(texts, index);
        size_t size = eq_size_of(texts, index);
        EQ_TRY(eq_utf8_check(simd, text, size, error));
        eq_normalizer_state state = {0};
        for (size_t at = 0, taken; at < size; at += taken)
            EQ_TRY(eq_normalizer_feed(normalizer, simd, &state, draft, text + at, size - at, BLOCK, output, &taken,
                                      error));
        offsets[index + 1] = (int64_t)output->size;
    }
    return EQ_OK;
}

eq_status eq_normalizer_apply(const eq_normalizer *normalizer, eq_simd simd, const eq_strings *texts, eq_buffer *output,
                              int64_t *offsets, eq_error *error) {
    eq_draft draft = {0};
    eq_status status = normalize_each(normalizer, simd, &draft, texts, output, offsets, error);
    eq_draft_free(&draft);
    return status;
}

eq_status eq_normalizer_trace(const eq_normalizer *normalizer, eq_simd simd, const uint8_t *text, size_t size,
                              eq_buffer *output, eq_buffer *changes, eq_error *error) {
    eq_draft draft = {.text = *output};
    eq_status status = eq_buffer_append(&draft.text, text, size, error);
    if (status == EQ_OK) status = eq_step_take(normalizer->steps, simd, &draft, changes, error);
    *output = draft.text;
    draft.text = (eq_buffer){0};
    eq_draft_free(&draft);
    return status;
}
