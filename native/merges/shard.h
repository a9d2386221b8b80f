/* A shard's sequences, laid end to end in cells that never move.
 *
 * A symbol sits in the first of the cells that it covers. The others are holes, of which the first and the last hold
 * the number of cells covered, so both neighbours are one step away however long the sequence is. */
#ifndef EQ_MERGES_SHARD_H
#define EQ_MERGES_SHARD_H

#include "merges/index.h"
#include "merges/seeder.h"
#include "merges/wire.h"

#define EQ_CELL_HOLE (UINT32_C(1) << 31)
#define EQ_CELL_FIRST (UINT32_C(1) << 30) /* a sequence starts here; one more such cell closes the last sequence */
#define EQ_CELL_CUT (UINT32_C(1) << 29)   /* a morpheme starts here */

enum { EQ_CELLS_PER_BLOCK = 128 };

/* Neighbouring sequences with one count and language. It spares each cell a weight of its own. */
typedef struct {
    uint32_t end, language;
    int64_t count;
    int64_t weight; /* the count as it is reported, */
    uint32_t queue; /* and where */
} eq_stretch;

struct eq_shard {
    eq_buffer cells, stretches;
    eq_buffer blocks; /* uint32: the stretch that each block of cells starts in */
    size_t languages;
    int64_t *weights, *tokens; /* by language; `tokens` is how many stand in its text */
    int64_t mass;
    eq_seeder seeder;
    eq_index index;
    bool indexed, blocking;
    eq_buffer positions;
    eq_buffer guesses, overwritten; /* what it takes to undo merges */
};

static inline uint32_t eq_cell_symbol(uint32_t cell) { return cell & (EQ_MAX_SYMBOLS - 1); }
static inline uint32_t eq_cell_span(uint32_t cell) { return cell & EQ_CELL_HOLE ? cell & ~EQ_CELL_HOLE : 1; }
static inline uint32_t eq_cell_next(const uint32_t *cells, uint32_t at) { return at + eq_cell_span(cells[at + 1]); }
static inline uint32_t eq_cell_previous(const uint32_t *cells, uint32_t at) { return at - eq_cell_span(cells[at - 1]); }

static inline const eq_stretch *eq_shard_stretch(const eq_shard *shard, uint32_t at) {
    const eq_stretch *stretch =
        EQ_ITEMS(eq_stretch, shard->stretches) + EQ_ITEMS(uint32_t, shard->blocks)[at / EQ_CELLS_PER_BLOCK];
    while (stretch->end <= at) stretch++;
    return stretch;
}

/* Indexes every pair anew, under the flags of an order. Here and below, `report` may be NULL. */
eq_status eq_shard_recount(eq_shard *shard, uint32_t flags, eq_buffer *report, eq_error *error);

/* A guess stays undoable until the next `eq_shard_settle`, which must come before any merge that is no guess. */
eq_status eq_shard_merge(eq_shard *shard, eq_merge merge, bool guess, eq_buffer *report, int64_t *replaced,
                         eq_error *error);

/* Keeps the first `keep` guesses and undoes the others. */
void eq_shard_settle(eq_shard *shard, size_t keep);

#endif
