/* Unigram encoding (Kudo 2018, arXiv 1804.10959): the tokens whose scores have the highest sum.
 *
 * An Aho-Corasick automaton over characters finds the tokens that end at each one, and Viterbi's algorithm chooses. */
#ifndef EQ_RUNTIME_VITERBI_H
#define EQ_RUNTIME_VITERBI_H

#include "runtime/integer_paths.h"
#include "runtime/merge.h"

/* A step has a token's length in characters in its high bits, and its id in the low ones. The id EQ_MAX_TOKENS stands
 * for an unknown character. */
enum { EQ_MAX_STEP = (1 << (32 - EQ_ID_BITS)) - 1, EQ_ENDINGS = 5 };

static inline uint32_t eq_step_length(uint32_t step) { return step >> EQ_ID_BITS; }
static inline uint32_t eq_step_id(uint32_t step) { return step & EQ_MAX_TOKENS; }

/* The tokens that end at one place, longest first, in one cache line. The last has one character, and entries are
 * repeated to fill the list. endings[i + 1] starts with token i, and endings[0] has only the unknown character. */
struct eq_endings {
    double scores[EQ_ENDINGS];
    uint32_t steps[EQ_ENDINGS];
    uint32_t more; /* the index of the list that continues this one, or 0 */
};

/* The keys of `trie` are valid UTF-8, and it does not point into `image`. */
eq_status eq_token_finder_build(const eq_trie *trie, const double *scores, double unknown_score, eq_buffer *image,
                                eq_error *error);
void eq_token_finder_read(eq_token_finder *unigram, eq_cursor *cursor, uint32_t tokens);

/* Encodes each word by itself into its sequence, whose `count` is the word's size on entry and which has room for that
 * many ids. */
eq_status eq_best_path_words(const eq_model *model, const uint8_t *const *words, eq_sequence *sequences, size_t count,
                             eq_buffer *scratch, eq_error *error);

static inline bool eq_is_unsplit_unigram(const eq_model *model) {
    return model->matching == EQ_MATCH_UNIGRAM && model->rule.family == EQ_SPLIT_NONE;
}

/* The tables that speed up a model with no split rule. They are built once there has been enough text to pay for them,
 * and all encoders that share a word cache share them too. */
typedef struct eq_unigram_table {
    eq_transitions transitions;
    eq_integer_costs costs; /* all zeros unless the scores allow them */
} eq_unigram_table;

void eq_unigram_table_free(eq_unigram_table *table);

/* What one encoder keeps for a model with no split rule. */
typedef struct {
    eq_buffer lattice;
    eq_word_cache *shared;
} eq_path_finder;

/* Appends the ids of the next part of a text with no split rule. Unless it is the `last`, this stops at a place that no
 * token spans, and writes how many bytes it has `consumed`. */
eq_status eq_best_path_feed(const eq_model *model, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                            eq_path_finder *finder, eq_buffer *ids, size_t *consumed, eq_error *error);

/* Whether eq_best_path_rows may be called. `size` bytes of text are about to be encoded. */
bool eq_best_path_takes_rows(const eq_model *model, eq_path_finder *finder, size_t size);

/* Encodes `count` short texts together, which is faster than one by one. They lie end to end from the start of `text`,
 * and `offsets` says where each one ends. Each offset is replaced by the number of ids in `ids` after that text. */
eq_status eq_best_path_rows(const eq_model *model, eq_path_finder *finder, const uint8_t *text, int64_t *offsets,
                            size_t count, eq_buffer *ids, eq_error *error);

#endif
