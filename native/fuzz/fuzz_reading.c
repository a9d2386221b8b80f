/* Every cutter, the gathering of its records and their JSON fields, on any bytes.
 * Where a block ends must change no record. */
#include <string.h>

#include "equitok.h"
#include "tests/check.h"

enum { LINES, PARAGRAPHS, JSON, CUTTERS };

/* Cuts from a copy of just that size, so that a read past the block is caught. Spans index the whole input. */
static size_t cut(int cutter, const uint8_t *data, size_t start, size_t end, bool last, eq_buffer *spans) {
    uint8_t *copy = malloc(end - start + !(end - start));
    CHECK(copy);
    memcpy(copy, data + start, end - start);
    const eq_block block = {copy, end - start, last};
    size_t before = spans->size, used = 0;
    eq_status status = cutter == LINES        ? eq_cut_lines(&block, spans, &used, NULL)
                       : cutter == PARAGRAPHS ? eq_cut_paragraphs(&block, spans, &used, NULL)
                                              : eq_cut_json(&block, spans, &used, NULL);
    CHECK(status == EQ_OK && used <= block.size && (!last || used == block.size));
    for (size_t i = before / sizeof(int64_t); i < spans->size / sizeof(int64_t); i++) {
        ((int64_t *)spans->data)[i] += (int64_t)start;
    }
    free(copy);
    return start + used;
}

static void gather(const eq_records *records, bool strip_marks, bool terminate) {
    int64_t *offsets = malloc((records->count + 1) * sizeof *offsets);
    CHECK(offsets);
    eq_buffer values = {0};
    CHECK(eq_gather_documents(records, strip_marks, terminate, &values, offsets, NULL) == EQ_OK);
    CHECK((size_t)offsets[records->count] == values.size);
    for (size_t i = 0; i < records->count; i++) {
        int64_t size = offsets[i + 1] - offsets[i];
        CHECK(size >= 0 && size <= records->spans[2 * i + 1] - records->spans[2 * i] + terminate);
    }
    uint8_t *found = malloc(records->count + 1);
    CHECK(found);
    const char *name = strip_marks ? "text" : "a.b";
    values.size = 0;
    CHECK(eq_json_field(records, (const uint8_t *)name, strlen(name), terminate, &values, offsets, found, NULL) == EQ_OK);
    for (size_t i = 0; i < records->count; i++) {
        int64_t size = offsets[i + 1] - offsets[i];
        CHECK(size >= 0 && size <= found[i] * (records->spans[2 * i + 1] - records->spans[2 * i]));
    }
    free(found);
    eq_buffer_free(&values);
    free(offsets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    const bool strip_marks = data[0] & 1, terminate = data[0] & 2;
    size_t middle = data[1] % (size - 1);
    data += 2, size -= 2;
    for (int cutter = 0; cutter < CUTTERS; cutter++) {
        eq_buffer whole = {0}, halves = {0};
        cut(cutter, data, 0, size, true, &whole);
        cut(cutter, data, cut(cutter, data, 0, middle, false, &halves), size, true, &halves);
        CHECK(whole.size == halves.size && (!whole.size || !memcmp(whole.data, halves.data, whole.size)));
        gather(&(eq_records){data, (const int64_t *)whole.data, whole.size / (2 * sizeof(int64_t))}, strip_marks, terminate);
        eq_buffer_free(&whole);
        eq_buffer_free(&halves);
    }
    return 0;
}
