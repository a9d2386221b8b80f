/* The split rules as shifts and ANDs on class masks. Each block begins where a word does, so nothing is carried. */
#include <string.h>

#include "text/vector_classes.h"

/* Whether a word starts at a byte can depend on the three after it, so a block decides bytes up to this one. */
enum { DECIDED = BLOCK - 4 };

static inline uint64_t run_starts(uint64_t mask) { return mask & ~(mask << 1); }

static inline uint64_t next_characters(uint64_t starts, uint64_t tail) { return ((starts << 1) + tail) & ~tail; }

/* The last character of a run of whitespace, which is left to the word that follows. */
static inline uint64_t last_blanks(uint64_t blank, const classes *is) {
    uint64_t last = blank & ~(is->white >> 1);
    while (last & is->tail) last = (last & ~is->tail) | (last & is->tail) >> 1;
    return last;
}

static inline uint64_t whitespace_starts(const classes *is, uint64_t other, bool last_block) {
    uint64_t blank = is->white & ~is->line_end;
    uint64_t after_symbols = is->line_end & ~(is->line_end + (is->line_end & other << 1));
    uint64_t starts = run_starts(is->white & ~after_symbols) | last_blanks(blank, is);
    /* Indentation is a word of its own, unless another line end follows it. */
    for (uint64_t indents = blank & is->line_end << 1; indents; indents &= indents - 1) {
        uint64_t indent = indents & -indents, following = (blank + indent) & ~blank;
        if (following ? !(following & is->line_end) : last_block) starts |= indent;
    }
    return starts;
}

static inline uint64_t digit_starts(const eq_split_rule *rule, const classes *is) {
    if (rule->digit_runs || rule->family == EQ_SPLIT_GPT2) return run_starts(is->digit) & ~(is->space << 1);
    if (rule->family != EQ_SPLIT_LLAMA3) return is->digit & ~is->tail;
    uint64_t starts = 0;
    for (uint64_t group = run_starts(is->digit); group;) {
        starts |= group;
        for (int digits = 0; digits < 3; digits++) group = next_characters(group, is->tail) & is->digit;
    }
    return starts;
}

static inline uint64_t word_starts(const eq_split_rule *rule, const classes *is, const uint8_t *block,
                                   bool last_block) {
    uint64_t other = ~(is->letter | is->digit | is->white), symbols = run_starts(other) & ~(is->space << 1);
    uint64_t starts = symbols | digit_starts(rule, is), led;
    if (rule->family == EQ_SPLIT_GPT2) {
        starts |= run_starts(is->white) | last_blanks(is->white, is);
        led = is->space << 1;
    } else {
        starts |= whitespace_starts(is, other, last_block);
        led = (is->white & ~is->line_end) << 1 | next_characters(symbols, is->tail);
    }
    starts |= run_starts(is->letter) & ~led;
    if (rule->phrases) starts &= ~(is->space & is->letter << 1 & is->letter >> 1);
    for (uint64_t quotes = symbols & is->apostrophe; quotes; quotes &= quotes - 1) {
        uint64_t quote = quotes & -quotes;
        size_t length = eq_contraction(rule, block, BLOCK_READ, (size_t)__builtin_ctzll(quote));
        if (length) starts = (starts & ~(quote << 1)) | quote << length;
    }
    return starts;
}

/* Writes in eights, past the true count, because a loop of varying length would be mispredicted in every block. */
static inline size_t write_ends(uint64_t starts, size_t base, size_t *ends) {
    size_t found = (size_t)__builtin_popcountll(starts), written = 0;
    do {
        for (int i = 0; i < 8; i++, starts &= starts - 1)
            ends[written++] = base + (size_t)__builtin_ctzll(starts | UINT64_C(1) << 63);
    } while (written < found || written < 16);
    return found;
}

static bool counts_private_use(const eq_split_rule *rule) {
    for (uint32_t i = 0; i < rule->range_count; i++)
        if (rule->letters[i][0] <= 0xE000 && rule->letters[i][1] >= 0xF8FF) return true;
    return false;
}

static size_t split(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start, size_t *ends,
                    size_t capacity) {
    const eq_split_rule own = *rule; /* a copy, which the stores to `ends` cannot be suspected of changing */
    bool private_use = counts_private_use(rule);
    uint8_t padded[BLOCK_READ];
    size_t found = 0;
    while (start < size && found + BLOCK <= capacity) {
        const uint8_t *block = text + start;
        size_t left = size - start;
        if (left < BLOCK_READ) { /* no rule tells spaces that go on for ever from the end of the text */
            memset(padded, ' ', sizeof padded);
            block = memcpy(padded, block, left);
        }
        bool last_block = left <= DECIDED;
        classes is = classify(&own, private_use, block);
        is.tail &= ~UINT64_C(1); /* only invalid text starts with one */
        uint64_t decided = (UINT64_C(1) << (last_block ? left : DECIDED)) - 2;
        uint64_t starts = word_starts(&own, &is, block, last_block) & decided;
        if (last_block) return found + write_ends(starts | UINT64_C(1) << left, start, ends + found);
        /* From one of its later letters, a long word or phrase goes on as one that started there would. */
        uint64_t letters = is.letter & ~is.tail & decided & ~UINT64_C(15);
        if (starts) {
            found += write_ends(starts, start, ends + found);
            start += (size_t)(63 - __builtin_clzll(starts));
        } else if (letters) {
            start += (size_t)(63 - __builtin_clzll(letters));
        } else {
            ends[found++] = start = eq_word_end(rule, text, size, start);
        }
    }
    return found;
}
