/* Measures a vocabulary, for training one whose encoder takes the path with the fewest tokens. A character that is not
 * a token costs one token for each of its bytes. Invalid UTF-8 gives arbitrary counts, but is safe. Every result is a
 * sum of integers over the strings, so it does not depend on how they are batched. */
#ifndef EQUITOK_UNIGRAM_H
#define EQUITOK_UNIGRAM_H

#include "equitok/base.h"

enum {
    EQ_UNIGRAM_MAX_CHARS = 31,     /* in a token */
    EQ_UNIGRAM_WINDOW_BYTES = 4096, /* in a string that is searched */
    EQ_UNIGRAM_WORD_CHARS = 63,    /* in a word that is aligned */
    EQ_UNIGRAM_AT_BOUNDARY = 2,    /* the agreement of a cut between tokens that is a morpheme boundary */
    EQ_UNIGRAM_OFF_BOUNDARY = -1   /* the agreement of any other cut inside a word */
};

/* Cuts each text into windows of at most EQ_UNIGRAM_WINDOW_BYTES, before a space or after a nearby LF. Appends
 * their int64 offsets into texts->data, one more than there are windows, and for each the int64 index of its text. */
eq_status eq_unigram_windows(const eq_strings *texts, eq_buffer *offsets, eq_buffer *rows, eq_error *error);

typedef struct eq_unigram eq_unigram;

/* A token's id is its index. Fails if a token is not UTF-8, or has more than EQ_UNIGRAM_MAX_CHARS characters. An empty
 * token is never used, and of equal tokens only the first is. */
eq_status eq_unigram_new(const eq_strings *tokens, eq_unigram **vocabulary, eq_error *error);
void eq_unigram_free(eq_unigram *vocabulary);

/* Strings that might become tokens. A string may be listed many times, each with an int64 end and an int64 count. */
typedef struct {
    eq_buffer *bytes, *ends, *counts;
} eq_unigram_candidates;

typedef struct {
    int64_t uses;
    int64_t windows; /* how many windows use it */
    int64_t loss;    /* summed over its uses: how many more tokens the best path without that use has */
} eq_unigram_usage;

/* Finds the shortest path through each window, the longest last token winning ties. Adds, times the window's weight, to
 * `usage` (one for each token) and to `tokens`. Unless `candidates` is NULL, appends each two adjacent tokens, joined,
 * and each character that is no token, with the number of tokens that it would save. */
eq_status eq_unigram_count(const eq_unigram *vocabulary, const eq_strings *windows, const int64_t *weights,
                           eq_unigram_usage *usage, int64_t *tokens, const eq_unigram_candidates *candidates,
                           eq_error *error);

typedef struct {
    int64_t uses;
    int64_t wanted; /* how often it would be used if agreement broke ties between the shortest paths */
    int64_t loss;   /* summed over its uses: how much less the best path without that use agrees */
} eq_unigram_agreement;

typedef struct {
    int64_t boundaries, cuts, shared;
} eq_unigram_overlap;

/* Compares the encoder's path through each word with its morpheme boundaries. That path has the fewest tokens, then the
 * least sum of `ties` (one for each token), then the longest last token. `boundaries` has an entry for each byte of the
 * words, which is not 0 where a morpheme starts. Longer words than EQ_UNIGRAM_WORD_CHARS are skipped.
 *
 * Adds, times the word's weight, to `agreement` (one for each token) and to `overlap`. Unless `candidates` is NULL,
 * appends each run of morphemes that, as a token, would raise agreement without adding tokens, and by how much. */
eq_status eq_unigram_align(const eq_unigram *vocabulary, const uint8_t *ties, const eq_strings *words,
                           const int64_t *weights, const uint8_t *boundaries, eq_unigram_agreement *agreement,
                           eq_unigram_overlap *overlap, const eq_unigram_candidates *candidates, eq_error *error);

#endif
