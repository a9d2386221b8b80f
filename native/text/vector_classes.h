/* Sorts 64 bytes into one bit mask per character class, over the lane operations of the file that includes this. */
#include "text/vector_pages.h"

/* Bit i describes byte i. Every byte of a character is in that character's class. `tail` marks continuation bytes. */
typedef struct {
    uint64_t letter, digit, white, space, line_end, apostrophe, tail;
} classes;

/* What the blocks of one text share. */
typedef struct {
    const eq_split_rule *rule;
    eq_page_map letters;
    bool private_use; /* all of U+E000 to U+F8FF are letters */
    page recent;      /* the page last looked up, which the next block is likely to need. Its size starts as 0. */
} classifier;

static inline classifier classifier_of(const eq_split_rule *rule) {
    classifier made = {rule, eq_marks_are_letters(rule) ? EQ_LETTERS_AND_MARKS : EQ_LETTERS, false, {0}};
    for (uint32_t i = 0; i < rule->range_count; i++)
        made.private_use |= rule->letters[i][0] <= 0xE000 && rule->letters[i][1] >= 0xF8FF;
    return made;
}

static inline uint64_t in_range(lane bytes, uint8_t first, uint8_t last) {
    return signed_below(plus(bytes, splat((uint8_t)(0x80 - first))), splat((uint8_t)(0x81 + last - first)));
}

static inline const uint8_t *map_of(unsigned number, eq_page_map map) {
    return eq_page_maps[eq_page_index[number]][map];
}

/* Returns the bytes that begin a letter of a script with too many pages to look up one by one: Ethiopic, Han, Hangul
 * and, where they are letters, the private-use characters. A few Han and Hangul characters are left to their pages. */
static inline uint64_t letters_of_large_scripts(const classifier *state, const uint8_t *block) {
    enum { ETHIOPIC = 0x1200 >> 7, ETHIOPIC_PAGES = 3 };
    uint64_t found = 0, ethiopic = 0, ethiopic_letters = 0;
    EACH_LANE(i) {
        lane first = load(block + i);
        uint64_t from_4e00 = equal(first, splat(0xE4)) & in_range(load(block + i + 1), 0xB8, 0xBF);
        found |= (from_4e00 | in_range(first, 0xE5, 0xE9) | in_range(first, 0xEB, 0xEC)) << i;
        ethiopic |= equal(first, splat(0xE1)) << i;
    }
    if (state->private_use) EACH_LANE(i) {
        lane first = load(block + i);
        uint64_t below_f900 = equal(first, splat(0xEF)) & signed_below(load(block + i + 1), splat(0xA4));
        found |= (equal(first, splat(0xEE)) | below_f900) << i;
    }
    if (ethiopic) EACH_LANE(i) {
        lane odd = either(load(block + i + 1), splat(1)), rows = rows_of(block + i + 1), row = splat(0);
        for (unsigned p = 0; p < ETHIOPIC_PAGES; p++) {
            lane in_map = look_up(map_of(ETHIOPIC + p, state->letters), rows);
            row = either(row, keep_if_equal(odd, splat((uint8_t)(0x89 + 2 * p)), in_map));
        }
        ethiopic_letters |= in_row(row, load(block + i + 2)) << i;
    }
    return found | (ethiopic & ethiopic_letters);
}

/* Removes the characters of the recent page from `leads`, the mask of first bytes still to classify. Adds its letters
 * to `is`. Adds to `unsure` those of its other characters that may not be symbols. */
static inline __attribute__((always_inline)) void take_recent_page(const classifier *state, const uint8_t *block,
                                                                   uint64_t *leads, classes *is, uint64_t *unsure) {
    page recent = state->recent;
    uint64_t taken = *leads & in_page(recent, block);
    uint64_t letters = taken & in_page_map(recent, map_of(recent.number, state->letters), block);
    uint64_t others = in_page_map(recent, map_of(recent.number, EQ_DIGITS_AND_SPACES), block);
    *unsure |= taken & ~letters & (state->rule->range_count ? UINT64_MAX : others);
    is->letter |= letters;
    *leads &= ~taken;
}

static inline __attribute__((always_inline)) void classify_leads(classifier *state, const uint8_t *block,
                                                                 uint64_t leads, classes *is) {
    enum { WORTH_A_PAGE = 4 };
    uint64_t unsure = 0;
    if (state->recent.size) take_recent_page(state, block, &leads, is, &unsure);
    for (bool tried_large = false; __builtin_popcountll(leads) >= WORTH_A_PAGE;) {
        const uint8_t *first = block + __builtin_ctzll(leads);
        if (*first >= 0xF0) break;
        if (*first >= 0xE1 && !tried_large) {
            uint64_t letters = leads & letters_of_large_scripts(state, block);
            is->letter |= letters;
            leads &= ~letters;
            state->recent.size = 0;
            tried_large = true;
        } else {
            state->recent = page_of(first);
            take_recent_page(state, block, &leads, is, &unsure);
        }
    }
    for (unsure |= leads; unsure; unsure &= unsure - 1) {
        unsigned at = (unsigned)__builtin_ctzll(unsure);
        eq_class found = eq_class_under(state->rule, eq_decode(block, BLOCK_READ, at).code);
        is->letter |= (uint64_t)(found == EQ_LETTER) << at;
        is->digit |= (uint64_t)(found == EQ_DIGIT) << at;
        is->white |= (uint64_t)(found == EQ_SPACE) << at;
    }
}

/* Extends a mask of first bytes to whole characters. Adding one to a run of continuation bytes carries through it, and
 * no further. */
static inline uint64_t whole_characters(uint64_t starts, uint64_t tail) {
    return starts | (tail & ~(tail + ((starts << 1) & tail)));
}

/* Reads BLOCK_READ bytes. */
static inline __attribute__((always_inline)) classes classify(classifier *state, const uint8_t *block) {
    classes is = {0};
    uint64_t wide = 0;
    EACH_LANE(i) {
        lane bytes = load(block + i);
        is.letter |= in_range(either(bytes, splat(0x20)), 'a', 'z') << i;
        is.digit |= in_range(bytes, '0', '9') << i;
        is.white |= in_range(bytes, '\t', '\r') << i;
        is.space |= equal(bytes, splat(' ')) << i;
        is.line_end |= (equal(bytes, splat('\n')) | equal(bytes, splat('\r'))) << i;
        is.apostrophe |= equal(bytes, splat('\'')) << i;
        wide |= signed_below(bytes, splat(0)) << i;
    }
    is.white |= is.space;
    if (!wide) return is;

    EACH_LANE(i) is.tail |= signed_below(load(block + i), splat(0xC0)) << i;
    classify_leads(state, block, wide & ~is.tail, &is);
    is.letter = whole_characters(is.letter, is.tail);
    is.digit = whole_characters(is.digit, is.tail);
    is.white = whole_characters(is.white, is.tail);
    return is;
}
