/* The picker's side of the exchange: batches out, reports in.
 *
 * A round trip costs more than most merges, so a batch also carries guesses at the merges that follow. Each guess is
 * checked against what the policy chooses once the reports before it are in. The result is that of one merge at a time,
 * under any policy. */
#include "merges/picker.h"

enum { REPLAY_BATCH = 2048 };

eq_status eq_picker_new(const eq_policy *policy, const eq_strings *tokens, const eq_strings *reserved, eq_shard *dev,
                        const uint32_t *allowance, eq_picker **picker, eq_error *error) {
    eq_picker *made = calloc(1, sizeof *made);
    if (!made) return eq_no_room(error, "the picker");
    *made = (eq_picker){
        .policy = *policy, .first_new = tokens->count, .guided = true, .drops_rare = true, .track_factor = 1};
    if (made->policy.min_frequency < 1) made->policy.min_frequency = 1;
    if (made->policy.unit < 1) made->policy.unit = 1;
    eq_status status = eq_spellings_start(&made->spellings, tokens, reserved, error);
    if (status == EQ_OK) status = eq_array_extend(&made->uses, tokens->count * sizeof(int64_t), error);
    if (status == EQ_OK && dev) status = eq_turns_start(&made->turns, dev, allowance, error);
    if (status == EQ_OK) *picker = made;
    else eq_picker_free(made);
    return status;
}

void eq_picker_free(eq_picker *picker) {
    if (!picker) return;
    eq_buffer *buffers[] = {&picker->steps, &picker->uses,     &picker->saved, &picker->batch,
                            &picker->held,  &picker->readers, &picker->message,  &picker->report};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) eq_buffer_free(buffers[i]);
    eq_spellings_free(&picker->spellings);
    eq_counts_free(&picker->counts);
    eq_turns_free(&picker->turns);
    free(picker);
}

eq_status eq_picker_set_shares(eq_picker *picker, const uint32_t *shares, eq_error *error) {
    eq_turns *turns = &picker->turns;
    if (!turns->dev || picker->recounts || turns->count >= EQ_MAX_LANGUAGES)
        return eq_fail(error, EQ_INVALID, "Shares need a new picker with dev text and fewer than %d languages.",
                       EQ_MAX_LANGUAGES);
    turns->with_share = 0;
    for (size_t i = 0; i < turns->count; i++) turns->with_share += (turns->languages[i].share = shares[i]) > 0;
    return EQ_OK;
}

void eq_picker_set_common_counts(eq_picker *picker, const int64_t *counts) {
    for (size_t i = 0; i < picker->turns.count; i++) picker->turns.languages[i].common_count = counts[i];
}

void eq_picker_set_filter(eq_picker *picker, eq_token_filter allows) { picker->spellings.allows = allows; }

bool eq_picker_stalled(const eq_picker *picker, size_t language) {
    return language < picker->turns.count && picker->turns.languages[language].stalled;
}

eq_status eq_picker_resume(eq_picker *picker, const eq_pick *steps, size_t count, eq_error *error) {
    return eq_buffer_append(&picker->saved, steps, count * sizeof *steps, error);
}

eq_status eq_picker_steps_from(const eq_picker *picker, size_t start, eq_buffer *steps, eq_error *error) {
    if (start >= eq_picker_steps(picker)) return EQ_OK;
    size_t skipped = start * sizeof(eq_pick);
    return eq_buffer_append(steps, picker->steps.data + skipped, picker->steps.size - skipped, error);
}

eq_picker_state eq_picker_inspect(const eq_picker *picker) {
    return (eq_picker_state){
        .done = picker->done,
        .tokens = picker->tokens,
        .recounts = picker->recounts,
        .symbol_count = EQ_LENGTH(int64_t, picker->uses),
        .uses = EQ_ITEMS(int64_t, picker->uses),
        .dev_tokens = picker->turns.dev ? picker->turns.dev->tokens : NULL,
    };
}

/* Makes a step final. */
static eq_status commit(eq_picker *picker, eq_pick step, bool *fresh, eq_error *error) {
    *fresh = step.result == eq_spellings_count(&picker->spellings);
    if (*fresh) {
        EQ_TRY(eq_spellings_add(&picker->spellings, step.left, step.right, error));
        EQ_TRY(eq_array_extend(&picker->uses, (step.result + (size_t)1) * sizeof(int64_t), error));
        picker->tokens += picker->policy.min_uses <= 0;
    } else {
        picker->drops_rare = false;
        for (size_t i = 0; i < picker->counts.queue_count; i++)
            if (picker->counts.queues[i].floor) picker->counted = false;
    }
    return eq_picker_record(picker, step, false, error);
}

static void change_uses(eq_picker *picker, uint32_t symbol, uint64_t amount) {
    if (symbol < picker->first_new) return;
    int64_t *uses = EQ_ITEMS(int64_t, picker->uses) + symbol, least = picker->policy.min_uses;
    picker->tokens -= least > 0 && *uses >= least;
    *uses = (int64_t)((uint64_t)*uses + amount);
    picker->tokens += least > 0 && *uses >= least;
}

/* Whether the present counts suit the next step: guided or not, and summed or by language. */
static bool counts_hold(eq_picker *picker) {
    if (picker->tokens >= picker->policy.guided) picker->guided = false;
    return picker->counted && picker->counted_guided == picker->guided &&
           picker->counted_apart == eq_picker_apart(picker);
}

static eq_status plan_recount(eq_picker *picker, eq_error *error) {
    picker->counted = !(picker->sent.flags & EQ_BATCH_REPLAY);
    picker->counted_guided = picker->guided;
    picker->counted_apart = eq_picker_apart(picker);
    picker->recounts++;
    bool blocking = picker->guided && picker->policy.blocking;
    picker->sent.flags |=
        EQ_BATCH_RECOUNT | (picker->counted_apart ? EQ_BATCH_PER_LANGUAGE : 0) | (blocking ? EQ_BATCH_BLOCKING : 0);
    int32_t across = blocking ? 0 : picker->guided ? -1 : 1;
    const eq_turns *turns = &picker->turns;
    size_t queues = picker->counted_apart ? turns->count : 1 + (turns->with_share ? turns->count : 0);
    return eq_counts_restart(&picker->counts, queues, across, error);
}

static eq_status plan_replay(eq_picker *picker, eq_error *error) {
    const eq_pick *saved = EQ_ITEMS(eq_pick, picker->saved);
    size_t at = eq_picker_steps(picker), end = EQ_LENGTH(eq_pick, picker->saved);
    picker->sent.flags = EQ_BATCH_REPLAY;
    picker->guided = saved[at].guided;
    if (!picker->recounts || picker->guided != picker->counted_guided) return plan_recount(picker, error);
    if (end > at + REPLAY_BATCH) end = at + REPLAY_BATCH;
    for (; at < end && (saved[at].guided != 0) == picker->guided; at++) {
        eq_pick step = saved[at];
        size_t symbols = eq_spellings_count(&picker->spellings);
        uint32_t result = EQ_FORBIDDEN;
        if (step.left < symbols && step.right < symbols && step.chooser < (int)picker->turns.count)
            EQ_TRY(eq_spellings_check_pair(&picker->spellings, &picker->policy, step.left, step.right, &result, error));
        if (result == EQ_FORBIDDEN || result != step.result)
            return eq_fail(error, EQ_INVALID, "Merge %zu of the checkpoint does not belong to this run.", at);
        EQ_TRY(commit(picker, step, &picker->first_fresh, error));
        EQ_TRY(eq_buffer_append(&picker->batch, &step, sizeof step, error));
    }
    return EQ_OK;
}

static eq_status plan(eq_picker *picker, size_t batch, eq_error *error) {
    if (eq_picker_steps(picker) < EQ_LENGTH(eq_pick, picker->saved)) return plan_replay(picker, error);
    picker->done = picker->tokens >= picker->policy.tokens;
    if (picker->done) return EQ_OK;
    if (!counts_hold(picker)) return plan_recount(picker, error);

    eq_pick step;
    eq_outcome outcome;
    EQ_TRY(eq_picker_choose(picker, &step, &outcome, error));
    if (outcome == EQ_UNSURE) {
        if (picker->track_factor < EQ_MAX_SYMBOLS) picker->track_factor *= 2;
        return plan_recount(picker, error);
    }
    if (outcome == EQ_EXHAUSTED) {
        /* Guidance ends early if no pair scores under it. */
        picker->done = !picker->guided;
        picker->guided = false;
        return picker->done ? EQ_OK : plan_recount(picker, error);
    }
    EQ_TRY(commit(picker, step, &picker->first_fresh, error));
    EQ_TRY(eq_buffer_append(&picker->batch, &step, sizeof step, error));
    if (batch > picker->guess_limit + 2) batch = picker->guess_limit + 2;
    return batch > 1 ? eq_picker_guess(picker, batch, error) : EQ_OK;
}

eq_status eq_picker_next_batch(eq_picker *picker, size_t batch, eq_buffer *message, eq_error *error) {
    picker->sent = (eq_batch_header){.keep = (uint32_t)picker->keep};
    picker->batch.size = message->size = picker->keep = 0;
    EQ_TRY(plan(picker, batch, error));
    EQ_TRY(eq_buffer_append(message, &picker->sent, sizeof picker->sent, error));
    for (size_t i = 0; i < EQ_LENGTH(eq_pick, picker->batch); i++) {
        const eq_pick *step = EQ_ITEMS(eq_pick, picker->batch) + i;
        eq_merge_rule merge = {step->left, step->right, step->result};
        EQ_TRY(eq_buffer_append(message, &merge, sizeof merge, error));
    }
    return EQ_OK;
}

/* Adds the next part of every report: that of `step`, or with NULL that of a recount. */
static eq_status add_report_part(eq_picker *picker, const eq_pick *step, bool fresh, eq_error *error) {
    eq_counts *counts = &picker->counts;
    uint32_t new_symbol = step && fresh ? step->result : EQ_NO_SYMBOL;
    int64_t replaced;
    EQ_TRY(eq_counts_add(counts, EQ_ITEMS(eq_report_reader, picker->readers),
                         EQ_LENGTH(eq_report_reader, picker->readers), eq_spellings_count(&picker->spellings),
                         new_symbol, &replaced, error));
    if (step) {
        change_uses(picker, step->result, (uint64_t)replaced);
        change_uses(picker, step->left, -(uint64_t)replaced);
        change_uses(picker, step->right, -(uint64_t)replaced);
    }
    if (counts->queued && counts->pairs.size < counts->trim_at) return EQ_OK;
    /* Half of the tokens learned so far still count, so that a costly recount is unlikely near the end. */
    size_t to_go = picker->policy.tokens - picker->tokens / 2;
    size_t keep = 1 + picker->policy.tracked_pairs * to_go / (picker->counted_apart ? 1 + counts->queue_count / 4 : 1);
    return eq_counts_trim(counts, picker->drops_rare ? keep * picker->track_factor : SIZE_MAX / 2, error);
}

/* Commits the guess if it is what the policy chooses now. */
static eq_status confirm(eq_picker *picker, eq_pick guess, bool *right, eq_error *error) {
    *right = false;
    if (picker->tokens >= picker->policy.tokens || !counts_hold(picker)) return EQ_OK;
    eq_pick step;
    eq_outcome outcome;
    EQ_TRY(eq_picker_choose(picker, &step, &outcome, error));
    if (outcome != EQ_CHOSEN || step.left != guess.left || step.right != guess.right || step.result != guess.result)
        return EQ_OK;
    return commit(picker, step, right, error);
}

eq_status eq_picker_add_reports(eq_picker *picker, const eq_strings *reports, eq_error *error) {
    picker->readers.size = 0;
    for (size_t i = 0; i < reports->count; i++) {
        eq_report_reader reader = {reports->data + reports->offsets[i], reports->data + reports->offsets[i + 1]};
        EQ_TRY(eq_buffer_append(&picker->readers, &reader, sizeof reader, error));
    }
    if (picker->sent.flags & EQ_BATCH_RECOUNT) return add_report_part(picker, NULL, false, error);
    bool replay = picker->sent.flags & EQ_BATCH_REPLAY;
    const eq_pick *batch = EQ_ITEMS(eq_pick, picker->batch);
    size_t count = EQ_LENGTH(eq_pick, picker->batch);
    for (size_t i = 0; i < count; i++) {
        if (i && !replay) {
            bool right;
            EQ_TRY(confirm(picker, batch[i], &right, error));
            if (!right) {
                picker->guess_limit -= picker->guess_limit / 4;
                return EQ_OK;
            }
            picker->keep++;
        }
        EQ_TRY(add_report_part(picker, &batch[i], !replay && (i || picker->first_fresh), error));
    }
    if (count >= picker->guess_limit + 2) picker->guess_limit += 1 + picker->guess_limit / 4;
    return EQ_OK;
}

/* When guidance ends, all pairs are counted again, and most are far too rare to be merged. The last guided score shows
 * about how rare, so a single shard need not report those. Too high a floor only costs one more recount. */
static int64_t floor_after_guidance(const eq_picker *picker, const eq_shard *shard) {
    const size_t steps = eq_picker_steps(picker);
    if (!steps || !picker->drops_rare) return 0;
    int64_t weight = 1; /* a language's own queue has its counts without its weight */
    for (size_t i = 0; picker->counts.queue_count > 1 && i < shard->languages; i++)
        if (shard->weights[i] > weight) weight = shard->weights[i];
    return EQ_ITEMS(eq_pick, picker->steps)[steps - 1].score / weight / 2;
}

eq_status eq_picker_run(eq_picker *picker, eq_shard *shard, size_t rounds, eq_error *error) {
    for (; rounds && !picker->done; rounds--) {
        const bool was_guided = picker->counted && picker->counted_guided;
        EQ_TRY(eq_picker_next_batch(picker, 1, &picker->message, error));
        const bool recount = picker->sent.flags & EQ_BATCH_RECOUNT, guidance_ends = was_guided && !picker->guided;
        shard->floor = recount && guidance_ends ? floor_after_guidance(picker, shard)
                                                : eq_counts_lowest_floor(&picker->counts);
        EQ_TRY(eq_shard_apply_merges(shard, picker->message.data, picker->message.size, &picker->report, error));
        if (picker->done) break;
        int64_t offsets[] = {0, (int64_t)picker->report.size};
        EQ_TRY(eq_picker_add_reports(picker, &(eq_strings){picker->report.data, offsets, 1}, error));
        if (!recount) continue;
        eq_buffer_free(&picker->report);
        eq_counts_raise_floors_to(&picker->counts, shard->floor);
    }
    return EQ_OK;
}
