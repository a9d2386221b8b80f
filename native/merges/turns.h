/* Whose turn it is to choose a merge: parity on dev text (Foroutan et al., arXiv 2508.04796), and vocabulary shares. */
#ifndef EQ_MERGES_TURNS_H
#define EQ_MERGES_TURNS_H

#include "merges/shard.h"

typedef struct {
    uint32_t allowance, share;
    int64_t common_count;  /* a pair this frequent is merged out of turn, unless this is 0 */
    size_t chosen, recent; /* how many merges it chose: in all, and in the window */
    double gain;           /* the dev tokens that its latest merges saved on average, over its allowance */
    size_t gain_merges;    /* over how many merges that average runs */
    bool stalled;          /* its merges no longer help its dev text */
} eq_turn_taker;

typedef struct {
    eq_shard *dev;
    eq_turn_taker *languages;
    uint32_t *order; /* as of the last `eq_turns_rank` */
    size_t count, with_share;
    double summed_gain; /* like `gain`, for the merges that the sum over languages chose */
} eq_turns;

/* A language with an earlier standing chooses before one with a later standing. */
typedef enum { EQ_SHARE_DUE, EQ_IN_TURN, EQ_WAITING, EQ_STALLED, EQ_SHARE_MET } eq_standing;

/* `turns` starts as all zeros, and is to be freed even after a failure. */
eq_status eq_turns_start(eq_turns *turns, eq_shard *dev, const uint32_t *allowance, eq_error *error);
void eq_turns_free(eq_turns *turns);

/* Here and below, `steps` is how many merges have been chosen. */
eq_standing eq_turns_standing(const eq_turns *turns, const eq_policy *policy, size_t steps, uint32_t language);

/* Sorts `order` by standing, and then from the most expensive language, or the one furthest from its share. */
void eq_turns_rank(eq_turns *turns, const eq_policy *policy, size_t steps);

/* Credits the newest of `steps` merges to its chooser, and slides the window on. A `direction` of -1 undoes that. */
void eq_turns_count(eq_turns *turns, const eq_policy *policy, const eq_pick *history, size_t steps, int direction);

/* Applies a merge to the dev text. Unless it is a guess, what it saves there decides which languages have stalled. */
eq_status eq_turns_merge(eq_turns *turns, const eq_policy *policy, eq_pick step, size_t steps, bool guess,
                         eq_error *error);

#endif
