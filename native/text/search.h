/* Finding the few places in a text at which a normalising step may have something to do. */
#ifndef EQ_TEXT_SEARCH_H
#define EQ_TEXT_SEARCH_H

#include "equitok/text.h"

/* A search takes at most a window of text, may read EQ_SEARCH_SLACK bytes past it, and may write EQ_SEARCH_PLACES. */
enum { EQ_SEARCH_WINDOW = 4096, EQ_SEARCH_SLACK = 80, EQ_SEARCH_PLACES = EQ_SEARCH_WINDOW + 8 };

static inline bool eq_has_bit(const uint8_t *bits, uint32_t index) { return bits[index / 8] >> index % 8 & 1; }

static inline void eq_set_bit(uint8_t *bits, uint32_t index) { bits[index / 8] |= (uint8_t)(1 << index % 8); }

static inline void eq_char_set_add(eq_char_set *set, uint32_t code) {
    if (code < EQ_LISTED_CODES) eq_set_bit(set->codes, code);
    eq_set_bit(set->first_bytes, code < 0x80              ? code
                                 : code < 0x800           ? 0xC0 | code >> 6
                                 : code < EQ_LISTED_CODES ? 0xE0 | code >> 12
                                                          : 0xF0 | code >> 18);
}

/* Writes where each member starts, in order, and returns how many there are. */
size_t eq_find_members(const eq_char_set *set, eq_simd simd, const uint8_t *text, size_t size, uint16_t *places);

/* Writes the place of the last byte of each character that occurs three times in a row, and returns how many there are.
 * It may report a few other places too. */
size_t eq_find_triples(eq_simd simd, const uint8_t *text, size_t size, uint16_t *places);

#endif
