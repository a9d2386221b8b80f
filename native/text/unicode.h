/* Reading characters, and the classes that split rules are made of. */
#ifndef EQ_TEXT_UNICODE_H
#define EQ_TEXT_UNICODE_H

#include "equitok/text.h"

typedef enum { EQ_END = 0, EQ_OTHER = '.', EQ_LETTER = 'L', EQ_MARK = 'M', EQ_DIGIT = 'N', EQ_SPACE = 'S' } eq_class;

typedef enum { EQ_LETTERS, EQ_LETTERS_AND_MARKS, EQ_DIGITS_AND_SPACES, EQ_PAGE_MAPS } eq_page_map;

/* What NFC and NFKC may do with a character. A base changes only with what follows it, and only the last two can affect
 * what is before them. */
typedef enum { EQ_INERT = '.', EQ_BASE = 'b', EQ_MAY_CHANGE = 'c', EQ_MAY_MOVE = 'm', EQ_MAY_JOIN = 'j' } eq_stability;

/* The Unicode categories Lu and Lt are EQ_UPPER, Ll is EQ_LOWER, and P and S are EQ_SYMBOL. */
typedef enum { EQ_NO_DETAIL = '.', EQ_UPPER = 'U', EQ_LOWER = 'l', EQ_SYMBOL = 'P' } eq_detail;

/* A character's part in grapheme clusters. Spacing marks and the zero-width joiner count as extending. */
typedef enum { EQ_ALONE = '.', EQ_EXTEND = 'e', EQ_CONTROL = 'c', EQ_PREPEND = 'p' } eq_grapheme;

enum { EQ_CLASS_ROW = 64, EQ_REPLACEMENT = 0xFFFD };

extern const uint16_t eq_class_index[EQ_CODE_POINTS / EQ_CLASS_ROW];
extern const char eq_class_rows[][EQ_CLASS_ROW + 1];
extern const uint16_t eq_stability_index[EQ_CODE_POINTS / EQ_CLASS_ROW];
extern const char eq_stability_rows[][EQ_CLASS_ROW + 1];
extern const uint16_t eq_detail_index[EQ_CODE_POINTS / EQ_CLASS_ROW];
extern const char eq_detail_rows[][EQ_CLASS_ROW + 1];
extern const uint16_t eq_grapheme_index[EQ_CODE_POINTS / EQ_CLASS_ROW];
extern const char eq_grapheme_rows[][EQ_CLASS_ROW + 1];
/* For each page of 128 code points below U+10000, maps with a bit per code point. */
extern const uint8_t eq_page_index[0x10000 / 128];
extern const uint8_t eq_page_maps[][EQ_PAGE_MAPS][16];

typedef struct {
    uint32_t code, size;
} eq_char;

static inline const uint8_t *eq_text_of(const eq_strings *texts, size_t i) { return texts->data + texts->offsets[i]; }

static inline size_t eq_size_of(const eq_strings *texts, size_t i) {
    return (size_t)(texts->offsets[i + 1] - texts->offsets[i]);
}

static inline bool eq_continues(uint8_t byte) { return (byte & 0xC0) == 0x80; }

static inline bool eq_ends_line(uint8_t byte) { return byte == '\n' || byte == '\r'; }

/* The character at `at`, which is below `size`. It does not validate, but stays inside the text and the tables. */
static inline eq_char eq_decode(const uint8_t *text, size_t size, size_t at) {
    const uint8_t *bytes = text + at;
    uint32_t lead = bytes[0];
    size_t left = size - at;
    if (lead < 0x80) return (eq_char){lead, 1};
    if (lead < 0xE0 && left >= 2) return (eq_char){(lead & 31) << 6 | (bytes[1] & 63u), 2};
    if (lead < 0xF0 && left >= 3) return (eq_char){(lead & 15) << 12 | (bytes[1] & 63u) << 6 | (bytes[2] & 63u), 3};
    if (left < 4) return (eq_char){EQ_REPLACEMENT, 1};
    uint32_t code = (lead & 7) << 18 | (bytes[1] & 63u) << 12 | (bytes[2] & 63u) << 6 | (bytes[3] & 63u);
    return (eq_char){code < EQ_CODE_POINTS ? code : EQ_REPLACEMENT, 4};
}

/* Writes the text's code points to `codes`, which has room for `size`, and returns how many there are: one for every
 * byte that is not a continuation byte. Invalid UTF-8 gives arbitrary code points, but is safe. */
size_t eq_decode_all(const uint8_t *text, size_t size, uint32_t *codes);

static inline eq_class eq_class_of(uint32_t code) {
    return (eq_class)eq_class_rows[eq_class_index[code / EQ_CLASS_ROW]][code % EQ_CLASS_ROW];
}

static inline eq_stability eq_stability_of(uint32_t code) {
    return (eq_stability)eq_stability_rows[eq_stability_index[code / EQ_CLASS_ROW]][code % EQ_CLASS_ROW];
}

static inline eq_detail eq_detail_of(uint32_t code) {
    return (eq_detail)eq_detail_rows[eq_detail_index[code / EQ_CLASS_ROW]][code % EQ_CLASS_ROW];
}

static inline eq_grapheme eq_grapheme_of(uint32_t code) {
    return (eq_grapheme)eq_grapheme_rows[eq_grapheme_index[code / EQ_CLASS_ROW]][code % EQ_CLASS_ROW];
}

static inline bool eq_marks_are_letters(const eq_split_rule *rule) {
    return rule->family == EQ_SPLIT_OURS || rule->family >= EQ_SPLIT_O200K;
}

/* A character's class under a rule. It is never EQ_MARK: a mark is a letter in some families and a symbol in others. */
static inline eq_class eq_class_under(const eq_split_rule *rule, uint32_t code) {
    eq_class found = eq_class_of(code);
    if (found != EQ_OTHER && found != EQ_MARK) return found;
    if (found == EQ_MARK && eq_marks_are_letters(rule)) return EQ_LETTER;
    for (uint32_t i = 0; i < rule->range_count; i++)
        if (code >= rule->letters[i][0] && code <= rule->letters[i][1]) return EQ_LETTER;
    return EQ_OTHER;
}

#endif
