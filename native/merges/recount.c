/* Counting and indexing all of a shard's pairs. */
#include "merges/shard.h"

/* A table of all pairs of symbols may have one entry for this many cells. */
enum { LOOK_AHEAD = 24, CELLS_PER_ENTRY = 16 };

static eq_merge_rule recounting(uint32_t symbol) { return (eq_merge_rule){EQ_NO_SYMBOL, EQ_NO_SYMBOL, symbol}; }

/* Gives each part about the same number of cells, in whole sequences. */
static void divide_cells(eq_shard *shard, size_t parts) {
    for (size_t i = 0, end = 0; i < parts; i++) {
        shard->parts[i].start = end;
        end = eq_shard_symbols(shard) * (i + 1) / parts;
        while (!eq_cell_starts_sequence(EQ_ITEMS(uint32_t, shard->cells)[end])) end++;
        shard->parts[i].end = end;
    }
}

/* With few symbols, as at the start, each part of the cells is read twice, with a table of all pairs. */

typedef struct {
    eq_shard *shard;
    size_t symbols, parts;
    eq_page_list *lists; /* by part and symbol */
} tabulation;

static eq_status weigh_pairs(const eq_shard *shard, eq_part *part, eq_group *table, size_t symbols) {
    const uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells);
    for (uint32_t at = (uint32_t)part->start, previous = at; at < part->end;) {
        const eq_run run = *eq_shard_run(shard, at);
        for (const uint32_t end = run.end < part->end ? run.end : (uint32_t)part->end; at < end; at++) {
            const uint32_t cell = cells[at];
            if (cell & EQ_CELL_HOLE) continue;
            const uint32_t left = eq_cell_symbol(cells[previous]), is_pair = !(cell & EQ_CELL_FIRST);
            eq_group *group = &table[left * symbols + eq_cell_symbol(cell)];
            if (group->queue != run.queue) {
                EQ_TRY(eq_report_pair(&part->neighbours, group, left, eq_cell_symbol(cell), 1));
                *group = (eq_group){.size = group->size, .queue = run.queue};
            }
            group->size += is_pair;
            group->weight[(cell & EQ_CELL_CUT) != 0] += run.weight * is_pair;
            previous = at;
        }
    }
    return EQ_OK;
}

static void list_pairs(const eq_shard *shard, const eq_part *part, eq_group *table, size_t symbols) {
    const uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells);
    uint32_t nowhere;
    eq_group unlisted;
    for (uint32_t at = (uint32_t)part->start, previous = at; at < part->end; at++) {
        const uint32_t cell = cells[at];
        if (cell & EQ_CELL_HOLE) continue;
        const size_t pair = eq_cell_symbol(cells[previous]) * symbols + eq_cell_symbol(cell);
        eq_group *const choices[] = {&table[pair], &unlisted};
        unlisted.cursor = &nowhere;
        *choices[(cell & EQ_CELL_FIRST) != 0]->cursor++ = previous; /* a branch would be mispredicted in each word */
        previous = at;
    }
}

static eq_status tabulate(const tabulation *t, eq_part *part, eq_group *table, eq_page_list *lists) {
    EQ_TRY(weigh_pairs(t->shard, part, table, t->symbols));
    for (uint32_t left = 0; left < t->symbols; left++) {
        eq_group *row = table + left * t->symbols;
        for (uint32_t right = 0; right < t->symbols; right++) {
            if (!row[right].size) continue;
            row[right].tag = eq_tag_after(right);
            EQ_TRY(eq_report_pair(&part->neighbours, &row[right], left, right, 1));
        }
        EQ_TRY(eq_page_list_add(&lists[left], row, t->symbols, &part->error));
    }
    list_pairs(t->shard, part, table, t->symbols);
    return EQ_OK;
}

static void tabulate_part(void *context, size_t number) {
    const tabulation *t = context;
    eq_part *part = &t->shard->parts[number];
    eq_group *table = calloc(t->symbols * t->symbols, sizeof *table);
    part->status = table ? tabulate(t, part, table, t->lists + number * t->symbols)
                         : eq_no_room(&part->error, "a table of pairs");
    free(table);
}

static eq_status index_by_table(eq_shard *shard, size_t parts, eq_buffer *report, eq_error *error) {
    const size_t symbols = eq_index_symbols(&shard->index);
    tabulation t = {shard, symbols, parts, calloc(parts * symbols, sizeof *t.lists)};
    if (!t.lists) return eq_no_room(error, "the positions of pairs");
    divide_cells(shard, parts);
    eq_status status = eq_shard_run_parts(shard, tabulate_part, &t, parts, report, error);
    for (size_t i = parts * symbols; i-- > 0;) eq_index_take(&shard->index, (uint32_t)(i % symbols), &t.lists[i]);
    free(t.lists);
    return status;
}

/* With many symbols, the positions are sorted by symbol, and each symbol's by the one that follows. */

typedef struct {
    uint32_t *positions;
    size_t count;
} occurrences;

typedef struct {
    eq_shard *shard;
    size_t symbols, parts;
    occurrences *by_symbol;
    uint32_t *places; /* by part and symbol: first how often it begins a pair, and then where to write the next one */
    bool list;
} sorting;

/* Counts the positions in one part at which each symbol begins a pair. With `list`, it also writes them down. */
static void sort_part(void *context, size_t number) {
    const sorting s = *(const sorting *)context;
    const eq_part *part = &s.shard->parts[number];
    const uint32_t *cells = EQ_ITEMS(uint32_t, s.shard->cells);
    uint32_t *places = s.places + number * s.symbols, nowhere;
    for (uint32_t at = (uint32_t)part->start, end = (uint32_t)part->end, next; at < end; at = next) {
        const uint32_t symbol = eq_cell_symbol(cells[at]);
        next = eq_cell_next(cells, at);
        const bool is_last = cells[next] & EQ_CELL_FIRST;
        if (s.list) {
            uint32_t *const choices[] = {s.by_symbol[symbol].positions + places[symbol], &nowhere};
            *choices[is_last] = at; /* a branch would be mispredicted in each word */
        }
        places[symbol] += !is_last;
    }
}

/* Fills `by_symbol`, and returns the number of positions in `total`. */
static eq_status sort_by_symbol(sorting *s, size_t *total, eq_error *error) {
    divide_cells(s->shard, s->parts);
    EQ_TRY(eq_shard_run_parts(s->shard, sort_part, s, s->parts, NULL, error));
    for (size_t symbol = 0; symbol < s->symbols; symbol++) {
        occurrences *of = &s->by_symbol[symbol];
        for (uint32_t *place = s->places + symbol, part = 0; part < s->parts; part++) {
            const uint32_t own = place[part * s->symbols];
            place[part * s->symbols] = (uint32_t)of->count;
            of->count += own;
        }
        *total += of->count;
        of->positions = malloc((of->count + 1) * sizeof(uint32_t));
        if (!of->positions) return eq_no_room(error, "the positions of pairs");
    }
    s->list = true;
    return eq_shard_run_parts(s->shard, sort_part, s, s->parts, NULL, error);
}

static eq_status index_symbol(eq_shard *shard, eq_neighbours *neighbours, uint32_t symbol, const occurrences *of) {
    const uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells);
    neighbours->merge = recounting(symbol);
    EQ_TRY(eq_neighbours_begin(neighbours, eq_index_symbols(&shard->index), of->count));
    for (size_t i = 0; i < of->count; i++) {
        if (i + LOOK_AHEAD < of->count) __builtin_prefetch(cells + of->positions[i + LOOK_AHEAD]);
        const uint32_t at = of->positions[i], next = cells[eq_cell_next(cells, at)];
        const eq_run *run = eq_shard_run(shard, at);
        EQ_TRY(eq_neighbours_note(neighbours, eq_tag_after(eq_cell_symbol(next)), at, next & EQ_CELL_CUT, run->queue,
                                  run->weight));
    }
    return eq_neighbours_end(neighbours, shard->floor, eq_index_list(&shard->index, symbol));
}

static void index_symbols(void *context, size_t number) {
    const sorting *s = context;
    eq_part *part = &s->shard->parts[number];
    for (size_t symbol = part->start; symbol < part->end && part->status == EQ_OK; symbol++) {
        occurrences *of = &s->by_symbol[symbol];
        if (of->count) part->status = index_symbol(s->shard, &part->neighbours, (uint32_t)symbol, of);
        free(of->positions);
        of->positions = NULL;
    }
}

static eq_status sort_and_index(sorting *s, eq_buffer *report, eq_error *error) {
    size_t total = 0;
    EQ_TRY(sort_by_symbol(s, &total, error));
    for (size_t i = 0, symbol = 0, taken = 0; i < s->parts; i++) {
        s->shard->parts[i].start = symbol;
        while (symbol < s->symbols && taken < total * (i + 1) / s->parts) taken += s->by_symbol[symbol++].count;
        s->shard->parts[i].end = symbol;
    }
    return eq_shard_run_parts(s->shard, index_symbols, s, s->parts, report, error);
}

static eq_status index_by_sorting(eq_shard *shard, size_t parts, eq_buffer *report, eq_error *error) {
    const size_t symbols = eq_index_symbols(&shard->index);
    sorting s = {.shard = shard, .symbols = symbols, .parts = parts};
    s.by_symbol = calloc(symbols, sizeof *s.by_symbol);
    s.places = calloc(parts * symbols, sizeof *s.places);
    eq_status status =
        s.by_symbol && s.places ? sort_and_index(&s, report, error) : eq_no_room(error, "the positions of pairs");
    for (size_t symbol = 0; s.by_symbol && symbol < symbols; symbol++) free(s.by_symbol[symbol].positions);
    free(s.by_symbol);
    free(s.places);
    return status;
}

eq_status eq_shard_recount(eq_shard *shard, uint32_t flags, eq_buffer *report, eq_error *error) {
    eq_index_clear(&shard->index);
    shard->indexed = true;
    shard->blocking = flags & EQ_BATCH_BLOCKING;
    bool apart = flags & EQ_BATCH_PER_LANGUAGE;
    for (size_t i = 0; i < EQ_LENGTH(eq_run, shard->runs); i++) {
        eq_run *run = EQ_ITEMS(eq_run, shard->runs) + i;
        int64_t factor = apart ? 0 : shard->weights[run->language];
        run->queue = apart ? run->language : (uint32_t)eq_own_queue(factor ? -1 : (int)run->language);
        run->weight = factor ? run->count * factor : run->count;
    }
    const size_t symbols = eq_index_symbols(&shard->index), size = eq_shard_symbols(shard);
    if (!size) return EQ_OK;
    const size_t tables = size / CELLS_PER_ENTRY / symbols / symbols, parts = eq_shard_parts_for(shard, size);
    return tables ? index_by_table(shard, tables < parts ? tables : parts, report, error)
                  : index_by_sorting(shard, parts, report, error);
}
