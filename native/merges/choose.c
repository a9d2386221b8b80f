/* The merge policy: which pair the language in turn takes, and what is likely to come after. */
#include "merges/picker.h"

static eq_queue *queue_of(const eq_picker *picker, int chooser) {
    return &picker->counts.queues[picker->counted_apart ? chooser : eq_own_queue(chooser)];
}

/* Finds the best allowed pair of one chooser, among those that occur at least `count` times. */
static eq_status choose_in(eq_picker *picker, int chooser, int64_t count, eq_pick *step, eq_outcome *outcome,
                           eq_error *error) {
    if (count < picker->policy.min_frequency) count = picker->policy.min_frequency;
    const int64_t least = count * (chooser < 0 ? picker->policy.unit : 1);
    for (eq_queue *queue = queue_of(picker, chooser);; eq_heap_pop(&queue->heap)) {
        eq_ranked best;
        EQ_TRY(eq_counts_best(&picker->counts, queue, &best, error));
        if (best.score < queue->floor || best.score < least) {
            *outcome = queue->floor > least ? EQ_UNSURE : EQ_EXHAUSTED;
            return EQ_OK;
        }
        *step = (eq_pick){
            eq_count_key_left(best.key), eq_count_key_right(best.key), 0, (int16_t)chooser, picker->guided, best.score};
        EQ_TRY(eq_spellings_check_pair(&picker->spellings, &picker->policy, step->left, step->right, &step->result,
                                       error));
        *outcome = EQ_CHOSEN;
        if (step->result != EQ_FORBIDDEN) return EQ_OK;
    }
}

/* False if no pair of the queue has this score. It reads no counts, since a queued score is never too low. */
static bool may_reach(const eq_queue *queue, int64_t score) {
    return !queue->heap.size || queue->floor > score || EQ_ITEMS(eq_ranked, queue->heap)[0].score >= score;
}

eq_status eq_picker_choose(eq_picker *picker, eq_pick *step, eq_outcome *outcome, eq_error *error) {
    eq_turns *turns = &picker->turns;
    if (!picker->counted_apart && !turns->with_share) return choose_in(picker, -1, 0, step, outcome, error);
    const size_t steps = eq_picker_steps(picker);
    eq_turns_rank(turns, &picker->policy, steps);
    *outcome = EQ_EXHAUSTED;
    const bool completes_words = picker->counted_apart && !picker->guided;
    for (size_t i = 0; completes_words && i < turns->count && *outcome == EQ_EXHAUSTED; i++) {
        const int language = (int)turns->order[i];
        const int64_t count = turns->languages[language].common_count;
        if (count && may_reach(queue_of(picker, language), count))
            EQ_TRY(choose_in(picker, language, count, step, outcome, error));
    }
    for (size_t i = 0; i < turns->count && *outcome == EQ_EXHAUSTED; i++) {
        const uint32_t language = turns->order[i];
        /* When the others have no pair that scores under guidance, it ends, and no share is overrun. */
        if (picker->guided && eq_turns_standing(turns, &picker->policy, steps, language) == EQ_SHARE_MET) break;
        const bool summed = !picker->counted_apart && !turns->languages[language].share;
        EQ_TRY(choose_in(picker, summed ? -1 : (int)language, 0, step, outcome, error));
    }
    return EQ_OK;
}

eq_status eq_picker_record(eq_picker *picker, eq_pick step, bool guess, eq_error *error) {
    EQ_TRY(eq_buffer_append(&picker->steps, &step, sizeof step, error));
    if (!picker->turns.dev) return EQ_OK;
    eq_turns_count(&picker->turns, &picker->policy, EQ_ITEMS(eq_pick, picker->steps), eq_picker_steps(picker), 1);
    return eq_turns_merge(&picker->turns, &picker->policy, step, eq_picker_steps(picker), guess, error);
}

typedef enum { APART, SAME, OVERLAPPING } relation;

static relation relate(const eq_buffer *batch, eq_pick step) {
    for (size_t i = 0; i < EQ_LENGTH(eq_pick, *batch); i++) {
        eq_pick earlier = EQ_ITEMS(eq_pick, *batch)[i];
        if (earlier.left == step.left && earlier.right == step.right) return SAME;
        if (earlier.right == step.left || earlier.left == step.right) return OVERLAPPING;
    }
    return APART;
}

/* Takes pairs off the queues, to see what lies below them, until one shares a symbol with a merge of the batch. */
static eq_status look_ahead(eq_picker *picker, size_t size, eq_error *error) {
    size_t unused = eq_spellings_count(&picker->spellings), next = unused;
    while (EQ_LENGTH(eq_pick, picker->batch) < size && next < EQ_MAX_SYMBOLS) {
        eq_pick step;
        eq_outcome outcome;
        EQ_TRY(eq_picker_choose(picker, &step, &outcome, error));
        if (outcome != EQ_CHOSEN) break;
        relation found = relate(&picker->batch, step);
        if (found == OVERLAPPING || (found == APART && step.result != unused)) break;
        eq_ranked top = eq_heap_pop(&queue_of(picker, step.chooser)->heap);
        EQ_TRY(eq_buffer_append(&picker->held, &top, sizeof top, error));
        if (found == SAME) continue;
        step.result = (uint32_t)next++;
        EQ_TRY(eq_buffer_append(&picker->batch, &step, sizeof step, error));
        EQ_TRY(eq_picker_record(picker, step, true, error));
    }
    return EQ_OK;
}

eq_status eq_picker_guess(eq_picker *picker, size_t size, eq_error *error) {
    eq_turns *turns = &picker->turns;
    size_t certain = eq_picker_steps(picker);
    picker->held.size = 0;
    EQ_TRY(look_ahead(picker, size, error));
    for (; eq_picker_steps(picker) > certain; picker->steps.size -= sizeof(eq_pick))
        if (turns->dev)
            eq_turns_count(turns, &picker->policy, EQ_ITEMS(eq_pick, picker->steps), eq_picker_steps(picker), -1);
    if (turns->dev) eq_shard_keep_guesses(turns->dev, 0);
    for (size_t i = 0; i < EQ_LENGTH(eq_ranked, picker->held); i++) {
        eq_ranked top = EQ_ITEMS(eq_ranked, picker->held)[i];
        EQ_TRY(eq_heap_push(&picker->counts.queues[eq_count_key_queue(top.key)].heap, top, error));
    }
    return EQ_OK;
}
