/* The steps of a normaliser. A vector search finds where one may apply, and only those places are looked at. */
#ifndef EQ_TEXT_STEPS_H
#define EQ_TEXT_STEPS_H

#include "text/normal_forms.h"
#include "text/search.h"

enum { EQ_FOLDED_CODES = 0x800 };

typedef struct {
    eq_normalizing kind;
    eq_char_set wanted;
    uint8_t folds[EQ_FOLDED_CODES][2]; /* what each member becomes, or zeros for nothing */
    uint8_t stabilities[EQ_LISTED_CODES]; /* for a normal form, what it may do with each character */
} eq_normalizer_step;

/* Fills in a step, which must be all zeros. */
void eq_step_prepare(eq_normalizer_step *step, eq_normalizing kind, const uint32_t *folds, size_t fold_count);

/* The text that the steps are changing, and their working memory. Initialise it to zeros. */
typedef struct {
    eq_buffer text, spare;
    eq_composer composer;
} eq_draft;

void eq_draft_free(eq_draft *draft);

/* Changes `draft->text`. `changes` is NULL, or as for eq_normalizer_trace. */
eq_status eq_step_take(const eq_normalizer_step *step, eq_simd simd, eq_draft *draft, eq_buffer *changes,
                       eq_error *error);

#endif
