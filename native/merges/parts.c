/* Dividing a shard's larger jobs among threads. */
#include "merges/shard.h"

/* A part with fewer positions would take less time than handing it to another thread. */
enum { LEAST_PART = 512 };

eq_status eq_shard_set_threads(eq_shard *shard, size_t threads, eq_error *error) {
    if (shard->indexed || !threads)
        return eq_fail(error, EQ_INVALID, "A shard takes 1 or more threads, before any batch.");
    eq_part *parts = calloc(threads, sizeof *parts);
    if (!parts) return eq_no_room(error, "a shard's threads");
    eq_shard_free_parts(shard);
    shard->parts = parts;
    shard->threads = threads;
    return EQ_OK;
}

void eq_shard_free_parts(eq_shard *shard) {
    eq_team_free(shard->team);
    shard->team = NULL;
    for (size_t i = 0; i < shard->threads; i++) {
        eq_neighbours_free(&shard->parts[i].neighbours);
        eq_buffer_free(&shard->parts[i].report);
    }
    free(shard->parts);
}

size_t eq_shard_parts_for(const eq_shard *shard, size_t positions) {
    const size_t most = positions / LEAST_PART;
    return most < 2 ? 1 : most < shard->threads ? most : shard->threads;
}

eq_status eq_shard_run_parts(eq_shard *shard, eq_job job, void *context, size_t count, eq_buffer *report,
                             eq_error *error) {
    for (size_t i = 0; i < count; i++) {
        eq_part *part = &shard->parts[i];
        part->status = EQ_OK;
        part->report.size = 0;
        part->neighbours.report = report && i ? &part->report : report;
        part->neighbours.error = &part->error;
    }
    if (count > 1 && !shard->team) shard->team = eq_team_new(shard->threads - 1);
    eq_team_run(shard->team, job, context, count);
    for (size_t i = 0; i < count; i++) {
        eq_part *part = &shard->parts[i];
        if (part->status != EQ_OK) return eq_fail(error, part->status, "%s", part->error.message);
        if (part->report.size) EQ_TRY(eq_buffer_append(report, part->report.data, part->report.size, error));
        if (part->report.capacity > 1 << 20) eq_buffer_free(&part->report);
    }
    return EQ_OK;
}
