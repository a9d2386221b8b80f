/* An encoder's state, and the steps that encoding one text and encoding many have in common. */
#ifndef EQ_RUNTIME_ENCODER_H
#define EQ_RUNTIME_ENCODER_H

#include "runtime/automaton.h"
#include "runtime/viterbi.h"
#include "runtime/words.h"
#include "text/normalizer.h"

/* Small enough that a prepared block is still in the processor's cache when it is split. */
enum { EQ_TEXT_BLOCK = 32 << 10 };

struct eq_encoder {
    const eq_trie *keep;
    const eq_normalizer *normalizer;
    eq_simd simd;
    eq_draft draft;
    eq_path_finder paths;
    size_t rewritten, growth; /* bytes seen; and eq_word_growth, once enough were seen to pay for computing it */
    eq_buffer prepared, ids;
    eq_word_cache own_cache;
    eq_matcher matcher; /* last, since most of it is scratch that a short text never touches */
};

typedef struct {
    eq_encoder *encoder;
    eq_buffer *ids;
    eq_search *search; /* NULL unless the search is fused */
    eq_error *error;
} eq_encoding;

/* How far a text has been prepared: normalised, rewritten or spaced. A model has only one of the three. */
typedef struct {
    eq_normalizer_state normalizing;
    eq_spacing_state spacing;
} eq_preparation;

eq_status eq_check_utf8(const eq_encoding *run, const uint8_t *text, size_t size);

/* Makes room in `run->ids`, and in the cache, for what this much text is likely to need. */
eq_status eq_expect(const eq_encoding *run, size_t bytes);

bool eq_needs_preparing(const eq_encoder *encoder);

/* Appends about `block` of the `left` bytes to the encoder's `prepared`, and says how many it has `taken`. */
eq_status eq_prepare_block(const eq_encoding *run, eq_preparation *state, const uint8_t *text, size_t left,
                           size_t block, size_t *taken);

/* Whether this text can be split before it is rewritten. Contractions that have a letter after them still need care. */
bool eq_can_rewrite_last(eq_encoder *encoder, const uint8_t *text, size_t size);

/* Returns the first apostrophe from `from` up to `until` that may begin a contraction with a letter after it, or
 * `until` if there is none. */
size_t eq_open_contraction(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t from, size_t until);

/* Calls eq_split with the model's rule. If the model has none, this cuts at spaces where that cannot change the ids. */
size_t eq_split_words(const eq_encoder *encoder, const uint8_t *text, size_t size, size_t start, size_t *ends,
                      size_t capacity);

/* Appends one text's ids. Bytes up to `readable` may be read. `later` says that an added token comes before it. */
eq_status eq_encode_text(const eq_encoding *run, eq_step step, const uint8_t *text, size_t size, size_t readable,
                         bool later);

#endif
