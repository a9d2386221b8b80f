/* A shard's sequences, laid end to end in cells that never move.
 *
 * A symbol sits in the first of the cells that it covers. The others are holes, of which the first and the last hold
 * the number of cells covered, so both neighbours are one step away however long the sequence is. */
#ifndef EQ_MERGES_SHARD_H
#define EQ_MERGES_SHARD_H

#include "base/team.h"
#include "merges/neighbours.h"

#define EQ_CELL_HOLE (UINT32_C(1) << 31)
#define EQ_CELL_FIRST (UINT32_C(1) << 30) /* a sequence starts here; one more such cell closes the last sequence */
#define EQ_CELL_CUT (UINT32_C(1) << 29)   /* a morpheme starts here */

enum { EQ_CELLS_PER_BLOCK = 256 };

/* Neighbouring sequences with one count and language. It spares each cell a weight of its own. */
typedef struct {
    uint32_t end, language;
    int64_t count;
    int64_t weight; /* the count as it is reported, */
    uint32_t queue; /* and where */
} eq_run;

/* What one thread works on. */
typedef struct {
    size_t start, end; /* its cells, symbols or positions */
    eq_neighbours neighbours;
    eq_page_list pages;
    eq_buffer report;
    int64_t replaced;
    eq_status status;
    eq_error error;
} eq_part;

struct eq_shard {
    eq_buffer cells, runs;
    eq_buffer blocks; /* uint32: the run that each block of cells starts in */
    size_t languages;
    int64_t *weights, *tokens; /* by language; `tokens` is how many stand in its text */
    int64_t mass;
    uint32_t of_byte[256]; /* the symbol that spells each byte, or UINT32_MAX */
    eq_buffer sizes;       /* uint32 by initial symbol: how many bytes of text it stands for */
    eq_index index;
    bool indexed, blocking;
    int64_t floor; /* a pair that weighs less need not be listed: it is not merged before the next recount */
    eq_buffer positions;
    eq_buffer guesses, overwritten; /* what it takes to undo merges */
    size_t threads;
    eq_part *parts; /* one for each thread */
    eq_team *team;  /* made when it is first needed */
};

static inline uint32_t eq_cell_symbol(uint32_t cell) { return cell & (EQ_MAX_SYMBOLS - 1); }
static inline bool eq_cell_starts_sequence(uint32_t cell) { return cell >> 30 == EQ_CELL_FIRST >> 30; }
static inline uint32_t eq_cell_span(uint32_t cell) { return cell & EQ_CELL_HOLE ? cell & ~EQ_CELL_HOLE : 1; }
static inline uint32_t eq_cell_next(const uint32_t *cells, uint32_t at) { return at + eq_cell_span(cells[at + 1]); }
static inline uint32_t eq_cell_previous(const uint32_t *cells, uint32_t at) { return at - eq_cell_span(cells[at - 1]); }

static inline const eq_run *eq_shard_run(const eq_shard *shard, uint32_t at) {
    const eq_run *run =
        EQ_ITEMS(eq_run, shard->runs) + EQ_ITEMS(uint32_t, shard->blocks)[at / EQ_CELLS_PER_BLOCK];
    while (run->end <= at) run++;
    return run;
}

/* Returns the number of threads that a job on this many positions is worth. */
size_t eq_shard_parts_for(const eq_shard *shard, size_t positions);

/* Runs a job on the first `count` parts, and joins their reports. Here and below, `report` may be NULL. */
eq_status eq_shard_run_parts(eq_shard *shard, eq_job job, void *context, size_t count, eq_buffer *report,
                             eq_error *error);
void eq_shard_free_parts(eq_shard *shard);

/* Indexes every pair anew, under the flags of a batch. */
eq_status eq_shard_recount(eq_shard *shard, uint32_t flags, eq_buffer *report, eq_error *error);

/* A guess stays undoable until the next `eq_shard_keep_guesses`, which must come before any merge that is no guess. */
eq_status eq_shard_merge(eq_shard *shard, eq_merge_rule merge, bool guess, eq_buffer *report, int64_t *replaced,
                         eq_error *error);

/* Keeps the first `keep` guesses and undoes the others. */
void eq_shard_keep_guesses(eq_shard *shard, size_t keep);

#endif
