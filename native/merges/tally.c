#include "merges/tally.h"

enum { LOOK_AHEAD = 16 };

/* Unsigned, so that a damaged report gives a wrong number and not undefined behaviour. */
static int64_t score_of(const eq_tally *tally, const eq_entry *pair) {
    uint64_t across = pair->value[1];
    if (tally->across >= 0) return (int64_t)(pair->value[0] + across * (uint64_t)(tally->across / 16));
    uint64_t penalty = (uint64_t)-tally->across;
    return (int64_t)(pair->value[0] - across / 16 * penalty - across % 16 * penalty / 16);
}

static eq_status enqueue(eq_tally *tally, const eq_entry *pair, eq_error *error) {
    eq_ranked item = {score_of(tally, pair), pair->key};
    return item.score > 0 ? eq_heap_push(&tally->queues[eq_key_queue(pair->key)].heap, item, error) : EQ_OK;
}

static bool memorable(const eq_tally *tally, const eq_entry *pair) {
    if (pair->key == EQ_VACANT) return false;
    uint64_t bound = pair->value[0] + (tally->across > 0 ? pair->value[1] : 0);
    return (int64_t)bound >= tally->queues[eq_key_queue(pair->key)].floor;
}

void eq_tally_free(eq_tally *tally) {
    for (size_t i = 0; i < tally->queue_count; i++) eq_buffer_free(&tally->queues[i].heap);
    free(tally->queues);
    eq_table_free(&tally->pairs);
    eq_table_free(&tally->newborn);
    *tally = (eq_tally){0};
}

eq_status eq_tally_restart(eq_tally *tally, size_t queues, int32_t across, eq_error *error) {
    eq_tally_free(tally);
    tally->queues = calloc(queues, sizeof *tally->queues);
    if (!tally->queues) return eq_no_room(error, "the queues of pairs");
    tally->queue_count = queues;
    tally->across = across;
    return eq_table_reset(&tally->pairs, 0, error);
}

static eq_status add_change(eq_tally *tally, eq_change change, uint32_t fresh, eq_error *error) {
    uint64_t key = change.key & ~EQ_ACROSS;
    bool across = change.key & EQ_ACROSS;
    eq_entry *pair;
    if (eq_key_left(key) == fresh || eq_key_right(key) == fresh) {
        EQ_TRY(eq_table_enter(&tally->newborn, key, &pair, error));
        pair->value[across] += (uint64_t)change.amount;
        return EQ_OK;
    }
    pair = eq_table_probe(&tally->pairs, key);
    if (pair->key == EQ_VACANT) {
        if (tally->queues[eq_key_queue(key)].floor) return EQ_OK;
        EQ_TRY(eq_table_enter(&tally->pairs, key, &pair, error));
    }
    pair->value[across] += (uint64_t)change.amount;
    bool rises = (change.amount > 0) != (across && tally->across < 0);
    return rises && tally->queued ? enqueue(tally, pair, error) : EQ_OK;
}

static eq_change change_at(const uint8_t *bytes) {
    eq_change change;
    memcpy(&change, bytes, sizeof change);
    return change;
}

/* The number of changes in the report's next part, or SIZE_MAX if it is damaged. */
static size_t measure_part(const eq_tally *tally, eq_reading report, size_t symbols) {
    for (size_t count = 0; (size_t)(report.end - report.at) >= sizeof(eq_change); count++) {
        uint64_t key = change_at(report.at).key;
        if (key == EQ_PART_END) return count;
        if (eq_key_queue(key & ~EQ_ACROSS) >= tally->queue_count || eq_key_left(key) >= symbols ||
            eq_key_right(key) >= symbols)
            break;
        report.at += sizeof(eq_change);
    }
    return SIZE_MAX;
}

static eq_status add_part(eq_tally *tally, eq_reading *report, uint32_t fresh, int64_t *replaced, eq_error *error) {
    for (;; report->at += sizeof(eq_change)) {
        if ((size_t)(report->end - report->at) > LOOK_AHEAD * sizeof(eq_change)) {
            uint64_t ahead = change_at(report->at + LOOK_AHEAD * sizeof(eq_change)).key & ~EQ_ACROSS;
            bool newborn = eq_key_left(ahead) == fresh || eq_key_right(ahead) == fresh;
            __builtin_prefetch(&tally->pairs.entries[newborn ? 0 : eq_table_home(&tally->pairs, ahead)]);
        }
        eq_change change = change_at(report->at);
        if (change.key == EQ_PART_END) {
            report->at += sizeof change;
            *replaced = (int64_t)((uint64_t)*replaced + (uint64_t)change.amount);
            return EQ_OK;
        }
        EQ_TRY(add_change(tally, change, fresh, error));
    }
}

eq_status eq_tally_add(eq_tally *tally, eq_reading *reports, size_t count, size_t symbols, uint32_t fresh,
                       int64_t *replaced, eq_error *error) {
    size_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        size_t changes = measure_part(tally, reports[i], symbols);
        if (changes == SIZE_MAX) return eq_fail(error, EQ_INVALID, "Shard %zu sent a damaged report.", i);
        if (changes > longest) longest = changes;
    }
    EQ_TRY(eq_table_reset(&tally->newborn, fresh == EQ_NO_SYMBOL ? 0 : longest / 2, error));
    *replaced = 0;
    for (size_t i = 0; i < count; i++) EQ_TRY(add_part(tally, &reports[i], fresh, replaced, error));

    /* Only now, with every shard heard, is it known which of the new pairs are rare. */
    for (size_t slot = 0; slot < tally->newborn.slots; slot++) {
        const eq_entry *born = &tally->newborn.entries[slot];
        if (!memorable(tally, born)) continue;
        eq_entry *pair;
        EQ_TRY(eq_table_enter(&tally->pairs, born->key, &pair, error));
        *pair = *born;
        EQ_TRY(enqueue(tally, pair, error));
    }
    return EQ_OK;
}

static eq_status raise_floors(eq_tally *tally, size_t keep, eq_error *error) {
    size_t(*by_magnitude)[64] = calloc(tally->queue_count, sizeof *by_magnitude);
    if (!by_magnitude) return eq_no_room(error, "the queues of pairs");
    for (size_t slot = 0; slot < tally->pairs.slots; slot++) {
        const eq_entry *pair = &tally->pairs.entries[slot];
        int64_t score = pair->key == EQ_VACANT ? 0 : score_of(tally, pair);
        if (score > 0) by_magnitude[eq_key_queue(pair->key)][63 - __builtin_clzll((uint64_t)score)]++;
    }
    for (size_t queue = 0; queue < tally->queue_count; queue++) {
        size_t above = 0;
        for (int bit = 62; bit >= 0 && above < keep; bit--) {
            above += by_magnitude[queue][bit];
            int64_t floor = INT64_C(1) << bit;
            if (above >= keep && floor > tally->queues[queue].floor) tally->queues[queue].floor = floor;
        }
    }
    free(by_magnitude);
    return EQ_OK;
}

eq_status eq_tally_trim(eq_tally *tally, size_t keep, eq_error *error) {
    EQ_TRY(raise_floors(tally, keep, error));
    eq_table old = tally->pairs;
    size_t kept = 0;
    for (size_t slot = 0; slot < old.slots; slot++) kept += memorable(tally, &old.entries[slot]);
    tally->pairs = (eq_table){0};
    eq_status status = eq_table_reset(&tally->pairs, kept + kept / 2, error);
    for (size_t queue = 0; queue < tally->queue_count; queue++) tally->queues[queue].heap.size = 0;
    for (size_t slot = 0; status == EQ_OK && slot < old.slots; slot++) {
        if (!memorable(tally, &old.entries[slot])) continue;
        *eq_table_probe(&tally->pairs, old.entries[slot].key) = old.entries[slot];
        status = enqueue(tally, &old.entries[slot], error);
    }
    eq_table_free(&old);
    tally->pairs.size = kept;
    tally->crowd = 2 * (kept > keep ? kept : keep);
    tally->queued = true;
    return status;
}

eq_ranked eq_tally_best(const eq_tally *tally, eq_queue *queue) {
    while (queue->heap.size) {
        eq_ranked top = EQ_ITEMS(eq_ranked, queue->heap)[0];
        int64_t score = score_of(tally, eq_table_probe(&tally->pairs, top.key));
        if (score == top.score) return top;
        /* A pair whose score has risen is in the heap again, further up. */
        if (score > 0 && score < top.score) eq_heap_replace(&queue->heap, (eq_ranked){score, top.key});
        else eq_heap_pop(&queue->heap);
    }
    return (eq_ranked){0, 0};
}
