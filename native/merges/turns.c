#include "merges/turns.h"

/* A late merge saves about one token of a thousand sentences, so a gain needs hundreds of merges to show. */
enum { GAIN_MERGES = 256 };

eq_status eq_turns_start(eq_turns *turns, eq_shard *dev, const uint32_t *allowance, eq_error *error) {
    turns->dev = dev;
    turns->count = dev->languages;
    turns->languages = calloc(turns->count, sizeof *turns->languages);
    turns->order = calloc(turns->count, sizeof *turns->order);
    if (!turns->languages || !turns->order) return eq_no_room(error, "the picker");
    for (uint32_t language = 0; language < turns->count; language++) {
        if (dev->tokens[language] > UINT32_MAX)
            return eq_fail(error, EQ_INVALID, "Dev text can be at most 4 GB for each language. Give less.");
        turns->languages[language].allowance = allowance[language];
        turns->order[language] = language;
    }
    return eq_shard_recount(dev, 0, NULL, error);
}

void eq_turns_free(eq_turns *turns) {
    free(turns->languages);
    free(turns->order);
}

eq_standing eq_turns_standing(const eq_turns *turns, const eq_policy *policy, size_t steps, uint32_t language) {
    const eq_turn_taker *own = &turns->languages[language];
    const bool due = (uint64_t)own->chosen * EQ_WHOLE_SHARE < (uint64_t)own->share * (steps + 1);
    if (own->share) return due ? EQ_SHARE_DUE : EQ_SHARE_MET;
    if (own->stalled) return EQ_STALLED;
    return policy->window && own->recent > policy->window_limit ? EQ_WAITING : EQ_IN_TURN;
}

/* Ratios are compared by cross-multiplying, so no rounding can decide. */
static bool goes_first(const eq_turns *turns, const eq_policy *policy, size_t steps, uint32_t a, uint32_t b) {
    eq_standing of_a = eq_turns_standing(turns, policy, steps, a), of_b = eq_turns_standing(turns, policy, steps, b);
    if (of_a != of_b) return of_a < of_b;
    const eq_turn_taker *x = &turns->languages[a], *y = &turns->languages[b];
    uint64_t need_a = x->share ? (uint64_t)x->share * y->chosen : (uint64_t)turns->dev->tokens[a] * y->allowance;
    uint64_t need_b = x->share ? (uint64_t)y->share * x->chosen : (uint64_t)turns->dev->tokens[b] * x->allowance;
    return need_a != need_b ? need_a > need_b : a < b;
}

/* This is an insertion sort, since one merge hardly changes the order. */
void eq_turns_rank(eq_turns *turns, const eq_policy *policy, size_t steps) {
    uint32_t *order = turns->order;
    for (size_t i = 1; i < turns->count; i++) {
        uint32_t language = order[i];
        size_t at = i;
        for (; at && goes_first(turns, policy, steps, language, order[at - 1]); at--) order[at] = order[at - 1];
        order[at] = language;
    }
}

void eq_turns_count(eq_turns *turns, const eq_policy *policy, const eq_pick *history, size_t steps, int direction) {
    const eq_pick *newest = history + steps - 1;
    if (newest->chooser >= 0) {
        turns->languages[newest->chooser].chosen += (size_t)direction;
        turns->languages[newest->chooser].recent += (size_t)direction;
    }
    if (steps <= policy->window) return;
    const eq_pick *leaving = newest - policy->window;
    if (leaving->chooser >= 0) turns->languages[leaving->chooser].recent -= (size_t)direction;
}

static bool has_parity(const eq_turn_taker *language) { return !language->share && language->allowance; }

static double cost_of(const eq_turns *turns, size_t language) {
    const eq_turn_taker *own = &turns->languages[language];
    return has_parity(own) ? (double)turns->dev->tokens[language] / own->allowance : 0;
}

static double total_cost(const eq_turns *turns) {
    double total = 0;
    for (size_t language = 0; language < turns->count; language++) total += cost_of(turns, language);
    return total;
}

/* A language that has had no turn would gain about what the last summed merges did. */
static double gain_of(const eq_turns *turns, const eq_turn_taker *language) {
    return language->gain_merges ? language->gain : turns->summed_gain;
}

static void add_gain(double *mean, double gain, size_t merges) {
    *mean += (gain - *mean) / (double)(merges < GAIN_MERGES ? merges : GAIN_MERGES);
}

/* Whether a language's merges save far less than the others' do. `gains` is the sum over `others` + 1 languages. */
static bool gains_little(const eq_turn_taker *own, const eq_policy *policy, double gains, double others) {
    return own->gain_merges >= GAIN_MERGES / 2 && own->gain < policy->least_gain * (gains - own->gain) / others;
}

/* A language has stalled if it gains little, and at that rate cannot reach the dearest of those that gain more. */
static void find_stalled(eq_turns *turns, const eq_policy *policy, size_t steps) {
    double gains = 0, others = -1, goal = 0;
    for (size_t i = 0; i < turns->count; i++) {
        if (!has_parity(&turns->languages[i])) continue;
        gains += gain_of(turns, &turns->languages[i]);
        others++;
    }
    if (others <= 0) return;
    for (size_t i = 0; i < turns->count; i++)
        if (!gains_little(&turns->languages[i], policy, gains, others) && cost_of(turns, i) > goal)
            goal = cost_of(turns, i);
    double left = (double)(policy->tokens > steps ? policy->tokens - steps : 0);
    if (policy->window_limit < policy->window) left = left * (double)policy->window_limit / (double)policy->window;
    for (size_t i = 0; i < turns->count; i++) {
        eq_turn_taker *own = &turns->languages[i];
        own->stalled = gains_little(own, policy, gains, others) && own->gain * left < cost_of(turns, i) - goal;
    }
}

eq_status eq_turns_merge(eq_turns *turns, const eq_policy *policy, eq_pick step, size_t steps, bool guess,
                         eq_error *error) {
    const bool measured = !guess && policy->least_gain > 0, summed = step.chooser < 0;
    const size_t chooser = summed ? 0 : (size_t)step.chooser;
    const double before = !measured ? 0 : summed ? total_cost(turns) : cost_of(turns, chooser);
    int64_t replaced;
    EQ_TRY(eq_shard_merge(turns->dev, (eq_merge_rule){step.left, step.right, step.result}, guess, NULL, &replaced,
                          error));
    if (!measured) return EQ_OK;
    eq_turn_taker *own = &turns->languages[chooser];
    /* A merge for a common word saves far more than the language's next turn would, so it says nothing about those. */
    const bool out_of_turn = !step.guided && own->common_count && step.score >= own->common_count;
    if (summed) {
        add_gain(&turns->summed_gain, before - total_cost(turns), steps);
    } else if (has_parity(own) && !out_of_turn) {
        add_gain(&own->gain, before - cost_of(turns, chooser), ++own->gain_merges);
        find_stalled(turns, policy, steps);
    }
    return EQ_OK;
}
