/* Every cutter and field parser on any bytes. Where a block ends must change no record. */
#include <string.h>

#include "equitok.h"
#include "tests/check.h"

enum { LINES, PARAGRAPHS, JSON, ROWS, CUTTERS };

/* Cuts from a copy of just that size, so that a read past the block is caught. Spans index the whole input. */
static size_t cut(int cutter, const eq_dialect *dialect, const uint8_t *data, size_t start, size_t end, bool last,
                  eq_buffer *spans) {
    uint8_t *copy = malloc(end - start + !(end - start));
    CHECK(copy);
    memcpy(copy, data + start, end - start);
    const eq_block block = {copy, end - start, last};
    size_t before = spans->size, used = 0;
    eq_status status = cutter == LINES        ? eq_cut_lines(&block, spans, &used, NULL)
                       : cutter == PARAGRAPHS ? eq_cut_paragraphs(&block, spans, &used, NULL)
                       : cutter == JSON       ? eq_cut_json(&block, spans, &used, NULL)
                                              : eq_cut_rows(&block, dialect, spans, &used, NULL);
    CHECK(status == EQ_OK && used <= block.size && (!last || used == block.size));
    for (size_t i = before / sizeof(int64_t); i < spans->size / sizeof(int64_t); i++) {
        ((int64_t *)spans->data)[i] += (int64_t)start;
    }
    free(copy);
    return start + used;
}

static void parse(const eq_records *records, const eq_dialect *dialect) {
    int64_t *offsets = malloc((records->count + 1) * sizeof *offsets);
    uint8_t *faults = malloc(records->count + 1);
    CHECK(offsets && faults);
    const size_t column = dialect->columns - 1;
    for (int parser = 0; parser < 3; parser++) {
        eq_buffer values = {0};
        eq_status status = parser == 0   ? eq_json_field(records, "a.b", &values, offsets, faults, NULL)
                           : parser == 1 ? eq_row_field(records, dialect, column, &values, offsets, faults, NULL)
                                         : eq_gather_documents(records, true, true, &values, offsets, NULL);
        CHECK(status == EQ_OK && (size_t)offsets[records->count] == values.size);
        for (size_t i = 0; i < records->count; i++) {
            int64_t size = offsets[i + 1] - offsets[i];
            CHECK(size >= 0 && size <= records->spans[2 * i + 1] - records->spans[2 * i] + (parser == 2));
        }
        eq_buffer_free(&values);
    }
    free(offsets);
    free(faults);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    const eq_dialect dialect = {',', data[0] & 1, data[0] & 128, 1 + (data[0] >> 1) % 3};
    size_t middle = data[1] % (size - 1);
    data += 2, size -= 2;
    for (int cutter = 0; cutter < CUTTERS; cutter++) {
        eq_buffer whole = {0}, halves = {0};
        cut(cutter, &dialect, data, 0, size, true, &whole);
        cut(cutter, &dialect, data, cut(cutter, &dialect, data, 0, middle, false, &halves), size, true, &halves);
        CHECK(whole.size == halves.size && (!whole.size || !memcmp(whole.data, halves.data, whole.size)));
        parse(&(eq_records){data, (const int64_t *)whole.data, whole.size / (2 * sizeof(int64_t))}, &dialect);
        eq_buffer_free(&whole);
        eq_buffer_free(&halves);
    }
    return 0;
}
