/* Filling a shard, reading it back, and following orders. */
#include "merges/shard.h"

/* Leaves room to sum over shards and to apply a penalty. */
#define MAX_MASS (INT64_C(1) << 58)

eq_status eq_shard_new(const eq_strings *tokens, const eq_merge *merges, size_t merge_count, const int64_t *weights,
                       size_t languages, eq_shard **shard, eq_error *error) {
    if (!languages || languages > EQ_MAX_LANGUAGES || tokens->count >= EQ_MAX_SYMBOLS)
        return eq_fail(error, EQ_INVALID, "Merging takes 1 to %d languages and fewer than %d tokens.", EQ_MAX_LANGUAGES,
                       EQ_MAX_SYMBOLS);
    eq_shard *made = calloc(1, sizeof *made);
    if (!made) return eq_no_room(error, "a shard");
    made->languages = languages;
    made->weights = calloc(languages, sizeof *made->weights);
    made->tokens = calloc(languages, sizeof *made->tokens);
    eq_status status = made->weights && made->tokens ? EQ_OK : eq_no_room(error, "a shard");
    if (status == EQ_OK) status = eq_seeder_start(&made->seeder, tokens, merges, merge_count, error);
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
    eq_buffer *buffers[] = {&shard->cells,     &shard->stretches, &shard->blocks,
                            &shard->positions, &shard->guesses,   &shard->overwritten};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) eq_buffer_free(buffers[i]);
    eq_seeder_free(&shard->seeder);
    eq_index_free(&shard->index);
    free(shard->weights);
    free(shard->tokens);
    free(shard);
}

size_t eq_shard_symbols(const eq_shard *shard) { return EQ_LENGTH(uint32_t, shard->cells); }

size_t eq_shard_memory(const eq_shard *shard) {
    return shard->cells.size + shard->stretches.size + shard->blocks.size + eq_index_memory(&shard->index);
}

/* Gives the newest cells their count and language. */
static eq_status extend_stretch(eq_shard *shard, int64_t count, uint32_t language, eq_error *error) {
    size_t stretches = EQ_LENGTH(eq_stretch, shard->stretches);
    const eq_stretch *last = stretches ? EQ_ITEMS(eq_stretch, shard->stretches) + stretches - 1 : NULL;
    if (!last || last->count != count || last->language != language) {
        eq_stretch fresh = {.language = language, .count = count};
        EQ_TRY(eq_buffer_append(&shard->stretches, &fresh, sizeof fresh, error));
        stretches++;
    }
    uint32_t place = (uint32_t)stretches - 1, end = (uint32_t)eq_shard_symbols(shard);
    EQ_ITEMS(eq_stretch, shard->stretches)[place].end = end;
    while (EQ_LENGTH(uint32_t, shard->blocks) * EQ_CELLS_PER_BLOCK < end)
        EQ_TRY(eq_buffer_append(&shard->blocks, &place, sizeof place, error));
    return EQ_OK;
}

static eq_status add_sequence(eq_shard *shard, const uint8_t *text, size_t size, int64_t count, uint32_t language,
                              const uint8_t *cuts, eq_error *error) {
    if (size >= EQ_CELL_HOLE || eq_shard_symbols(shard) + size >= UINT32_MAX)
        return eq_fail(error, EQ_NO_MEMORY, "one shard holds at most 4 billion symbols");
    EQ_TRY(eq_buffer_reserve(&shard->cells, (size + 1) * sizeof(uint32_t), error));
    uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells) + eq_shard_symbols(shard);
    size_t length;
    EQ_TRY(eq_seeder_encode(&shard->seeder, text, size, cells, &length, error));

    int64_t tokens, mass;
    if (__builtin_mul_overflow(count, (int64_t)length, &tokens) ||
        __builtin_mul_overflow(tokens, shard->weights[language], &mass) || mass > MAX_MASS - shard->mass)
        return eq_fail(error, EQ_INVALID, "The word counts add up to more than 2**58 symbols. Scale them down.");
    shard->mass += mass;
    shard->tokens[language] += tokens;

    for (size_t i = 0, byte = 0; cuts && i < length; i++) {
        size_t next = byte + shard->seeder.lengths[cells[i]];
        if (cuts[byte]) cells[i] |= EQ_CELL_CUT;
        byte = next;
    }
    cells[0] |= EQ_CELL_FIRST;
    cells[length] = EQ_CELL_FIRST;
    shard->cells.size += length * sizeof *cells;
    return extend_stretch(shard, count, language, error);
}

eq_status eq_shard_add(eq_shard *shard, const eq_strings *sequences, const int64_t *counts, const int64_t *rows,
                       uint32_t language, const uint8_t *cuts, eq_error *error) {
    if (shard->indexed || language >= shard->languages || shard->weights[language] < 1)
        return eq_fail(error, EQ_INVALID, "A shard takes sequences of its own languages, before any order.");
    for (size_t i = 0; i < sequences->count; i++) {
        int64_t row = rows[i], start = sequences->offsets[row];
        size_t size = (size_t)(sequences->offsets[row + 1] - start);
        if (!size || counts[row] < 1) continue;
        const uint8_t *own_cuts = cuts ? cuts + (start - sequences->offsets[0]) : NULL;
        EQ_TRY(add_sequence(shard, sequences->data + start, size, counts[row], language, own_cuts, error));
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
            const eq_stretch *stretch = eq_shard_stretch(shard, at);
            int64_t row[] = {(int64_t)EQ_LENGTH(uint32_t, *symbols), stretch->language, stretch->count};
            EQ_TRY(eq_buffer_append(rows, row, sizeof row, error));
        }
    }
    return EQ_OK;
}

static eq_status end_part(eq_buffer *report, int64_t replaced, eq_error *error) {
    eq_change end = {EQ_PART_END, replaced};
    return eq_buffer_append(report, &end, sizeof end, error);
}

eq_status eq_shard_obey(eq_shard *shard, const uint8_t *order, size_t size, eq_buffer *report, eq_error *error) {
    eq_order header;
    if (size < sizeof header || (size - sizeof header) % sizeof(eq_merge))
        return eq_fail(error, EQ_INVALID, "A shard got a damaged order of %zu bytes.", size);
    memcpy(&header, order, sizeof header);
    eq_shard_settle(shard, header.keep);
    report->size = 0;
    bool replay = header.flags & EQ_ORDER_REPLAY;
    eq_buffer *changes = replay ? NULL : report;
    if (header.flags & EQ_ORDER_RECOUNT) {
        EQ_TRY(eq_shard_recount(shard, header.flags, changes, error));
        EQ_TRY(end_part(report, 0, error));
    }
    for (size_t at = sizeof header; at < size; at += sizeof(eq_merge)) {
        eq_merge merge;
        int64_t replaced;
        memcpy(&merge, order + at, sizeof merge);
        EQ_TRY(eq_shard_merge(shard, merge, !replay && at > sizeof header, changes, &replaced, error));
        EQ_TRY(end_part(report, replaced, error));
    }
    return EQ_OK;
}
