/* The summed counts of pairs, and a lazy queue of them for each chooser.
 *
 * Most pairs are too rare ever to be merged, so each queue drops those whose score, before any penalty, is
 * below its floor. That bound only falls once a pair exists. So a best score that reaches the floor is the true best,
 * and one that does not calls for a recount. */
#ifndef EQ_MERGES_COUNTS_H
#define EQ_MERGES_COUNTS_H

#include "merges/heap.h"
#include "merges/map.h"
#include "merges/wire.h"

typedef struct {
    /* For each pair that scores, an eq_ranked with at least its score. Those below `bar` wait in no order, so that
     * the heap stays in the processor's cache. */
    eq_buffer heap, waiting;
    int64_t bar, floor;
} eq_queue;

typedef struct {
    eq_map pairs, new_pairs; /* counts inside morphemes and across boundaries */
    eq_queue *queues;
    size_t queue_count, trim_at; /* the number of pairs at which to trim */
    int32_t across;            /* what an occurrence across a boundary adds to a score, in sixteenths */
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

/* Raises each floor as far as leaves `keep` pairs above it, and rebuilds the queues. */
eq_status eq_counts_trim(eq_counts *counts, size_t keep, eq_error *error);

/* Brings the best tracked pair to the top of the queue's heap. Its score is 0 if there is none. */
eq_status eq_counts_best(const eq_counts *counts, eq_queue *queue, eq_ranked *best, eq_error *error);

/* Records that the reports of a recount left out the pairs that weigh less than `floor`. */
void eq_counts_raise_floors_to(eq_counts *counts, int64_t floor);

/* No queue tracks a new pair that weighs less than this. */
int64_t eq_counts_lowest_floor(const eq_counts *counts);

#endif
