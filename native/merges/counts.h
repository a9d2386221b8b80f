/* The counts of pairs, summed over the shards, and priority queues of them: one for the sum over languages, or one for
 * each language. A queue is lazy: its entries may be out of date, and are checked when they reach the top.
 *
 * Most pairs are too rare ever to be merged, so each queue forgets those whose count is below its floor. A pair's count
 * can only fall once the pair exists. So a best score that reaches the floor is the true best, and a lower one calls
 * for a recount. */
#ifndef EQ_MERGES_COUNTS_H
#define EQ_MERGES_COUNTS_H

#include "merges/heap.h"
#include "merges/map.h"
#include "merges/wire.h"

typedef struct {
    /* Each pair with a positive score has an eq_ranked with that score or a higher one. Entries below `bar` are in
     * `waiting`, in no order, which keeps the heap small enough for the processor's cache. */
    eq_buffer heap, waiting;
    int64_t bar, floor;
} eq_queue;

typedef struct {
    eq_map pairs, new_pairs; /* counts inside morphemes and across boundaries */
    eq_queue *queues;
    size_t queue_count, trim_at; /* the number of pairs at which to trim */
    int32_t across;            /* what an occurrence across a boundary adds to a score: -1, 0 or 1 */
    bool queued;               /* false from a restart until the next trim */
} eq_counts;

/* What is left of one shard's report. */
typedef struct {
    const uint8_t *at, *end;
} eq_report_reader;

/* Drops all counts, ready for a recount. */
eq_status eq_counts_restart(eq_counts *counts, size_t queues, int32_t across, eq_error *error);
void eq_counts_free(eq_counts *counts);

/* Adds the next part of each report. Ids are below `symbols`; `fresh` is one that is new, or EQ_NO_SYMBOL. */
eq_status eq_counts_add(eq_counts *counts, eq_report_reader *reports, size_t count, size_t symbols, uint32_t fresh,
                       int64_t *replaced, eq_error *error);

/* Raises each floor as far as it can while `keep` pairs stay above it, and rebuilds the queues. */
eq_status eq_counts_trim(eq_counts *counts, size_t keep, eq_error *error);

/* Brings the best tracked pair to the top of the queue's heap. Its score is 0 if there is none. */
eq_status eq_counts_best(const eq_counts *counts, eq_queue *queue, eq_ranked *best, eq_error *error);

/* Records that the reports of a recount left out the pairs that weigh less than `floor`. */
void eq_counts_raise_floors_to(eq_counts *counts, int64_t floor);

/* Returns the lowest floor. No queue tracks a new pair that weighs less. */
int64_t eq_counts_lowest_floor(const eq_counts *counts);

#endif
