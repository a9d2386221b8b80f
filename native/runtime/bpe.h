/* BPE encoding of words (Sennrich et al. 2016, arXiv 1508.07909): their first symbols, and then the merges. */
#ifndef EQ_RUNTIME_BPE_H
#define EQ_RUNTIME_BPE_H

#include "runtime/premerge.h"

typedef struct {
    const eq_model *model;
    uint32_t limit;        /* only the merges below this rank are applied */
    size_t words;          /* how many words have been encoded */
    eq_premerge *premerge; /* made once there have been enough words to pay for it */
    eq_buffer padded;
} eq_bpe;

void eq_bpe_free(eq_bpe *bpe);

/* Encodes each word into its sequence, whose `count` is the word's size on entry and which has room for that many ids.
 * `readable` is the end of the text that the words lie in, or NULL if they may be invalid UTF-8. This overwrites the
 * pointers in `words`. */
eq_status eq_bpe_words(eq_bpe *bpe, const uint8_t **words, const uint8_t *readable, eq_sequence *sequences,
                       size_t count, eq_error *error);

#endif
