/* The split rules, one word at a time. Vector kernels fall back on these. */
#ifndef EQ_TEXT_WORDS_H
#define EQ_TEXT_WORDS_H

#include "text/unicode.h"

/* The end of the word that starts at `start`, which is below `size`. */
size_t eq_word_end(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start);

/* The length of the contraction, such as 'll, that starts at the apostrophe at `at`; 0 if there is none. */
size_t eq_contraction(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t at);

/* Whether the rule is o200k's or a variant of it. All but Aya's cut a word where lower case turns to upper. */
static inline bool eq_like_o200k(const eq_split_rule *rule) {
    return rule->family == EQ_SPLIT_O200K || rule->family == EQ_SPLIT_TEKKEN || rule->family == EQ_SPLIT_AYA;
}

/* Whether digits are grouped in threes from the right. */
static inline bool eq_groups_from_right(const eq_split_rule *rule) {
    return rule->digits == EQ_DIGITS_RIGHT3 || rule->family == EQ_SPLIT_AYA;
}

/* Whether the rule is GPT-2's, with or without its digits set apart first. */
static inline bool eq_like_gpt2(const eq_split_rule *rule) {
    return rule->family == EQ_SPLIT_GPT2 || rule->family == EQ_SPLIT_GPT2_DIGITS;
}

/* The most digits in a word, unless the rule keeps whole runs. */
static inline int eq_digit_group(const eq_split_rule *rule) {
    bool threes = rule->family == EQ_SPLIT_LLAMA3 || rule->family == EQ_SPLIT_O200K || rule->family == EQ_SPLIT_AYA;
    return threes || rule->family == EQ_SPLIT_DEEPSEEK || rule->digits >= EQ_DIGITS_LEFT3 ? 3 : 1;
}

/* The Han and kana that DeepSeek's rule sets apart. */
static inline bool eq_is_cjk(uint32_t code) { return code - 0x4E00 <= 0x9FA5 - 0x4E00 || code - 0x3040 < 0xC0; }

#endif
