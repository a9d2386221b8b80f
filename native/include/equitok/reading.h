/* Cuts a stream of bytes into records. Any bytes are accepted. A span is two int64_t, start and end, that index
 * `data`. */
#ifndef EQUITOK_READING_H
#define EQUITOK_READING_H

#include "equitok/base.h"

/* Part of a stream that starts at a record. `last` says that nothing follows it. */
typedef struct {
    const uint8_t *data;
    size_t size;
    bool last;
} eq_block;

typedef struct {
    const uint8_t *data;
    const int64_t *spans;
    size_t count;
} eq_records;

/* Each cutter appends the spans of the block's complete records, without their line ends. The next block must start
 * at `*used`. Where blocks end changes no record. A line ends at LF, CR or CRLF. */
eq_status eq_cut_lines(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error);
eq_status eq_cut_paragraphs(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error);
/* The elements of JSON arrays, or values that simply follow one another. */
eq_status eq_cut_json(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error);

/* Lays records end to end. One that holds only ASCII white space becomes empty. `strip_marks` drops leading byte
 * order marks, and `terminate` adds a final LF where there is none. */
eq_status eq_gather_documents(const eq_records *records, bool strip_marks, bool terminate, eq_buffer *values,
                              int64_t *offsets, eq_error *error);

/* Copies one field of each record that is a JSON object, end to end, and sets `found[i]`. `name` may lead through
 * objects, as in meta.body. The field must be a string or, with `is_number`, a number, which is copied as written. If
 * the record is invalid, unusual or lacks such a field, its value is empty and `found[i]` is 0. */
eq_status eq_json_field(const eq_records *records, const uint8_t *name, size_t name_size, bool is_number,
                        eq_buffer *values, int64_t *offsets, uint8_t *found, eq_error *error);

#endif
