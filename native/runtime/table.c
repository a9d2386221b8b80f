/* Leftmost-longest replacement. Rewriting and restoring are this one machine with two tables. */
#include "runtime/table.h"

eq_status eq_table_build(const eq_strings *sources, const eq_strings *targets, eq_buffer *image, eq_error *error) {
    if (sources->count != targets->count) return eq_fail(error, EQ_INVALID, "Each source needs one target.");
    EQ_TRY(eq_trie_build(sources, image, error));
    return eq_pool_build(targets, image, error);
}

void eq_table_read(eq_table *table, eq_cursor *cursor) {
    eq_trie_read(&table->sources, cursor);
    eq_pool_read(&table->targets, cursor);
    cursor->failed |= table->sources.keys != table->targets.count;
}

eq_status eq_table_open(eq_table *table, const uint8_t *image, size_t size, eq_error *error) {
    eq_cursor cursor = eq_cursor_at(image, size);
    eq_table_read(table, &cursor);
    return cursor.failed ? eq_fail(error, EQ_INVALID, "The rewriter's table is damaged.") : EQ_OK;
}

typedef struct {
    const eq_table *table;
    const eq_trie *keep;
    const uint8_t *text;
    size_t at;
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

static eq_status replace(rewriting *run, size_t end, bool last) {
    const eq_table table = *run->table; /* a copy, which writes to the output cannot alias */
    const uint8_t *text = run->text;
    eq_buffer *output = run->output;
    size_t at = run->at;
    while (at < end) {
        eq_match match = eq_trie_longest(&table.sources, text + at, end - at);
        if (match.open && !last) break;
        size_t size = match.size ? table.targets.offsets[match.value + 1] - table.targets.offsets[match.value] : 1;
        EQ_TRY(eq_buffer_reserve(output, size + EQ_SLACK, run->error));
        if (match.size)
            eq_pool_copy(&table.targets, (uint32_t)match.value, output->data + output->size);
        else
            output->data[output->size] = text[at];
        output->size += size;
        if (run->origins) EQ_TRY(note_origin(run, at, size));
        at += match.size ? match.size : 1;
    }
    run->at = at;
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

eq_status eq_table_apply(const eq_table *table, const eq_trie *keep, const eq_strings *texts, eq_buffer *output,
                         int64_t *offsets, eq_buffer *origins, eq_error *error) {
    int64_t base = texts->offsets[0];
    rewriting run = {table, keep, texts->data + base, 0, output, origins, error};
    EQ_TRY(eq_buffer_reserve(output, (size_t)(texts->offsets[texts->count] - base), error));
    offsets[0] = (int64_t)output->size;
    for (size_t index = 1; index <= texts->count; index++) {
        EQ_TRY(replace_unkept(&run, (size_t)(texts->offsets[index] - base), true));
        offsets[index] = (int64_t)output->size;
    }
    return EQ_OK;
}

eq_status eq_table_feed(const eq_table *table, const eq_trie *keep, const uint8_t *text, size_t size, bool last,
                        eq_buffer *output, size_t *consumed, eq_error *error) {
    rewriting run = {table, keep, text, 0, output, NULL, error};
    EQ_TRY(replace_unkept(&run, size, last));
    *consumed = run.at;
    return EQ_OK;
}
