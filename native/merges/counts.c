#include "merges/counts.h"

enum { LOOK_AHEAD = 24 };

/* The sum is unsigned, so that a damaged report gives a wrong number and not undefined behaviour. */
static int64_t score_of(const eq_counts *counts, const eq_map_entry *pair) {
    return (int64_t)(pair->value[0] + pair->value[1] * (uint64_t)(int64_t)counts->across);
}

static eq_status put(eq_queue *queue, eq_ranked item, eq_error *error) {
    if (item.score <= 0) return EQ_OK;
    return item.score >= queue->bar ? eq_heap_push(&queue->heap, item, error)
                                    : eq_buffer_append(&queue->waiting, &item, sizeof item, error);
}

static eq_status enqueue(eq_counts *counts, const eq_map_entry *pair, eq_error *error) {
    return put(&counts->queues[eq_count_key_queue(pair->key)], (eq_ranked){score_of(counts, pair), pair->key}, error);
}

static void prefetch_pair(const eq_counts *counts, uint64_t key) {
    const eq_map_entry *home = &counts->pairs.entries[eq_map_home(&counts->pairs, key)];
    __builtin_prefetch(home);
    __builtin_prefetch(home + 1);
}

static bool is_new(uint64_t key, uint32_t fresh) {
    return eq_count_key_left(key) == fresh || eq_count_key_right(key) == fresh;
}

static bool worth_tracking(const eq_counts *counts, const eq_map_entry *pair) {
    if (pair->key == EQ_VACANT) return false;
    uint64_t bound = pair->value[0] + (counts->across > 0 ? pair->value[1] : 0);
    return (int64_t)bound >= counts->queues[eq_count_key_queue(pair->key)].floor;
}

void eq_counts_free(eq_counts *counts) {
    for (size_t i = 0; i < counts->queue_count; i++) {
        eq_buffer_free(&counts->queues[i].heap);
        eq_buffer_free(&counts->queues[i].waiting);
    }
    free(counts->queues);
    eq_map_free(&counts->pairs);
    eq_map_free(&counts->new_pairs);
    *counts = (eq_counts){0};
}

eq_status eq_counts_restart(eq_counts *counts, size_t queues, int32_t across, eq_error *error) {
    eq_counts_free(counts);
    counts->queues = calloc(queues, sizeof *counts->queues);
    if (!counts->queues) return eq_no_room(error, "the queues of pairs");
    counts->queue_count = queues;
    counts->across = across;
    return eq_map_reset(&counts->pairs, 0, error);
}

static eq_status add_change(eq_counts *counts, eq_change change, uint32_t fresh, eq_error *error) {
    uint64_t key = change.key & ~EQ_ACROSS;
    bool across = change.key & EQ_ACROSS;
    eq_map_entry *pair;
    if (is_new(key, fresh)) {
        EQ_TRY(eq_map_enter(&counts->new_pairs, key, &pair, error));
        pair->value[across] += (uint64_t)change.amount;
        return EQ_OK;
    }
    pair = eq_map_probe(&counts->pairs, key);
    if (pair->key == EQ_VACANT) {
        if (counts->queues[eq_count_key_queue(key)].floor) return EQ_OK;
        EQ_TRY(eq_map_enter(&counts->pairs, key, &pair, error));
    }
    pair->value[across] += (uint64_t)change.amount;
    bool rises = (change.amount > 0) != (across && counts->across < 0);
    return rises && counts->queued ? enqueue(counts, pair, error) : EQ_OK;
}

static eq_change change_at(const uint8_t *bytes) {
    eq_change change;
    memcpy(&change, bytes, sizeof change);
    return change;
}

/* Returns the number of changes to new pairs in the report's next part, or SIZE_MAX if it is damaged. */
static size_t measure_part(const eq_counts *counts, eq_report_reader report, size_t symbols, uint32_t fresh) {
    for (size_t count = 0, to_new = 0; (size_t)(report.end - report.at) >= sizeof(eq_change); count++) {
        uint64_t key = change_at(report.at).key;
        if (key == EQ_PART_END) return to_new;
        if (count < LOOK_AHEAD) prefetch_pair(counts, key & ~EQ_ACROSS);
        to_new += is_new(key, fresh);
        if (eq_count_key_queue(key & ~EQ_ACROSS) >= counts->queue_count || eq_count_key_left(key) >= symbols ||
            eq_count_key_right(key) >= symbols)
            break;
        report.at += sizeof(eq_change);
    }
    return SIZE_MAX;
}

static eq_status add_part(eq_counts *counts, eq_report_reader *report, uint32_t fresh, int64_t *replaced,
                          eq_error *error) {
    for (;; report->at += sizeof(eq_change)) {
        if ((size_t)(report->end - report->at) > LOOK_AHEAD * sizeof(eq_change))
            prefetch_pair(counts, change_at(report->at + LOOK_AHEAD * sizeof(eq_change)).key & ~EQ_ACROSS);
        eq_change change = change_at(report->at);
        if (change.key == EQ_PART_END) {
            report->at += sizeof change;
            *replaced = (int64_t)((uint64_t)*replaced + (uint64_t)change.amount);
            return EQ_OK;
        }
        EQ_TRY(add_change(counts, change, fresh, error));
    }
}

eq_status eq_counts_add(eq_counts *counts, eq_report_reader *reports, size_t count, size_t symbols, uint32_t fresh,
                       int64_t *replaced, eq_error *error) {
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t changes = measure_part(counts, reports[i], symbols, fresh);
        if (changes == SIZE_MAX) return eq_fail(error, EQ_INVALID, "Shard %zu sent a damaged report.", i);
        if (changes > longest) longest = changes;
    }
    EQ_TRY(eq_map_reset(&counts->new_pairs, longest, error));
    *replaced = 0;
    for (size_t i = 0; i < count; i++) EQ_TRY(add_part(counts, &reports[i], fresh, replaced, error));

    /* Only now, with every shard's report in, is it known which of the new pairs are rare. */
    for (size_t slot = 0; slot < counts->new_pairs.slots; slot++) {
        const eq_map_entry *added = &counts->new_pairs.entries[slot];
        if (!worth_tracking(counts, added)) continue;
        eq_map_entry *pair;
        EQ_TRY(eq_map_enter(&counts->pairs, added->key, &pair, error));
        *pair = *added;
        EQ_TRY(enqueue(counts, pair, error));
    }
    return EQ_OK;
}

static eq_status raise_floors(eq_counts *counts, size_t keep, eq_error *error) {
    size_t(*by_magnitude)[64] = calloc(counts->queue_count, sizeof *by_magnitude);
    if (!by_magnitude) return eq_no_room(error, "the queues of pairs");
    for (size_t slot = 0; slot < counts->pairs.slots; slot++) {
        const eq_map_entry *pair = &counts->pairs.entries[slot];
        int64_t score = pair->key == EQ_VACANT ? 0 : score_of(counts, pair);
        if (score > 0) by_magnitude[eq_count_key_queue(pair->key)][63 - __builtin_clzll((uint64_t)score)]++;
    }
    for (size_t queue = 0; queue < counts->queue_count; queue++) {
        size_t above = 0;
        for (int bit = 62; bit >= 0 && above < keep; bit--) {
            above += by_magnitude[queue][bit];
            int64_t floor = INT64_C(1) << bit;
            if (above >= keep && floor > counts->queues[queue].floor) counts->queues[queue].floor = floor;
        }
    }
    free(by_magnitude);
    return EQ_OK;
}

eq_status eq_counts_trim(eq_counts *counts, size_t keep, eq_error *error) {
    EQ_TRY(raise_floors(counts, keep, error));
    eq_map old = counts->pairs;
    size_t kept = 0;
    for (size_t slot = 0; slot < old.slots; slot++) kept += worth_tracking(counts, &old.entries[slot]);
    counts->pairs = (eq_map){0};
    eq_status status = eq_map_reset(&counts->pairs, kept + kept / 2, error);
    for (size_t queue = 0; queue < counts->queue_count; queue++) {
        counts->queues[queue].heap.size = counts->queues[queue].waiting.size = 0;
        counts->queues[queue].bar = INT64_MAX;
    }
    for (size_t slot = 0; status == EQ_OK && slot < old.slots; slot++) {
        if (!worth_tracking(counts, &old.entries[slot])) continue;
        *eq_map_probe(&counts->pairs, old.entries[slot].key) = old.entries[slot];
        status = enqueue(counts, &old.entries[slot], error);
    }
    eq_map_free(&old);
    counts->pairs.size = kept;
    counts->trim_at = 2 * (kept > keep ? kept : keep);
    counts->queued = true;
    return status;
}

/* Lowers the bar to a little below the best waiting score, and moves the pairs that reach it into the heap. */
static eq_status refill(const eq_counts *counts, eq_queue *queue, eq_error *error) {
    eq_ranked *waiting = EQ_ITEMS(eq_ranked, queue->waiting);
    size_t count = EQ_LENGTH(eq_ranked, queue->waiting), staying = count;
    int64_t best = 0;
    for (size_t i = 0; i < count; i++) best = waiting[i].score > best ? waiting[i].score : best;
    queue->bar = best - best / 4;
    for (size_t i = count; i-- > 0;) {
        if (waiting[i].score < queue->bar) continue;
        const eq_ranked item = waiting[i];
        waiting[i] = waiting[--staying];
        waiting[staying] = item;
    }
    /* Many scores have fallen while they waited. Those that wait again are written behind the one being read. */
    queue->waiting.size = staying * sizeof *waiting;
    for (size_t i = staying; i < count; i++) {
        if (i + LOOK_AHEAD < count) prefetch_pair(counts, waiting[i + LOOK_AHEAD].key);
        const eq_ranked now = {score_of(counts, eq_map_probe(&counts->pairs, waiting[i].key)), waiting[i].key};
        if (now.score <= waiting[i].score) EQ_TRY(put(queue, now, error));
    }
    return EQ_OK;
}

eq_status eq_counts_best(const eq_counts *counts, eq_queue *queue, eq_ranked *best, eq_error *error) {
    while (queue->heap.size || queue->waiting.size) {
        if (!queue->heap.size) {
            EQ_TRY(refill(counts, queue, error));
            continue;
        }
        *best = EQ_ITEMS(eq_ranked, queue->heap)[0];
        const eq_ranked now = {score_of(counts, eq_map_probe(&counts->pairs, best->key)), best->key};
        if (now.score == best->score) return EQ_OK;
        eq_heap_pop(&queue->heap);
        /* A pair whose score has risen is in the queue again, further up. */
        if (now.score < best->score) EQ_TRY(put(queue, now, error));
    }
    *best = (eq_ranked){0, 0};
    return EQ_OK;
}

void eq_counts_raise_floors_to(eq_counts *counts, int64_t floor) {
    for (size_t i = 0; i < counts->queue_count; i++)
        if (counts->queues[i].floor < floor) counts->queues[i].floor = floor;
}

int64_t eq_counts_lowest_floor(const eq_counts *counts) {
    int64_t lowest = counts->queue_count ? INT64_MAX : 0;
    for (size_t i = 0; i < counts->queue_count; i++)
        if (counts->queues[i].floor < lowest) lowest = counts->queues[i].floor;
    return lowest;
}
