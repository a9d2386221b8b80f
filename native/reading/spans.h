/* What the cutters and parsers share: white space, byte order marks, line ends and spans. */
#ifndef EQ_READING_SPANS_H
#define EQ_READING_SPANS_H

#include "base/base.h"
#include "equitok/reading.h"

static inline bool is_line_end(uint8_t byte) { return byte == '\n' || byte == '\r'; }

static inline bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\t' || is_line_end(byte); }

static inline const uint8_t *skip_blanks(const uint8_t *at, const uint8_t *end) {
    while (at < end && is_blank(*at)) at++;
    return at;
}

/* Files joined with `cat` carry a byte order mark at the start of any record. */
static inline const uint8_t *skip_marks(const uint8_t *at, const uint8_t *end) {
    while (end - at >= 3 && at[0] == 0xEF && at[1] == 0xBB && at[2] == 0xBF) at += 3;
    return at;
}

static inline const uint8_t *find_byte(const uint8_t *at, const uint8_t *end, uint8_t byte) {
    const uint8_t *found = at < end ? memchr(at, byte, (size_t)(end - at)) : NULL;
    return found ? found : end;
}

/* Where the next line starts, given where this one ends. NULL if only the next block can tell. */
static inline const uint8_t *after_line_end(const eq_block *block, const uint8_t *at) {
    const uint8_t *end = block->data + block->size;
    if (at == end || (*at == '\r' && at + 1 == end)) return block->last ? end : NULL;
    return at + (at[0] == '\r' && at[1] == '\n' ? 2 : 1);
}

static inline eq_status add_span(eq_buffer *spans, const eq_block *block, const uint8_t *start, const uint8_t *end,
                                 eq_error *error) {
    const int64_t span[2] = {start - block->data, end - block->data};
    return eq_buffer_append(spans, span, sizeof span, error);
}

static inline const uint8_t *record_start(const eq_records *records, size_t i) {
    return records->data + records->spans[2 * i];
}

static inline const uint8_t *record_end(const eq_records *records, size_t i) {
    return records->data + records->spans[2 * i + 1];
}

/* Room for every record and one more byte each. No field is longer than its record. */
static inline eq_status reserve_records(eq_buffer *values, const eq_records *records, eq_error *error) {
    size_t size = records->count + 1;
    for (size_t i = 0; i < records->count; i++) size += (size_t)(record_end(records, i) - record_start(records, i));
    return eq_buffer_reserve(values, size, error);
}

#endif
