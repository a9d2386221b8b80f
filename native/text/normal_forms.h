/* NFC and NFKC (UAX 15), by the Unicode data of `tokenizers` 0.2x. */
#ifndef EQ_TEXT_NORMAL_FORMS_H
#define EQ_TEXT_NORMAL_FORMS_H

#include "equitok/text.h"

/* A row holds a key in its high bits and a value in its low 24. Rows are sorted by key, and keys may repeat. */
typedef struct {
    const uint64_t *rows;
    size_t count;
} eq_sorted_table;

/* From a character to each part of its full decomposition: in NFD, and in NFKD if that differs. */
extern const eq_sorted_table eq_canonical_parts, eq_compatible_parts;
extern const eq_sorted_table eq_combining_classes;
/* From a pair of characters, as `first << 20 | second`, to the character that they compose. */
extern const eq_sorted_table eq_compositions;

enum { EQ_KNOWN_SPAN_BITS = 8 };

typedef struct {
    uint64_t span; /* its bytes, the last of which is never 0 */
    uint8_t compatible, size, normalized[14];
} eq_known_span;

/* Working memory, with a cache of the short spans that a text repeats most. Initialise it to zeros. */
typedef struct {
    eq_buffer characters;
    eq_known_span known[1 << EQ_KNOWN_SPAN_BITS];
} eq_composer;

/* Whether a character has a canonical decomposition or, if `compatible`, one of either kind. */
bool eq_decomposes(uint32_t code, bool compatible);

/* Whether a character can compose with one that follows it. */
bool eq_starts_composition(uint32_t code);

/* Appends a span in NFC, or if `compatible` in NFKC. Eight bytes may be read from its start, however short it is. */
eq_status eq_compose(eq_composer *composer, bool compatible, const uint8_t *span, size_t size, eq_buffer *output,
                     eq_error *error);

#endif
