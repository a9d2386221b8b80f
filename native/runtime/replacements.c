/* Leftmost-longest replacement. Rewriting and restoring both use this code, each with its own table. */
#include "runtime/replacements.h"

#include "runtime/lookahead.h"

eq_status eq_replacements_build(const eq_strings *sources, const eq_strings *targets, eq_buffer *image,
                                eq_error *error) {
    if (sources->count != targets->count) return eq_fail(error, EQ_INVALID, "Each source needs one target.");
    size_t start = image->size;
    eq_trie trie;
    EQ_TRY(eq_trie_build(sources, image, error));
    EQ_TRY(eq_pool_build(targets, image, error));
    EQ_TRY(eq_trie_open(&trie, image->data + start, image->size - start, error));
    return eq_double_array_build(&trie, targets, image, error);
}

void eq_replacements_read(eq_replacements *table, eq_cursor *cursor) {
    eq_trie_read(&table->sources, cursor);
    eq_pool_read(&table->targets, cursor);
    eq_double_array_read(&table->array, cursor);
    cursor->failed |= table->sources.keys != table->targets.count;
}

eq_status eq_replacements_open(eq_replacements *table, const uint8_t *image, size_t size, eq_error *error) {
    eq_cursor cursor = eq_cursor_at(image, size);
    eq_replacements_read(table, &cursor);
    return cursor.failed ? eq_fail(error, EQ_INVALID, "The rewriter's table is damaged.") : EQ_OK;
}

typedef struct {
    const eq_replacements *table;
    const eq_trie *keep;
    const uint8_t *text;
    size_t size;
    bool whole; /* nothing follows the text */
    size_t at, found_start, found_end;
    uint32_t *findings;
    eq_buffer *output, *origins;
    eq_error *error;
} rewriting;

static eq_status note_origin(rewriting *run, size_t start, size_t written) {
    for (size_t byte = 0; byte < written; byte++) {
        int64_t origin = byte ? -1 : (int64_t)start;
        EQ_TRY(eq_buffer_append(run->origins, &origin, sizeof origin, run->error));
    }
    return EQ_OK;
}

/* Follows the double array as far as it has findings before `end`. */
static eq_status replace_found(rewriting *run, size_t end, bool last) {
    const eq_double_array array = run->table->array;
    size_t left = run->size - run->at;
    if (run->at >= run->found_end && left >= EQ_LOOKAHEAD_LEAST) {
        run->found_start = run->found_end = run->at;
        run->found_end += eq_look_ahead(&array, run->text + run->at, left, run->whole, run->findings);
    }
    size_t at = run->at, block = run->found_start, found_end = run->found_end;
    size_t stop = at < found_end && found_end < end ? found_end : end;
    EQ_TRY(eq_buffer_reserve(run->output, (stop - at) * EQ_SLACK, run->error));
    uint8_t *output = run->output->data + run->output->size;
    const uint32_t *findings = run->findings;
    while (at < stop) {
        uint32_t finding = at < found_end ? findings[at - block] : 0;
        if (!eq_finding_size(finding) || eq_finding_matched(finding) > end - at) {
            finding = eq_walk_once(&array, run->text + at, end - at, last);
            if (!eq_finding_size(finding) || eq_finding_matched(finding) > end - at) break;
        }
        memcpy(output, array.bytes + eq_finding_offset(finding), EQ_SLACK);
        output += eq_finding_size(finding);
        at += eq_finding_matched(finding);
    }
    run->at = at;
    run->output->size = (size_t)(output - run->output->data);
    return EQ_OK;
}

static eq_status replace(rewriting *run, size_t end, bool last) {
    const eq_replacements *table = run->table;
    eq_buffer *output = run->output;
    while (run->at < end) {
        if (!run->origins) EQ_TRY(replace_found(run, end, last));
        if (run->at == end) break;
        eq_match match = eq_trie_longest(&table->sources, run->text + run->at, end - run->at);
        if (match.open && !last) break;
        const uint32_t *offsets = table->targets.offsets;
        size_t size = match.size ? offsets[match.value + 1] - offsets[match.value] : 1;
        EQ_TRY(eq_buffer_reserve(output, size + EQ_SLACK, run->error));
        if (match.size)
            eq_pool_copy(&table->targets, (uint32_t)match.value, output->data + output->size);
        else
            output->data[output->size] = run->text[run->at];
        output->size += size;
        if (run->origins) EQ_TRY(note_origin(run, run->at, size));
        run->at += match.size ? match.size : 1;
    }
    return EQ_OK;
}

static eq_status replace_unkept(rewriting *run, size_t end, bool last) {
    if (!run->keep) return replace(run, end, last);
    for (;;) {
        eq_match kept;
        size_t start = eq_trie_next(run->keep, run->text, run->at, end, last, &kept);
        bool found = kept.size && !kept.open;
        EQ_TRY(replace(run, start, last || found));
        if (!found) return EQ_OK;
        EQ_TRY(eq_buffer_append(run->output, run->text + start, kept.size, run->error));
        for (size_t byte = 0; run->origins && byte < kept.size; byte++) EQ_TRY(note_origin(run, start + byte, 1));
        run->at = start + kept.size;
    }
}

eq_status eq_replacements_apply(const eq_replacements *table, const eq_trie *keep, const eq_strings *texts,
                                eq_buffer *output, int64_t *offsets, eq_buffer *origins, eq_error *error) {
    int64_t base = texts->offsets[0];
    size_t size = (size_t)(texts->offsets[texts->count] - base);
    uint32_t findings[EQ_LOOKAHEAD_BLOCK];
    rewriting run = {table, keep, texts->data + base, size, true, 0, 0, 0, findings, output, origins, error};
    EQ_TRY(eq_buffer_reserve(output, size + size / 4, error));
    offsets[0] = (int64_t)output->size;
    for (size_t index = 1; index <= texts->count; index++) {
        EQ_TRY(replace_unkept(&run, (size_t)(texts->offsets[index] - base), true));
        offsets[index] = (int64_t)output->size;
    }
    return EQ_OK;
}

eq_status eq_replacements_feed(const eq_replacements *table, const eq_trie *keep, const uint8_t *text, size_t size,
                               bool last, eq_buffer *output, size_t *consumed, eq_error *error) {
    uint32_t findings[EQ_LOOKAHEAD_BLOCK];
    rewriting run = {table, keep, text, size, last, 0, 0, 0, findings, output, NULL, error};
    EQ_TRY(replace_unkept(&run, size, last));
    *consumed = run.at;
    return EQ_OK;
}
