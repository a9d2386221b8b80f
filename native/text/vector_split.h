/* The split rules as shifts and ANDs on the class masks of a block of 64 bytes. Each block begins where a word does, so
 * no state is carried from one block to the next. */
#include <string.h>

#include "text/vector_details.h"

/* Whether a word starts at a byte can depend on the three bytes after it, so a block decides only the bytes before this
 * one. */
enum { DECIDED = BLOCK - 4 };

/* How many words a block usually has at most, and how many if it is mostly characters of several bytes. */
enum { WORDS = 16, WIDE_WORDS = 10 };

/* Returns the place of the lowest set bit. If `mask` is 0 the result is arbitrary, but the call is safe. */
static inline size_t trailing_zeros(uint64_t mask) {
#ifdef __BMI__
    return _tzcnt_u64(mask);
#else
    return (size_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
#endif
}

static inline uint64_t run_starts(uint64_t mask) { return mask & ~(mask << 1); }

static inline uint64_t next_characters(uint64_t starts, uint64_t tail) { return ((starts << 1) + tail) & ~tail; }

/* Returns the last character of each run of whitespace. It belongs to the next word, unless the character after it is
 * in `apart`. */
static inline uint64_t last_blanks(uint64_t blank, const classes *is, uint64_t apart) {
    uint64_t last = blank & ~((is->white | apart) >> 1);
    while (last & is->tail) last = (last & ~is->tail) | (last & is->tail) >> 1;
    return last;
}

static inline uint64_t whitespace_starts(const classes *is, uint64_t other, uint64_t apart, bool last_block) {
    uint64_t blank = is->white & ~is->line_end;
    uint64_t after_symbols = is->line_end & ~(is->line_end + (is->line_end & other << 1));
    uint64_t starts = run_starts(is->white & ~after_symbols) | last_blanks(blank, is, apart);
    /* Indentation is a word of its own, unless another line end follows it. */
    for (uint64_t indents = blank & is->line_end << 1; indents; indents &= indents - 1) {
        uint64_t indent = indents & -indents, following = (blank + indent) & ~blank;
        if (following ? !(following & is->line_end) : last_block) starts |= indent;
    }
    return starts;
}

static inline uint64_t every_third_digit(uint64_t group, const classes *is) {
    uint64_t starts = 0;
    while (group) {
        starts |= group;
        for (int digits = 0; digits < 3; digits++) group = next_characters(group, is->tail) & is->digit;
    }
    return starts;
}

static inline uint64_t digit_starts(const eq_split_rule *rule, const classes *is) {
    if (rule->digits == EQ_DIGITS_RUNS || rule->family == EQ_SPLIT_GPT2)
        return run_starts(is->digit) & ~(is->space << 1);
    if (eq_groups_from_right(rule)) return run_starts(is->digit); /* groups_from_right adds the rest */
    if (eq_digit_group(rule) == 1) return is->digit & ~is->tail;
    return every_third_digit(run_starts(is->digit), is);
}

/* The first group of a run depends on the run's end, which may lie past the block. The others are threes. */
static uint64_t groups_from_right(const eq_split_rule *rule, const classes *is, const uint8_t *text, size_t size,
                                  size_t start) {
    uint64_t seconds = 0;
    for (uint64_t runs = run_starts(is->digit); runs; runs &= runs - 1) {
        size_t end = eq_word_end(rule, text, size, start + (size_t)__builtin_ctzll(runs)) - start;
        if (end < BLOCK) seconds |= UINT64_C(1) << end;
    }
    return every_third_digit(seconds & is->digit, is);
}

static inline uint64_t word_starts(const eq_split_rule *rule, const classes *is, const uint8_t *block,
                                   bool last_block) {
    uint64_t other = ~(is->letter | is->digit | is->white), symbols = run_starts(other) & ~(is->space << 1);
    uint64_t starts = symbols | digit_starts(rule, is), led;
    if (eq_like_gpt2(rule)) {
        starts |= run_starts(is->white) | last_blanks(is->white, is, rule->family == EQ_SPLIT_GPT2 ? 0 : is->digit);
        led = is->space << 1;
    } else {
        starts |= whitespace_starts(is, other, 0, last_block);
        led = (is->white & ~is->line_end) << 1 | next_characters(symbols, is->tail);
    }
    starts |= run_starts(is->letter) & ~led;
    if (rule->phrases) starts &= ~(is->space & is->letter << 1 & is->letter >> 1);
    if (eq_like_o200k(rule)) return starts;
    for (uint64_t quotes = symbols & is->apostrophe; quotes; quotes &= quotes - 1) {
        uint64_t quote = quotes & -quotes;
        size_t length = eq_contraction(rule, block, BLOCK_READ, (size_t)__builtin_ctzll(quote));
        if (length) starts = (starts & ~(quote << 1)) | quote << length;
    }
    return starts;
}

/* Returns the bits below the lowest set bit of `unsure`. What masks cannot decide is left to eq_word_end. */
static inline uint64_t before_first(uint64_t unsure) { return (unsure & -unsure) - 1; }

static inline uint64_t cased_starts(const eq_split_rule *rule, const classes *is, const uint8_t *block, bool last_block,
                                    uint64_t *sure) {
    cases has = find_cases(block, is);
    uint64_t other = ~(is->letter | is->digit | is->white), caseless = is->letter & ~(has.upper | has.lower);
    uint64_t upper = rule->family == EQ_SPLIT_AYA ? 0 : has.upper;
    uint64_t starts = word_starts(rule, is, block, last_block) | (upper & has.lower << 1), last_end = 0;
    *sure = before_first((upper & caseless << 1) | (has.slash & is->line_end << 1) |
                         marks_among(block, caseless & other << 1));
    for (uint64_t quotes = rule->family != EQ_SPLIT_TEKKEN ? is->apostrophe & is->letter << 1 : 0; quotes;
         quotes &= quotes - 1) {
        uint64_t quote = quotes & -quotes;
        size_t length = eq_contraction(rule, block, BLOCK_READ, (size_t)__builtin_ctzll(quote));
        if (!length || quote == last_end) continue;
        last_end = quote << length;
        starts = (starts & ~(last_end - quote)) | last_end;
    }
    return starts;
}

static inline uint64_t deepseek_starts(const eq_split_rule *rule, const classes *is, const uint8_t *block,
                                       bool last_block, uint64_t *sure) {
    uint64_t other = ~(is->letter | is->digit | is->white), symbols = run_starts(other) & ~(is->space << 1);
    kinds has = find_kinds(block, is, other);
    uint64_t letters = is->letter & ~has.cjk, ascii_letters = letters & has.ascii;
    uint64_t after_symbol = (symbols & has.ascii) << 1 & ascii_letters, led = (is->white & ~is->line_end) << 1;
    /* Whether the space before an unusual character starts a word is unsure too. */
    *sure = before_first(has.unusual) >> (has.unusual ? 3 : 0);
    return symbols | digit_starts(rule, is) | run_starts(has.cjk) | (run_starts(letters) & ~(led | after_symbol)) |
           ((ascii_letters + after_symbol) & ~ascii_letters) |
           whitespace_starts(is, other, is->digit | has.cjk, last_block);
}

/* Writes `base` plus the place of each set bit, and returns how many there are. It always writes at least `usually`
 * numbers, because a loop of varying length would be mispredicted in every block. */
static inline size_t write_ends(uint64_t starts, size_t base, size_t *ends, size_t usually) {
    size_t found = (size_t)__builtin_popcountll(starts), written = 0;
#pragma GCC unroll 16
    for (; written < usually; starts &= starts - 1) ends[written++] = base + trailing_zeros(starts);
    for (; written < found; starts &= starts - 1) ends[written++] = base + trailing_zeros(starts);
    return found;
}

static size_t split_at_spaces(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start, size_t *ends,
                              size_t capacity) {
    uint64_t runs = rule->family == EQ_SPLIT_SPACES ? UINT64_MAX : 0;
    size_t found = 0;
    /* Blocks overlap by a byte, so that each sees what is before its first start. */
    for (size_t at = start; size - at >= BLOCK; at += BLOCK - 1) {
        uint64_t spaces = 0;
        if (found + BLOCK > capacity) return found;
        EACH_LANE(i) spaces |= equal(load(text + at + i), splat(' ')) << i;
        found += write_ends(spaces & ~(spaces << 1 & runs) & ~UINT64_C(1), at, ends + found, WORDS);
    }
    for (start = found ? ends[found - 1] : start; start < size && found < capacity;)
        ends[found++] = start = eq_word_end(rule, text, size, start);
    return found;
}

/* `detailed` is set for the rules that need letter case or other details. It is a constant in each caller, so the other
 * rules do not pay for them. */
static inline __attribute__((always_inline)) size_t split_by_class(const eq_split_rule *rule, const uint8_t *text,
                                                                   size_t size, size_t start, size_t *ends,
                                                                   size_t capacity, bool detailed) {
    const eq_split_rule own = *rule; /* a copy, so that the stores to `ends` cannot alias it */
    classifier state = classifier_of(&own);
    uint8_t padded[BLOCK_READ];
    size_t found = 0;
    while (start < size && found + BLOCK <= capacity) {
        const uint8_t *block = text + start;
        size_t left = size - start;
        if (left < BLOCK_READ) { /* to every rule, endless spaces look like the end of the text */
            memset(padded, ' ', sizeof padded);
            block = memcpy(padded, block, left);
        }
        bool last_block = left <= DECIDED;
        classes is = classify(&state, block);
        is.tail &= ~UINT64_C(1); /* only invalid text starts with one */
        uint64_t decided = (UINT64_C(1) << (last_block ? left : DECIDED)) - 2;
        uint64_t sure = UINT64_MAX, starts;
        if (!detailed) starts = word_starts(&own, &is, block, last_block);
        else if (eq_like_o200k(&own)) starts = cased_starts(&own, &is, block, last_block, &sure);
        else starts = deepseek_starts(&own, &is, block, last_block, &sure);
        if (eq_groups_from_right(&own) && is.digit) starts |= groups_from_right(rule, &is, text, size, start);
        starts &= decided & sure;
        if (last_block && !(decided & ~sure))
            return found + write_ends(starts | UINT64_C(1) << left, start, ends + found, WORDS);
        /* If no word starts in this block, the next block can start at a later letter: the word or phrase ends where
         * one that started there would. */
        uint64_t letters = detailed ? 0 : is.letter & ~is.tail & decided & ~UINT64_C(15);
        if (starts) {
            bool wide = __builtin_popcountll(is.tail) > BLOCK / 4;
            found += wide ? write_ends(starts, start, ends + found, WIDE_WORDS)
                          : write_ends(starts, start, ends + found, WORDS);
            start += (size_t)(63 - __builtin_clzll(starts));
        } else if (letters) {
            start += (size_t)(63 - __builtin_clzll(letters));
        } else {
            ends[found++] = start = eq_word_end(rule, text, size, start);
        }
    }
    return found;
}

static size_t split(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start, size_t *ends,
                    size_t capacity) {
    if (rule->family == EQ_SPLIT_SPACES || rule->family == EQ_SPLIT_EACH_SPACE)
        return split_at_spaces(rule, text, size, start, ends, capacity);
    return rule->family >= EQ_SPLIT_O200K ? split_by_class(rule, text, size, start, ends, capacity, true)
                                          : split_by_class(rule, text, size, start, ends, capacity, false);
}
