/* The split rules, one word at a time, in the order of their regular expressions' branches. */
#include "text/kernels.h"

typedef struct {
    const eq_split_rule *rule;
    const uint8_t *text;
    size_t size;
} subject;

static inline eq_class class_at(subject s, size_t at) {
    return at < s.size ? eq_class_under(s.rule, eq_decode(s.text, s.size, at).code) : EQ_END;
}

static inline size_t after(subject s, size_t at) { return at + eq_decode(s.text, s.size, at).size; }

static inline size_t skip(subject s, size_t at, eq_class wanted) {
    while (at < s.size) {
        eq_char next = eq_decode(s.text, s.size, at);
        if (eq_class_under(s.rule, next.code) != wanted) break;
        at += next.size;
    }
    return at;
}

size_t eq_contraction(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t at) {
    int fold = rule->family == EQ_SPLIT_GPT2 ? 0 : 0x20;
    int first = at + 1 < size ? text[at + 1] : 0, second = at + 2 < size ? text[at + 2] : 0;
    if (fold && first == 0xC5 && second == 0xBF) return 3; /* U+017F, the long s, folds to s */
    first |= fold;
    second |= fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
    return ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l') ? 3 : 0;
}

static size_t letters_end(subject s, size_t at) {
    at = skip(s, at, EQ_LETTER);
    while (s.rule->phrases && at < s.size && s.text[at] == ' ' && class_at(s, at + 1) == EQ_LETTER)
        at = skip(s, at + 1, EQ_LETTER);
    return at;
}

static size_t whitespace_end(subject s, size_t start) {
    size_t at = start, last = start, line_end = 0;
    for (; class_at(s, at) == EQ_SPACE; at = after(s, at)) {
        last = at;
        if (eq_ends_line(s.text[at])) line_end = at + 1;
    }
    if (line_end && s.rule->family != EQ_SPLIT_GPT2) return line_end;
    return at < s.size && last > start ? last : at;
}

static size_t chunk_end(subject s, size_t start) {
    if (eq_ends_line(s.text[start])) return start + 1;
    size_t at = start, space = 0;
    for (int chars = 0; chars < EQ_SPLIT_CHUNK_CHARS; chars++) {
        at = after(s, at);
        if (at == s.size || eq_ends_line(s.text[at])) return at;
        if (s.text[at] == ' ') space = at;
    }
    return space ? space : at;
}

size_t eq_word_end(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start) {
    subject s = {rule, text, size};
    if (rule->family == EQ_SPLIT_CHUNKS) return chunk_end(s, start);
    bool gpt2 = rule->family == EQ_SPLIT_GPT2, spaced = text[start] == ' ';
    if (text[start] == '\'') {
        size_t length = eq_contraction(rule, text, size, start);
        if (length) return start + length;
    }
    size_t at = after(s, start);
    eq_class first = class_at(s, start);
    if (first == EQ_LETTER) return letters_end(s, at);
    eq_class second = class_at(s, at);
    bool leads = gpt2 ? spaced : first != EQ_DIGIT && !eq_ends_line(text[start]);
    if (leads && second == EQ_LETTER) return letters_end(s, at);
    eq_class body = spaced ? second : first;
    if (body == EQ_DIGIT && (gpt2 || rule->digit_runs)) return skip(s, at, EQ_DIGIT);
    if (first == EQ_DIGIT) {
        for (int digits = 1; rule->family == EQ_SPLIT_LLAMA3 && digits < 3 && class_at(s, at) == EQ_DIGIT; digits++)
            at = after(s, at);
        return at;
    }
    if (body != EQ_OTHER) return whitespace_end(s, start);
    at = skip(s, at, EQ_OTHER);
    while (!gpt2 && at < size && eq_ends_line(text[at])) at++;
    return at;
}

bool eq_split_rule_valid(const eq_split_rule *rule) {
    if (rule->family > EQ_SPLIT_CHUNKS || rule->digit_runs > 1 || rule->phrases > 1) return false;
    if (rule->family == EQ_SPLIT_CHUNKS) return !rule->digit_runs && !rule->phrases && !rule->range_count;
    if ((rule->family == EQ_SPLIT_GPT2 && rule->digit_runs) || rule->range_count > EQ_SPLIT_MAX_RANGES) return false;
    for (uint32_t i = 0; i < rule->range_count; i++) {
        uint32_t first = rule->letters[i][0], last = rule->letters[i][1];
        if (first < 0x80 || first > last || last > 0xFFFF || (first <= 0xDFFF && last >= 0xD800)) return false;
        for (uint32_t code = first; code <= last; code++)
            if (eq_class_of(code) != EQ_OTHER) return false;
    }
    return true;
}

static eq_class class_before(subject s, size_t at) {
    do at--;
    while (at && eq_continues(s.text[at]));
    return class_at(s, at);
}

/* Whether a word ends at `at` whatever came before and comes after. That is common, so a search ends quickly. */
static bool surely_cut(subject s, size_t at) {
    if (s.rule->family == EQ_SPLIT_CHUNKS) return eq_ends_line(s.text[at - 1]);
    if (eq_ends_line(s.text[at - 1])) return s.rule->family != EQ_SPLIT_GPT2 && class_at(s, at) != EQ_SPACE;
    if (s.text[at] != ' ') return false;
    eq_class before = class_before(s, at);
    return before != EQ_SPACE && !(s.rule->phrases && before == EQ_LETTER);
}

/* Whether the word from `start` to `end`, short of the text's end, was settled by what is in sight, and would also
 * be found if the text stopped there. */
static bool settled(subject s, size_t start, size_t end) {
    if (s.rule->family == EQ_SPLIT_CHUNKS) {
        if (eq_ends_line(s.text[end]) || eq_ends_line(s.text[start])) return true;
        for (int chars = 0; chars < EQ_SPLIT_CHUNK_CHARS && start < s.size; chars++) start = after(s, start);
        return start < s.size;
    }
    if (eq_ends_line(s.text[end - 1])) return s.rule->family != EQ_SPLIT_GPT2 && skip(s, end, EQ_SPACE) < s.size;
    if (s.text[start] == '\'' && end + 1 == s.size) return false; /* it may yet become 'll */
    eq_class before = class_before(s, end);
    return before != EQ_SPACE && !(s.rule->phrases && before == EQ_LETTER && s.text[end] == ' ' && end + 1 == s.size);
}

size_t eq_split_last_cut(const eq_split_rule *rule, const uint8_t *text, size_t size) {
    subject s = {rule, text, eq_utf8_whole(text, size)};
    if (!s.size) return 0;
    size_t cut = s.size - 1;
    while (cut && !surely_cut(s, cut)) cut--;
    for (size_t start = cut, end; (end = eq_word_end(rule, text, s.size, start)) < s.size; start = end)
        if (settled(s, start, end)) cut = end;
    return cut;
}
