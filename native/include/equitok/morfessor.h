/* Morfessor Baseline: training on a list of words, and Viterbi segmentation with the morphs it finds.
 * Costs are in nats, and the same on every processor. */
#ifndef EQUITOK_MORFESSOR_H
#define EQUITOK_MORFESSOR_H

#include "equitok/base.h"

/* In characters. Re-splitting a word takes time that grows with the square of its length. */
enum { EQ_MORFESSOR_MAX_WORD = 100 };

/* The natural logarithm of a count, without the C library, whose last bit differs between platforms. Zero gives 0. */
double eq_morfessor_log(int64_t count);

typedef struct eq_morfessor eq_morfessor;

/* Starts with every word as a morph. Counts are positive and already dampened. The words are copied. */
eq_status eq_morfessor_new(const eq_strings *words, const int64_t *counts, uint64_t seed, eq_morfessor **trainer,
                           eq_error *error);
void eq_morfessor_free(eq_morfessor *trainer);

/* Re-splits every word once, in shuffled order. With `skips`, so is a part, however many words share it.
 * After a failure the trainer can only be freed. */
eq_status eq_morfessor_epoch(eq_morfessor *trainer, double corpus_weight, bool skips, eq_error *error);
double eq_morfessor_cost(const eq_morfessor *trainer, double corpus_weight);
int64_t eq_morfessor_morph_types(const eq_morfessor *trainer);

/* Appends each node of the split trees: its text to `text`, and four int64 to `rows`: where its text ends, its count,
 * its count as a whole word, and the length in characters of its left part (0 for a morph). */
eq_status eq_morfessor_export(const eq_morfessor *trainer, eq_buffer *text, eq_buffer *rows, eq_error *error);

typedef struct eq_viterbi eq_viterbi;

/* A model from distinct morphs, their positive counts, and the number of word tokens they were counted in. */
eq_status eq_viterbi_new(const eq_strings *morphs, const int64_t *counts, int64_t word_tokens, double corpus_weight,
                         eq_viterbi **model, eq_error *error);
void eq_viterbi_free(eq_viterbi *model);
double eq_viterbi_model_cost(const eq_viterbi *model);

/* Both set to 1 the entry of `cuts` for each byte that starts a morph other than its word's first. `cuts` is zeroed
 * by the caller and has one entry per byte of the strings. A word longer than the limit gets no cuts.
 * `_words` takes each string as one word. `_text` takes each run of the model's characters as one. */
eq_status eq_viterbi_cut_words(const eq_viterbi *model, const eq_strings *words, uint8_t *cuts, eq_error *error);
eq_status eq_viterbi_cut_text(const eq_viterbi *model, const eq_strings *texts, uint8_t *cuts, eq_error *error);

#endif
