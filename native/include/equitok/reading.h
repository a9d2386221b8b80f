/* Cuts a stream of bytes into records, and takes fields out of JSON and CSV records. Any bytes are accepted: a bad
 * record gets a fault of its own and spoils no other. A span is two int64_t, start and end, that index `data`. */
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

typedef struct {
    uint8_t delimiter;
    bool quoted;
    bool padded; /* a space follows each delimiter */
    size_t columns;
} eq_dialect;

typedef enum {
    EQ_FIELD_OK,
    EQ_FIELD_NOT_TEXT, /* the value is then the field's JSON */
    EQ_FIELD_MISSING,
    EQ_FIELD_BLANK, /* the whole record is */
    EQ_FIELD_BAD_JSON,
    EQ_FIELD_SECOND_VALUE,
    EQ_FIELD_TOO_DEEP,
    EQ_FIELD_BAD_QUOTE,
    EQ_FIELD_BAD_COUNT
} eq_field_fault;

enum { EQ_JSON_MAX_DEPTH = 1000 };

/* Each cutter appends the spans of the block's complete records, without their line ends. The next block must start
 * at `*used`. Where blocks end changes no record. A line ends at LF, CR or CRLF. */
eq_status eq_cut_lines(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error);
eq_status eq_cut_paragraphs(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error);
/* The elements of JSON arrays, or values that simply follow one another. */
eq_status eq_cut_json(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error);
/* A malformed row is cut at its first line end, so that a stray quote does not swallow the rows after it. */
eq_status eq_cut_rows(const eq_block *block, const eq_dialect *dialect, eq_buffer *spans, size_t *used,
                      eq_error *error);

/* Each of these appends one value per record to `values`, and fills count + 1 `offsets` and count `faults`.
 * A JSON `name` may lead through objects (meta.text), and a record that is a bare string stands for any field. */
eq_status eq_json_field(const eq_records *records, const char *name, eq_buffer *values, int64_t *offsets,
                        uint8_t *faults, eq_error *error);
eq_status eq_row_field(const eq_records *records, const eq_dialect *dialect, size_t column, eq_buffer *values,
                       int64_t *offsets, uint8_t *faults, eq_error *error);

/* Lays records end to end. One that holds only ASCII white space becomes empty. `strip_marks` drops leading byte
 * order marks, and `terminate` adds a final LF where there is none. */
eq_status eq_gather_documents(const eq_records *records, bool strip_marks, bool terminate, eq_buffer *values,
                              int64_t *offsets, eq_error *error);

#endif
