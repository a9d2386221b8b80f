/* Lines and paragraphs of plain text, and the last step of every format: records to documents. */
#include "reading/spans.h"

/* The next CR and LF are each remembered until they are passed, so every byte is searched once for each. */
typedef struct {
    const uint8_t *end, *cr, *lf;
} line_finder;

static line_finder find_lines(const eq_block *block) {
    const uint8_t *end = block->data + block->size;
    return (line_finder){end, find_byte(block->data, end, '\r'), find_byte(block->data, end, '\n')};
}

static const uint8_t *line_end(line_finder *finder, const uint8_t *at) {
    if (finder->cr < at) finder->cr = find_byte(at, finder->end, '\r');
    if (finder->lf < at) finder->lf = find_byte(at, finder->end, '\n');
    return finder->cr < finder->lf ? finder->cr : finder->lf;
}

eq_status eq_cut_lines(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error) {
    line_finder finder = find_lines(block);
    const uint8_t *at = block->data;
    while (at < finder.end) {
        const uint8_t *stop = line_end(&finder, at), *next = after_line_end(block, stop);
        if (!next) break;
        EQ_TRY(add_span(spans, block, at, stop, error));
        at = next;
    }
    *used = (size_t)(at - block->data);
    return EQ_OK;
}

eq_status eq_cut_paragraphs(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error) {
    line_finder finder = find_lines(block);
    const uint8_t *at = block->data, *start = at, *filled = at;
    while (at < finder.end) {
        const uint8_t *stop = line_end(&finder, at), *next = after_line_end(block, stop);
        if (!next) break;
        bool blank = skip_blanks(skip_marks(at, stop), stop) == stop;
        if (!blank) filled = stop;
        if (blank || (block->last && next == finder.end)) {
            if (filled > start) EQ_TRY(add_span(spans, block, start, filled, error));
            start = next;
        }
        at = next;
    }
    *used = (size_t)(start - block->data);
    return EQ_OK;
}

eq_status eq_gather_documents(const eq_records *records, bool strip_marks, bool terminate, eq_buffer *values,
                              int64_t *offsets, eq_error *error) {
    EQ_TRY(reserve_records(values, records, error));
    uint8_t *out = values->data + values->size;
    offsets[0] = (int64_t)values->size;
    for (size_t i = 0; i < records->count; i++) {
        const uint8_t *at = record_start(records, i), *end = record_end(records, i);
        if (strip_marks) at = skip_marks(at, end);
        if (skip_blanks(at, end) < end) {
            memcpy(out, at, (size_t)(end - at));
            out += end - at;
            if (terminate && end[-1] != '\n') *out++ = '\n';
        }
        offsets[i + 1] = out - values->data;
    }
    values->size = (size_t)(out - values->data);
    return EQ_OK;
}
