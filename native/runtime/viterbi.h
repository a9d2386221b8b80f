/* Unigram encoding (Kudo 2018, arXiv 1804.10959): the tokens whose scores have the highest sum.
 *
 * An Aho-Corasick automaton over characters finds the tokens that end at each one, and Viterbi's algorithm chooses. */
#ifndef EQ_RUNTIME_VITERBI_H
#define EQ_RUNTIME_VITERBI_H

#include "runtime/merge.h"
#include "runtime/transitions.h"
#include "runtime/trie.h"

/* A step is a token's length in characters over its id. EQ_MAX_TOKENS as the id is an unknown character. */
enum { EQ_MAX_STEP = (1 << (32 - EQ_ID_BITS)) - 1, EQ_ENDINGS = 5 };

static inline uint32_t eq_step_length(uint32_t step) { return step >> EQ_ID_BITS; }
static inline uint32_t eq_step_id(uint32_t step) { return step & EQ_MAX_TOKENS; }

/* The tokens that end at one place, longest first, in one cache line. The last is of one character. Any may repeat.
 * Token i is the first of endings[i + 1], and endings[0] has only the unknown character. */
struct eq_endings {
    double scores[EQ_ENDINGS];
    uint32_t steps[EQ_ENDINGS];
    uint32_t more; /* the endings that go on from here, or 0 */
};

/* The keys of `trie` are valid UTF-8, and it does not point into `image`. */
eq_status eq_token_finder_build(const eq_trie *trie, const double *scores, double unknown_score, eq_buffer *image,
                                eq_error *error);
void eq_token_finder_read(eq_token_finder *unigram, eq_cursor *cursor, uint32_t tokens);

/* Encodes words apart from each other. Each sequence comes with its word's size, and has room for as many ids. */
eq_status eq_best_path_words(const eq_model *model, const uint8_t *const *words, eq_sequence *sequences, size_t count,
                             eq_buffer *scratch, eq_error *error);

/* What an encoder keeps for text with no split rule. It starts as all zeros. */
typedef struct {
    eq_buffer lattice;
    eq_transitions table; /* made once there has been enough text to pay for it */
    size_t characters;
} eq_path_finder;

void eq_path_finder_free(eq_path_finder *finder);

/* Appends the ids of the next part of one word of any length, up to a place that no token spans unless it is `last`. */
eq_status eq_best_path_feed(const eq_model *model, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                            eq_path_finder *finder, eq_buffer *ids, size_t *consumed, eq_error *error);

#endif
