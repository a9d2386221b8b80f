/* A picker's state, shared by its two halves: choosing a merge (choose.c) and talking to shards (picker.c). */
#ifndef EQ_MERGES_PICKER_H
#define EQ_MERGES_PICKER_H

#include "merges/counts.h"
#include "merges/spellings.h"
#include "merges/turns.h"

struct eq_picker {
    eq_policy policy;
    eq_spellings spellings;
    eq_counts counts;
    eq_buffer steps;
    eq_buffer uses; /* int64 by symbol */
    size_t first_new, tokens, recounts;
    bool guided, done;
    eq_turns turns; /* all zeros without parity or shares */

    /* Whether the counts are valid, and whether they were made under guidance and by language. A recount sets these. */
    bool counted, counted_guided, counted_apart;
    bool drops_rare;      /* false once a merge has spelt an existing token, since rare pairs can then grow */
    size_t track_factor;  /* scales how many are tracked; doubles whenever the best pair may be a dropped one */

    eq_buffer saved; /* steps to replay */
    eq_batch_header sent;
    eq_buffer batch;   /* eq_pick: the merges of the latest batch */
    bool first_fresh;  /* whether the first of them made a new symbol */
    size_t keep, guess_limit; /* guesses that proved right, and how many to make next */
    eq_buffer held, readers, message, report;
};

typedef enum { EQ_CHOSEN, EQ_EXHAUSTED, EQ_UNSURE } eq_outcome;

static inline size_t eq_picker_steps(const eq_picker *picker) { return EQ_LENGTH(eq_pick, picker->steps); }

/* Whether languages take turns at the next step. */
static inline bool eq_picker_apart(const eq_picker *picker) {
    return picker->turns.dev && eq_picker_steps(picker) >= picker->policy.summed;
}

/* Finds the next step under the present counts. EQ_UNSURE means that it may be a pair that is not tracked. */
eq_status eq_picker_choose(eq_picker *picker, eq_pick *step, eq_outcome *outcome, eq_error *error);

/* Adds a step to the history that parity looks at. */
eq_status eq_picker_record(eq_picker *picker, eq_pick step, bool guess, eq_error *error);

/* Fills the batch up to `size` steps with guesses: the merges that would follow if no other score changed. */
eq_status eq_picker_guess(eq_picker *picker, size_t size, eq_error *error);

#endif
