/* Groups the occurrences of one symbol by neighbour, and reports what each group changes in the counts of pairs. */
#ifndef EQ_MERGES_NEIGHBOURS_H
#define EQ_MERGES_NEIGHBOURS_H

#include "equitok/merges.h"
#include "merges/index.h"
#include "merges/wire.h"

typedef struct {
    uint32_t group, position;
} eq_occurrence;

/* Starts as all zeros, and serves one thread. */
typedef struct {
    eq_merge_rule merge; /* the symbol is its result; in a recount, left and right are EQ_NO_SYMBOL */
    eq_buffer *report;   /* or NULL */
    eq_error *error;
    eq_buffer group_of; /* uint32 by tag: 1 + its place in `groups`, or 0 */
    eq_group *groups;
    eq_occurrence *occurrences;
    size_t group_count, occurrence_count;
    uint32_t unlisted; /* takes the positions of pairs that are too rare */
    eq_buffer group_memory, occurrence_memory;
} eq_neighbours;

/* Indexing a symbol is `begin`, up to `occurrences` calls of `note` in order of position, and `end`. */
eq_status eq_neighbours_begin(eq_neighbours *neighbours, size_t symbols, size_t occurrences);

/* Adds the positions to `list`. A new pair that weighs less than `floor` is neither listed nor reported. */
eq_status eq_neighbours_end(eq_neighbours *neighbours, int64_t floor, eq_page_list *list);

void eq_neighbours_free(eq_neighbours *neighbours);

/* Reports that the pair gains the group's weights or, with -1, loses them. */
eq_status eq_report_pair(const eq_neighbours *neighbours, const eq_group *group, uint32_t left, uint32_t right,
                         int sign);

/* Reports the group's weights so far, and starts on those of another queue. */
eq_status eq_group_change_queue(const eq_neighbours *neighbours, eq_group *group, uint32_t queue);

/* `position` is that of the pair's left symbol, and `across` says that a boundary runs through the pair. */
static inline eq_status eq_neighbours_note(eq_neighbours *neighbours, uint32_t tag, uint32_t position, bool across,
                                           uint32_t queue, int64_t weight) {
    uint32_t *place = &EQ_ITEMS(uint32_t, neighbours->group_of)[tag];
    if (!*place) {
        neighbours->groups[neighbours->group_count++] = (eq_group){.tag = tag, .queue = queue};
        *place = (uint32_t)neighbours->group_count;
    }
    eq_group *group = &neighbours->groups[*place - 1];
    neighbours->occurrences[neighbours->occurrence_count++] = (eq_occurrence){*place - 1, position};
    if (group->queue != queue) EQ_TRY(eq_group_change_queue(neighbours, group, queue));
    group->size++;
    group->weight[across] += weight;
    return EQ_OK;
}

#endif
