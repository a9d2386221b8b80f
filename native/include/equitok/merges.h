/* Learning merges. A shard holds weighted sequences, applies merges and reports how pair counts change. A picker sums
 * the reports of its shards and decides what to merge next. They exchange batches and reports, as plain bytes. */
#ifndef EQUITOK_MERGES_H
#define EQUITOK_MERGES_H

#include "equitok/base.h"

typedef struct {
    uint32_t left, right, result;
} eq_merge_rule;

typedef struct eq_shard eq_shard;

/* An empty shard, whose symbols start as the ids of `tokens`. `weights` has a factor for each language, which scales
 * its counts wherever languages are summed. A language with a share of the vocabulary has 0, and is never summed. */
eq_status eq_shard_new(const eq_strings *tokens, const int64_t *weights, size_t languages, eq_shard **shard,
                       eq_error *error);
void eq_shard_free(eq_shard *shard);

/* Lets the shard divide recounts and frequent pairs among this many threads, in place of 1. It changes no result. */
eq_status eq_shard_set_threads(eq_shard *shard, size_t threads, eq_error *error);

/* Adds texts of one language, before any batch. Text i starts as symbols[offsets[i] .. offsets[i + 1]) or, if `symbols`
 * is NULL, as its bytes. `cuts` is NULL, or has a byte for each of theirs that is 1 after a morpheme boundary. `rows`
 * lists each text once; a shard is fastest if it puts equal counts side by side. */
eq_status eq_shard_add(eq_shard *shard, const eq_strings *texts, const uint32_t *symbols, const int64_t *offsets,
                       const int64_t *counts, const int64_t *rows, uint32_t language, const uint8_t *cuts,
                       eq_error *error);

/* Applies a picker's batch of merges, and replaces the content of `report` with how the pair counts changed. */
eq_status eq_shard_apply_merges(eq_shard *shard, const uint8_t *message, size_t size, eq_buffer *report,
                                eq_error *error);

/* The sequences as they stand: uint32 symbols, and for each sequence three int64: its end, language and count. */
eq_status eq_shard_export(const eq_shard *shard, eq_buffer *symbols, eq_buffer *rows, eq_error *error);

/* How many symbols the sequences began with. */
size_t eq_shard_symbols(const eq_shard *shard);

/* The bytes that the sequences and their index take up. */
size_t eq_shard_memory(const eq_shard *shard);

typedef struct {
    size_t tokens;         /* stop at this many new tokens */
    int64_t min_frequency; /* stop sooner if no pair scores this much */
    int64_t unit;          /* the weight that counts as one occurrence, wherever languages are summed */
    int64_t min_uses;      /* a new token that occurs less often in the sequences does not count towards `tokens` */
    size_t guided;         /* until there are this many new tokens, an occurrence across a boundary scores -1 */
    bool blocking;         /* while guided, such an occurrence scores 0 instead, and is left unmerged */
    size_t summed;         /* under parity, this many merges use the sum over languages before turns begin */
    size_t window;         /* turns are limited over this many of the latest merges */
    size_t window_limit;   /* a language that chose more than this many of them has to wait */
    double least_gain;     /* a language that cannot catch up stalls if its merges save less than this part of the dev
                              tokens that the others' merges save */
    size_t max_bytes, max_depth;
    bool whole_characters; /* a token is whole characters, or a part of a single one */
    bool longest_match;    /* a token is whole characters or the start of one, and leaves a space to the next word */
    bool keep_ascii;       /* no new token is all ASCII */
    bool only_new;         /* no merge spells an existing token */
    size_t tracked_pairs;  /* pairs to keep count of, for each token still to come; it changes no result */
} eq_policy;

/* A merge that was learned. `chooser` is the language that chose it, or -1 for the sum of all. */
typedef struct {
    uint32_t left, right, result;
    int16_t chooser;
    uint16_t guided;
    int64_t score;
} eq_pick;

typedef struct eq_picker eq_picker;

/* No new token is spelled like one in `reserved`. For parity, `dev` is a shard that must outlive the picker, and
 * the language with the most tokens there for each unit of its `allowance` chooses. Otherwise both are NULL. */
eq_status eq_picker_new(const eq_policy *policy, const eq_strings *tokens, const eq_strings *reserved, eq_shard *dev,
                        const uint32_t *allowance, eq_picker **picker, eq_error *error);
void eq_picker_free(eq_picker *picker);

enum { EQ_WHOLE_SHARE = 16777216 };

/* Gives each language with a share above 0 that many of every EQ_WHOLE_SHARE merges to choose, and takes it out of
 * parity. The picker must have `dev`, though it may be empty. Call this before the first batch. */
eq_status eq_picker_set_shares(eq_picker *picker, const uint32_t *shares, eq_error *error);

/* Gives each language the count of its rarest common word, or 0. Once guidance has ended and languages take turns, a
 * language with a pair this frequent chooses out of turn, so that its common words end as single tokens. The picker
 * must have `dev`. Call this before the first batch. */
void eq_picker_set_common_counts(eq_picker *picker, const int64_t *counts);

/* Says whether a new token may have this spelling. It must always give the same answer. */
typedef bool (*eq_token_filter)(const uint8_t *token, size_t size);

/* Call this before the first batch. */
void eq_picker_set_filter(eq_picker *picker, eq_token_filter allows);

/* Makes a new picker replay the steps of an earlier one with the same inputs, before it chooses any itself. */
eq_status eq_picker_resume(eq_picker *picker, const eq_pick *steps, size_t count, eq_error *error);

/* Replaces the content of `message` with the next batch for all shards, of up to `batch` merges: those after the first
 * are guesses, which the next batch takes back if they prove wrong. Send the batch even if the picker is now done. */
eq_status eq_picker_next_batch(eq_picker *picker, size_t batch, eq_buffer *message, eq_error *error);

/* Takes in every shard's report on the latest batch. */
eq_status eq_picker_add_reports(eq_picker *picker, const eq_strings *reports, eq_error *error);

/* Exchanges up to `rounds` batches and reports with a single shard in this process, which forgets rare pairs. */
eq_status eq_picker_run(eq_picker *picker, eq_shard *shard, size_t rounds, eq_error *error);

/* Appends the eq_pick that are final, from number `start` on. */
eq_status eq_picker_steps_from(const eq_picker *picker, size_t start, eq_buffer *steps, eq_error *error);

/* Whether a language has stalled: see `least_gain`. */
bool eq_picker_stalled(const eq_picker *picker, size_t language);

/* The pointers hold until the picker's next call. `uses` is by token id, and counts only for new tokens. */
typedef struct {
    bool done;
    size_t tokens, recounts, symbol_count;
    const int64_t *uses, *dev_tokens;
} eq_picker_state;

eq_picker_state eq_picker_inspect(const eq_picker *picker);

#endif
