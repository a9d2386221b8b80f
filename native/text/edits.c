/* Applies the replacements that a step of someone else's normaliser has found. */
#include "base/base.h"
#include "text/unicode.h"

eq_status eq_edits_apply(const eq_strings *texts, const eq_edit *edits, size_t count, const eq_strings *replacements,
                         eq_buffer *output, int64_t *offsets, eq_error *error) {
    int64_t at = texts->offsets[0];
    EQ_TRY(eq_buffer_reserve(output, (size_t)(texts->offsets[texts->count] - at), error));
    offsets[0] = 0;
    for (size_t i = 0, e = 0; i < texts->count; i++) {
        int64_t end = texts->offsets[i + 1];
        for (; e < count && edits[e].start < end; at = edits[e++].end) {
            size_t chosen = (size_t)edits[e].replacement;
            EQ_TRY(eq_buffer_append(output, texts->data + at, (size_t)(edits[e].start - at), error));
            EQ_TRY(eq_buffer_append(output, eq_text_of(replacements, chosen), eq_size_of(replacements, chosen), error));
        }
        EQ_TRY(eq_buffer_append(output, texts->data + at, (size_t)(end - at), error));
        at = end;
        offsets[i + 1] = (int64_t)output->size;
    }
    return EQ_OK;
}
