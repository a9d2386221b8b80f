/* CSV and TSV, quoted as RFC 4180 says or not at all. */
#include "reading/spans.h"

typedef struct {
    const uint8_t *stop;        /* how far the row was read: its line end, unless it has a fault */
    const uint8_t *start, *end; /* the wanted field, with its quotes */
    eq_field_fault fault;
} row;

/* The closing quote of a field whose content starts at `at`, or `end`. */
static const uint8_t *closing_quote(const uint8_t *at, const uint8_t *end) {
    at = find_byte(at, end, '"');
    while (end - at >= 2 && at[1] == '"') at = find_byte(at + 2, end, '"');
    return at;
}

/* Gives up at the first field too many. That bounds how often text after a stray quote is read again. */
static row read_row(const uint8_t *at, const uint8_t *end, const eq_dialect *dialect, size_t column) {
    row found = {at, at, at, EQ_FIELD_OK};
    const uint8_t delimiter = dialect->delimiter;
    at = skip_marks(at, end);
    for (size_t field = 0;; field++, at++) {
        if (field && dialect->padded && at < end && *at == ' ') at++;
        const uint8_t *start = at;
        if (dialect->quoted && at < end && *at == '"') {
            at = closing_quote(at + 1, end);
            if (at == end || (++at < end && *at != delimiter && !is_line_end(*at))) found.fault = EQ_FIELD_BAD_QUOTE;
        } else {
            while (at < end && *at != delimiter && !is_line_end(*at)) at++;
        }
        found.stop = at;
        if (field >= dialect->columns && at > start) found.fault = EQ_FIELD_BAD_COUNT;
        if (found.fault) return found;
        if (field == column) found.start = start, found.end = at;
        if (at == end || *at != delimiter) {
            if (field < column) found.fault = EQ_FIELD_BAD_COUNT;
            return found;
        }
    }
}

eq_status eq_cut_rows(const eq_block *block, const eq_dialect *dialect, eq_buffer *spans, size_t *used,
                      eq_error *error) {
    const uint8_t *at = block->data, *end = at + block->size;
    while (at < end) {
        row found = read_row(at, end, dialect, 0);
        if (found.stop == end && !block->last) break;
        const uint8_t *stop = found.fault ? at : found.stop;
        while (stop < end && !is_line_end(*stop)) stop++;
        const uint8_t *next = after_line_end(block, stop);
        if (!next) break;
        EQ_TRY(add_span(spans, block, at, stop, error));
        at = next;
    }
    *used = (size_t)(at - block->data);
    return EQ_OK;
}

static uint8_t *unquote(const uint8_t *at, const uint8_t *end, uint8_t *out) {
    for (at++; at < end;) {
        const uint8_t *quote = find_byte(at, end, '"');
        bool closing = quote + 1 == end;
        size_t size = (size_t)(quote - at) + !closing;
        memcpy(out, at, size);
        out += size;
        at = closing ? end : quote + 2;
    }
    return out;
}

static bool holds_nothing(const uint8_t *at, const uint8_t *end, const eq_dialect *dialect) {
    at = skip_marks(at, end);
    while (at < end && (is_blank(*at) || *at == dialect->delimiter)) at++;
    return at == end;
}

eq_status eq_row_field(const eq_records *records, const eq_dialect *dialect, size_t column, eq_buffer *values,
                       int64_t *offsets, uint8_t *faults, eq_error *error) {
    EQ_TRY(reserve_records(values, records, error));
    uint8_t *out = values->data + values->size;
    offsets[0] = (int64_t)values->size;
    for (size_t i = 0; i < records->count; i++) {
        const uint8_t *at = record_start(records, i), *end = record_end(records, i);
        row found = read_row(at, end, dialect, column);
        faults[i] = (uint8_t)(holds_nothing(at, end, dialect) ? EQ_FIELD_BLANK : found.fault);
        size_t size = faults[i] ? 0 : (size_t)(found.end - found.start);
        if (size && dialect->quoted && *found.start == '"') {
            out = unquote(found.start, found.end, out);
        } else if (size) {
            memcpy(out, found.start, size);
            out += size;
        }
        offsets[i + 1] = out - values->data;
    }
    values->size = (size_t)(out - values->data);
    return EQ_OK;
}
