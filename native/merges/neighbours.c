#include "merges/neighbours.h"

eq_status eq_neighbours_begin(eq_neighbours *neighbours, size_t symbols, size_t occurrences) {
    for (size_t i = 0; i < neighbours->group_count; i++)
        EQ_ITEMS(uint32_t, neighbours->group_of)[neighbours->groups[i].tag] = 0;
    neighbours->group_count = neighbours->occurrence_count = 0;
    if (neighbours->occurrence_memory.capacity > 8 * occurrences * sizeof(eq_occurrence) + (8 << 20))
        eq_buffer_free(&neighbours->occurrence_memory);
    size_t tags = 2 * symbols, groups = occurrences < tags ? occurrences : tags;
    EQ_TRY(eq_array_extend(&neighbours->group_of, tags * sizeof(uint32_t), neighbours->error));
    EQ_TRY(eq_buffer_reserve(&neighbours->group_memory, groups * sizeof(eq_group), neighbours->error));
    EQ_TRY(eq_buffer_reserve(&neighbours->occurrence_memory, occurrences * sizeof(eq_occurrence), neighbours->error));
    neighbours->groups = EQ_ITEMS(eq_group, neighbours->group_memory);
    neighbours->occurrences = EQ_ITEMS(eq_occurrence, neighbours->occurrence_memory);
    return EQ_OK;
}

void eq_neighbours_free(eq_neighbours *neighbours) {
    eq_buffer_free(&neighbours->group_of);
    eq_buffer_free(&neighbours->group_memory);
    eq_buffer_free(&neighbours->occurrence_memory);
}

/* Returns the end of what it wrote, which is at most two changes. */
static inline eq_change *write_changes(eq_change *changes, const eq_group *group, uint32_t left, uint32_t right,
                                       int sign) {
    const uint64_t key = eq_count_key(group->queue, left, right);
    for (int across = 0; across < 2; across++) {
        *changes = (eq_change){key | (across ? EQ_ACROSS : 0), sign * group->weight[across]};
        changes += changes->amount != 0;
    }
    return changes;
}

static eq_change *end_of(const eq_buffer *report) { return (eq_change *)(void *)(report->data + report->size); }

static void end_at(eq_buffer *report, const eq_change *end) {
    report->size = (size_t)((const uint8_t *)end - report->data);
}

eq_status eq_report_pair(const eq_neighbours *neighbours, const eq_group *group, uint32_t left, uint32_t right,
                         int sign) {
    if (!neighbours->report) return EQ_OK;
    EQ_TRY(eq_buffer_reserve(neighbours->report, 2 * sizeof(eq_change), neighbours->error));
    end_at(neighbours->report, write_changes(end_of(neighbours->report), group, left, right, sign));
    return EQ_OK;
}

/* Each neighbour loses its pair with the merge's left or right symbol. It gains a pair with the result, unless its
 * group was emptied for being too rare. */
static eq_status report_groups(const eq_neighbours *neighbours, const eq_group *groups, size_t count) {
    if (!neighbours->report) return EQ_OK;
    EQ_TRY(eq_buffer_reserve(neighbours->report, 4 * count * sizeof(eq_change), neighbours->error));
    const eq_merge_rule m = neighbours->merge;
    eq_change *changes = end_of(neighbours->report);
    for (const eq_group *group = groups; group < groups + count; group++) {
        uint32_t neighbour = group->tag / 2;
        const bool after = group->tag & 1;
        changes = write_changes(changes, group, after ? m.result : neighbour, after ? neighbour : m.result,
                                group->size != 0);
        if (m.left == EQ_NO_SYMBOL) continue;
        if (group->tag == eq_tag_after(m.result)) neighbour = m.left; /* the pair twice in a row: see replace.c */
        changes = write_changes(changes, group, after ? m.right : neighbour, after ? neighbour : m.left, -1);
    }
    end_at(neighbours->report, changes);
    return EQ_OK;
}

eq_status eq_group_change_queue(const eq_neighbours *neighbours, eq_group *group, uint32_t queue) {
    EQ_TRY(report_groups(neighbours, group, 1));
    group->reported = true;
    group->queue = queue;
    group->weight[0] = group->weight[1] = 0;
    return EQ_OK;
}

eq_status eq_neighbours_end(eq_neighbours *neighbours, int64_t floor, eq_page_list *list) {
    eq_group *groups = neighbours->groups;
    const size_t count = neighbours->group_count;
    for (size_t i = 0; i < count; i++) {
        groups[i].size *= groups[i].reported | (groups[i].weight[0] + groups[i].weight[1] >= floor);
        groups[i].cursor = &neighbours->unlisted;
    }
    EQ_TRY(report_groups(neighbours, groups, count));
    EQ_TRY(eq_page_list_add(list, groups, count, neighbours->error));
    for (size_t i = 0; i < neighbours->occurrence_count; i++) {
        eq_group *group = &groups[neighbours->occurrences[i].group];
        *group->cursor = neighbours->occurrences[i].position;
        group->cursor += group->size != 0;
    }
    return EQ_OK;
}
