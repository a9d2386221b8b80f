/* Replacing one of a shard's pairs, and taking that back. */
#include "merges/shard.h"

enum { LOOK_AHEAD = 16, LONGEST_SEARCH = 1 << 14 };

#define FLAGS (EQ_CELL_FIRST | EQ_CELL_CUT)

typedef struct {
    eq_merge_rule merge;
    const struct eq_page *pages; /* the result's, before */
    size_t overwritten;          /* bytes of that log, before */
} guess_record;

typedef struct {
    uint32_t left_at, right_at, right_cell;
} replacement;

typedef struct {
    eq_shard *shard;
    eq_merge_rule merge;
    bool guess;
    int64_t floor;
} replacing;

/* The replacements in one language that are not yet accounted for. */
typedef struct {
    uint32_t language;
    int64_t count;
    eq_group lost;
} tally;

static inline void cover(uint32_t *cells, uint32_t start, uint32_t end) {
    cells[start + 1] = cells[end - 1] = EQ_CELL_HOLE | (end - start);
}

/* Prefetches what a replacement reads: a few cells to either side, and their run. */
static inline void prefetch(const eq_shard *shard, uint32_t at) {
    const uintptr_t cell = (uintptr_t)(EQ_ITEMS(uint32_t, shard->cells) + at);
    __builtin_prefetch((const void *)(cell - 4 * sizeof(uint32_t)), 1);
    __builtin_prefetch((const void *)(cell + 6 * sizeof(uint32_t)), 1);
    __builtin_prefetch(EQ_ITEMS(uint32_t, shard->blocks) + at / EQ_CELLS_PER_BLOCK);
}

/* `right_cell` is the pair's second, which knows whether a boundary runs through it. */
static inline eq_status note(eq_part *part, uint32_t tag, uint32_t at, uint32_t right_cell, const eq_run *run) {
    return eq_neighbours_note(&part->neighbours, tag, at, right_cell & EQ_CELL_CUT, run->queue, run->weight);
}

/* The next symbol is the merge's result, but an earlier merge wrote it. Its group will be reported as if the pair had
 * come twice in a row, so this reports the correction. */
static eq_status report_earlier_result(const eq_part *part, eq_merge_rule m, uint32_t next, const eq_run *run) {
    eq_group one = {.queue = run->queue};
    one.weight[(next & EQ_CELL_CUT) != 0] = run->weight;
    EQ_TRY(eq_report_pair(&part->neighbours, &one, m.right, m.left, 1));
    return eq_report_pair(&part->neighbours, &one, m.right, m.result, -1);
}

static eq_status settle(const replacing *r, eq_part *part, const tally *done) {
    if (!done->count) return EQ_OK;
    __atomic_fetch_sub(&r->shard->tokens[done->language], done->count, __ATOMIC_RELAXED);
    part->replaced += done->count;
    return eq_report_pair(&part->neighbours, &done->lost, r->merge.left, r->merge.right, -1);
}

static eq_status replace_all(const replacing *r, eq_part *part) {
    eq_shard *shard = r->shard;
    const eq_merge_rule m = r->merge;
    uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells);
    const uint32_t *positions = EQ_ITEMS(uint32_t, shard->positions);
    const uint32_t right_mask = shard->blocking ? ~0u : ~EQ_CELL_CUT;
    uint32_t chained = UINT32_MAX;
    tally done = {.language = UINT32_MAX};
    for (size_t i = part->start; i < part->end && i < part->start + LOOK_AHEAD; i++) prefetch(shard, positions[i]);
    for (size_t i = part->start; i < part->end; i++) {
        if (i + LOOK_AHEAD < part->end) prefetch(shard, positions[i + LOOK_AHEAD]);
        const uint32_t at = positions[i], cell = cells[at];
        if ((cell & ~FLAGS) != m.left) continue;
        const uint32_t right_at = eq_cell_next(cells, at), right_cell = cells[right_at];
        if ((right_cell & right_mask) != m.right) continue;
        const uint32_t end = eq_cell_next(cells, right_at), next = cells[end];
        const eq_run *run = eq_shard_run(shard, at);

        if (!(cell & EQ_CELL_FIRST) && at != chained) {
            uint32_t before = eq_cell_previous(cells, at);
            EQ_TRY(note(part, eq_tag_before(eq_cell_symbol(cells[before])), before, cell, run));
        }
        if (!(next & EQ_CELL_FIRST)) {
            uint32_t neighbour = eq_cell_symbol(next);
            if (neighbour == m.result) {
                EQ_TRY(report_earlier_result(part, m, next, run));
            } else if (neighbour == m.left && (cells[eq_cell_next(cells, end)] & right_mask) == m.right) {
                /* The pair comes again at once, so the neighbour is about to be the result too. */
                neighbour = m.result;
                chained = end;
            }
            EQ_TRY(note(part, eq_tag_after(neighbour), at, next, run));
        }
        if (done.language != run->language) {
            EQ_TRY(settle(r, part, &done));
            done = (tally){.language = run->language, .lost.queue = run->queue};
        }
        done.lost.weight[(right_cell & EQ_CELL_CUT) != 0] += run->weight;
        done.count += run->count;

        if (r->guess) {
            replacement undo = {at, right_at, right_cell};
            EQ_TRY(eq_buffer_append(&shard->overwritten, &undo, sizeof undo, &part->error));
        }
        cells[at] = (cell & FLAGS) | m.result;
        cells[right_at] = EQ_CELL_HOLE;
        cover(cells, at, end);
    }
    return settle(r, part, &done);
}

static void replace_part(void *context, size_t number) {
    const replacing *r = context;
    eq_part *part = &r->shard->parts[number];
    part->replaced = 0;
    part->neighbours.merge = r->merge;
    const size_t symbols = eq_index_symbols(&r->shard->index);
    part->status = eq_neighbours_begin(&part->neighbours, symbols, 2 * (part->end - part->start));
    if (part->status == EQ_OK) part->status = replace_all(r, part);
    if (part->status == EQ_OK) part->status = eq_neighbours_end(&part->neighbours, r->floor, &part->pages);
}

/* The first place in `positions`, from `from` on, where a sequence starts between two of them, so that no cell is
 * written on one side and read on the other. Returns 0 if there is none nearby. */
static size_t next_gap(const eq_shard *shard, size_t from) {
    const uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells), *positions = EQ_ITEMS(uint32_t, shard->positions);
    const size_t last = (size_t)positions[from - 1] + LONGEST_SEARCH;
    for (size_t i = from; i < EQ_LENGTH(uint32_t, shard->positions) && positions[i - 1] < last; i++)
        for (size_t at = (size_t)positions[i - 1] + 1; at < positions[i] && at < last; at++)
            if (eq_cell_starts_sequence(cells[at])) return i;
    return 0;
}

/* Divides the positions into at most `most` parts, and returns how many. */
static size_t divide(eq_shard *shard, size_t most) {
    const size_t size = EQ_LENGTH(uint32_t, shard->positions);
    eq_part *part = shard->parts;
    part->start = 0;
    for (size_t i = 1; i < most; i++) {
        const size_t gap = next_gap(shard, size * i / most);
        if (gap <= part->start) continue;
        part->end = gap;
        (++part)->start = gap;
    }
    part->end = size;
    return (size_t)(part - shard->parts) + 1;
}

eq_status eq_shard_merge(eq_shard *shard, eq_merge_rule merge, bool guess, eq_buffer *report, int64_t *replaced,
                         eq_error *error) {
    eq_index *index = &shard->index;
    size_t symbols = eq_index_symbols(index);
    if (!shard->indexed || merge.left >= symbols || merge.right >= symbols || merge.result > symbols ||
        merge.result >= EQ_MAX_SYMBOLS || merge.result == merge.left || merge.result == merge.right)
        return eq_fail(error, EQ_INVALID, "A shard cannot merge %u and %u into %u.", merge.left, merge.right,
                       merge.result);
    EQ_TRY(eq_index_admit(index, merge.result + 1, error));
    EQ_TRY(eq_index_find(index, merge.left, merge.right, &shard->positions, error));
    if (guess) {
        guess_record record = {merge, eq_index_list(index, merge.result)->pages, shard->overwritten.size};
        EQ_TRY(eq_buffer_append(&shard->guesses, &record, sizeof record, error));
    } else {
        eq_index_release(index, merge.left, merge.right);
    }
    const size_t parts = divide(shard, guess ? 1 : eq_shard_parts_for(shard, EQ_LENGTH(uint32_t, shard->positions)));
    /* With several parts, none sees all occurrences of a new pair, so none may drop it as rare. */
    replacing r = {shard, merge, guess, parts == 1 ? shard->floor : 0};
    eq_status status = eq_shard_run_parts(shard, replace_part, &r, parts, report, error);
    *replaced = 0;
    for (size_t i = parts; i-- > 0;) {
        eq_index_take(index, merge.result, &shard->parts[i].pages);
        *replaced += shard->parts[i].replaced;
    }
    return status;
}

static void undo(eq_shard *shard, const guess_record *guess) {
    uint32_t *cells = EQ_ITEMS(uint32_t, shard->cells);
    while (shard->overwritten.size > guess->overwritten) {
        shard->overwritten.size -= sizeof(replacement);
        replacement r = EQ_ITEMS(replacement, shard->overwritten)[EQ_LENGTH(replacement, shard->overwritten)];
        uint32_t end = eq_cell_next(cells, r.left_at);
        if (r.right_at - r.left_at > 1) cover(cells, r.left_at, r.right_at);
        if (end - r.right_at > 1) cover(cells, r.right_at, end);
        cells[r.left_at] = (cells[r.left_at] & FLAGS) | guess->merge.left;
        cells[r.right_at] = r.right_cell;
        const eq_run *run = eq_shard_run(shard, r.left_at);
        shard->tokens[run->language] += run->count;
    }
    eq_index_revert(&shard->index, guess->merge.result, guess->pages);
}

void eq_shard_keep_guesses(eq_shard *shard, size_t keep) {
    const guess_record *guesses = EQ_ITEMS(guess_record, shard->guesses);
    size_t count = EQ_LENGTH(guess_record, shard->guesses);
    while (count > keep) undo(shard, &guesses[--count]);
    for (size_t i = 0; i < count; i++) eq_index_release(&shard->index, guesses[i].merge.left, guesses[i].merge.right);
    shard->guesses.size = shard->overwritten.size = 0;
}
