/* Filling a shard, reading it back, and following batches. */
#include "merges/shard.h"

/* The most that a shard's weighted counts may add up to. It leaves room to sum them over shards. */
#define MAX_MASS (INT64_C(1) << 58)

static eq_status measure_tokens(eq_shard *shard, const eq_strings *tokens, eq_error *error) {
    memset(shard->of_byte, 0xFF, sizeof shard->of_byte);
    for (uint32_t id = 0; id < tokens->count; id++) {
        uint32_t size = (uint32_t)(tokens->offsets[id + 1] - tokens->offsets[id]);
        if (size == 1) shard->of_byte[tokens->data[tokens->offsets[id]]] = id;
        size += !size; /* text yields such a token only in place of a byte */
        EQ_TRY(eq_buffer_append(&shard->sizes, &size, sizeof size, error));
    }
    return EQ_OK;
}

eq_status eq_shard_new(const eq_strings *tokens, const int64_t *weights, size_t languages, eq_shard **shard,
                       eq_error *error) {
    if (!languages || languages > EQ_MAX_LANGUAGES || tokens->count >= EQ_MAX_SYMBOLS)
        return eq_fail(error, EQ_INVALID, "Merging takes 1 to %d languages and fewer than %d tokens.", EQ_MAX_LANGUAGES,
                       EQ_MAX_SYMBOLS);
    eq_shard *made = calloc(1, sizeof *made);
    if (!made) return eq_no_room(error, "a shard");
    made->languages = languages;
    made->weights = calloc(languages, sizeof *made->weights);
    made->tokens = calloc(languages, sizeof *made->tokens);
    eq_status status = made->weights && made->tokens ? EQ_OK : eq_no_room(error, "a shard");
    if (status == EQ_OK) status = measure_tokens(made, tokens, error);
    if (status == EQ_OK) status = eq_shard_set_threads(made, 1, error);
    if (status == EQ_OK) status = eq_index_admit(&made->index, tokens->count, error);
    if (status != EQ_OK) {
        eq_shard_free(made);
        return status;
    }
    memcpy(made->weights, weights, languages * sizeof *weights);
    *shard = made;
    return EQ_OK;
}

void eq_shard_free(eq_shard *shard) {
    if (!shard) return;
    eq_buffer *buffers[] = {&shard->cells,     &shard->runs, &shard->blocks,      &shard->sizes,
                            &shard->positions, &shard->guesses,   &shard->overwritten};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) eq_buffer_free(buffers[i]);
    eq_shard_free_parts(shard);
    eq_index_free(&shard->index);
    free(shard->weights);
    free(shard->tokens);
    free(shard);
}

size_t eq_shard_symbols(const eq_shard *shard) { return EQ_LENGTH(uint32_t, shard->cells); }

size_t eq_shard_memory(const eq_shard *shard) {
    return shard->cells.size + shard->runs.size + shard->blocks.size + eq_index_memory(&shard->index);
}

/* Gives the newest cells their count and language. */
static eq_status extend_run(eq_shard *shard, int64_t count, uint32_t language, eq_error *error) {
    size_t runs = EQ_LENGTH(eq_run, shard->runs);
    const eq_run *last = runs ? EQ_ITEMS(eq_run, shard->runs) + runs - 1 : NULL;
    if (!last || last->count != count || last->language != language) {
        eq_run fresh = {.language = language, .count = count};
        EQ_TRY(eq_buffer_append(&shard->runs, &fresh, sizeof fresh, error));
        runs++;
    }
    uint32_t place = (uint32_t)runs - 1, end = (uint32_t)eq_shard_symbols(shard);
    EQ_ITEMS(eq_run, shard->runs)[place].end = end;
    while (EQ_LENGTH(uint32_t, shard->blocks) * EQ_CELLS_PER_BLOCK < end)
        EQ_TRY(eq_buffer_append(&shard->blocks, &place, sizeof place, error));
    return EQ_OK;
}

/* One row of what `eq_shard_add` is given. */
typedef struct {
    const uint8_t *text, *cuts;
    const uint32_t *symbols;
    size_t size, length; /* in bytes, and in symbols */
} sequence;

/* Writes the row's symbols, each marked if a morpheme starts there. Returns false if one is not in the vocabulary. */
static bool fill_cells(const eq_shard *shard, sequence row, uint32_t *cells) {
    const size_t known = EQ_LENGTH(uint32_t, shard->sizes);
    for (size_t i = 0, byte = 0; i < row.length; i++) {
        const uint32_t symbol = row.symbols ? row.symbols[i] : shard->of_byte[row.text[i]];
        if (symbol >= known) return false;
        cells[i] = symbol | (uint32_t)(row.cuts && byte < row.size && row.cuts[byte]) * EQ_CELL_CUT;
        byte += row.symbols ? EQ_ITEMS(uint32_t, shard->sizes)[symbol] : 1;
    }
    return true;
}

static eq_status add_sequence(eq_shard *shard, sequence row, int64_t count, uint32_t language, eq_error *error) {
    const size_t length = row.length;
    if (length >= EQ_CELL_HOLE || eq_shard_symbols(shard) + length >= UINT32_MAX)
        return eq_fail(error, EQ_NO_MEMORY, "one shard holds at most 4 billion symbols");
    EQ_TRY(eq_buffer_reserve(&shard->cells, (length + 1) * sizeof(uint32_t), error));
    uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells) + eq_shard_symbols(shard);
    if (!fill_cells(shard, row, cells))
        return eq_fail(error, EQ_INVALID, "The vocabulary has no token for a part of the text.");

    int64_t tokens, mass, factor = shard->weights[language] ? shard->weights[language] : 1;
    if (__builtin_mul_overflow(count, (int64_t)length, &tokens) ||
        __builtin_mul_overflow(tokens, factor, &mass) || mass > MAX_MASS - shard->mass)
        return eq_fail(error, EQ_INVALID, "The word counts add up to more than 2**58 symbols. Scale them down.");
    shard->mass += mass;
    shard->tokens[language] += tokens;

    cells[0] |= EQ_CELL_FIRST;
    cells[length] = EQ_CELL_FIRST;
    shard->cells.size += length * sizeof *cells;
    return extend_run(shard, count, language, error);
}

eq_status eq_shard_add(eq_shard *shard, const eq_strings *texts, const uint32_t *symbols, const int64_t *offsets,
                       const int64_t *counts, const int64_t *rows, uint32_t language, const uint8_t *cuts,
                       eq_error *error) {
    if (shard->indexed || language >= shard->languages || shard->weights[language] < 0)
        return eq_fail(error, EQ_INVALID, "A shard takes sequences of its own languages, before any batch.");
    for (size_t i = 0; i < texts->count; i++) {
        size_t at = (size_t)rows[i], size = (size_t)(texts->offsets[at + 1] - texts->offsets[at]);
        sequence row = {
            .text = texts->data + texts->offsets[at],
            .cuts = cuts ? cuts + (texts->offsets[at] - texts->offsets[0]) : NULL,
            .symbols = symbols ? symbols + offsets[at] : NULL,
            .size = size,
            .length = symbols ? (size_t)(offsets[at + 1] - offsets[at]) : size,
        };
        if (row.length && counts[at] > 0) EQ_TRY(add_sequence(shard, row, counts[at], language, error));
    }
    return EQ_OK;
}

eq_status eq_shard_export(const eq_shard *shard, eq_buffer *symbols, eq_buffer *rows, eq_error *error) {
    const uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells);
    for (uint32_t at = 0, next; at < eq_shard_symbols(shard); at = next) {
        uint32_t symbol = eq_cell_symbol(cells[at]);
        EQ_TRY(eq_buffer_append(symbols, &symbol, sizeof symbol, error));
        next = eq_cell_next(cells, at);
        if (cells[next] & EQ_CELL_FIRST) {
            const eq_run *run = eq_shard_run(shard, at);
            int64_t row[] = {(int64_t)EQ_LENGTH(uint32_t, *symbols), run->language, run->count};
            EQ_TRY(eq_buffer_append(rows, row, sizeof row, error));
        }
    }
    return EQ_OK;
}

static eq_status end_part(eq_buffer *report, int64_t replaced, eq_error *error) {
    eq_change end = {EQ_PART_END, replaced};
    return eq_buffer_append(report, &end, sizeof end, error);
}

eq_status eq_shard_apply_merges(eq_shard *shard, const uint8_t *message, size_t size, eq_buffer *report,
                                eq_error *error) {
    eq_batch_header header;
    if (size < sizeof header || (size - sizeof header) % sizeof(eq_merge_rule))
        return eq_fail(error, EQ_INVALID, "A shard got a damaged batch of %zu bytes.", size);
    memcpy(&header, message, sizeof header);
    eq_shard_keep_guesses(shard, header.keep);
    report->size = 0;
    bool replay = header.flags & EQ_BATCH_REPLAY;
    eq_buffer *changes = replay ? NULL : report;
    if (header.flags & EQ_BATCH_RECOUNT) {
        EQ_TRY(eq_shard_recount(shard, header.flags, changes, error));
        EQ_TRY(end_part(report, 0, error));
    }
    for (size_t at = sizeof header; at < size; at += sizeof(eq_merge_rule)) {
        eq_merge_rule merge;
        int64_t replaced;
        memcpy(&merge, message + at, sizeof merge);
        EQ_TRY(eq_shard_merge(shard, merge, !replay && at > sizeof header, changes, &replaced, error));
        EQ_TRY(end_part(report, replaced, error));
    }
    return EQ_OK;
}
