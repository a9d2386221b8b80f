/* The split rules, one word at a time, in the order of their regular expressions' branches. */
#include "text/words.h"

#include <string.h>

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
    int fold = eq_like_gpt2(rule) ? 0 : 0x20;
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

/* Whether the text ends at `at`, or an earlier expression of the rule has cut it there. */
static bool set_apart(subject s, size_t at) {
    if (at == s.size) return true;
    if (s.rule->family == EQ_SPLIT_DEEPSEEK && eq_is_cjk(eq_decode(s.text, s.size, at).code)) return true;
    bool digits_first = s.rule->family == EQ_SPLIT_DEEPSEEK || s.rule->family == EQ_SPLIT_GPT2_DIGITS;
    return digits_first && class_at(s, at) == EQ_DIGIT;
}

static size_t whitespace_end(subject s, size_t start) {
    size_t at = start, last = start, line_end = 0;
    for (; class_at(s, at) == EQ_SPACE; at = after(s, at)) {
        last = at;
        if (eq_ends_line(s.text[at])) line_end = at + 1;
    }
    if (line_end && !eq_like_gpt2(s.rule)) return line_end;
    return !set_apart(s, at) && last > start ? last : at;
}

static eq_class class_before(subject s, size_t at) {
    do at--;
    while (at && eq_continues(s.text[at]));
    return class_at(s, at);
}

static size_t digits_end(subject s, size_t at) {
    int digits = eq_digit_group(s.rule);
    if (eq_groups_from_right(s.rule) && !(at && class_before(s, at) == EQ_DIGIT))
        for (size_t end = at; class_at(s, end) == EQ_DIGIT; end = after(s, end)) digits = digits % 3 + 1;
    for (; digits && class_at(s, at) == EQ_DIGIT; digits--) at = after(s, at);
    return at;
}

static size_t spaces_end(subject s, size_t at) {
    if (s.rule->family == EQ_SPLIT_EACH_SPACE) at++;
    else while (at < s.size && s.text[at] == ' ') at++;
    while (at < s.size && s.text[at] != ' ') at++;
    return at;
}

/* Returns the end of a run of upper case and then lower case letters, where a caseless letter counts as both. As in the
 * regular expression, the upper case part backtracks until the lower case part is not empty. If that is impossible, the
 * upper case part alone is the word when `upper_alone` is set. Returns `at` if there is no word. */
static size_t cased_letters_end(subject s, size_t at, bool upper_alone) {
    size_t start = at, after_caseless = at;
    bool lower = false;
    while (at < s.size) {
        eq_char next = eq_decode(s.text, s.size, at);
        eq_detail detail = s.rule->family == EQ_SPLIT_AYA ? EQ_NO_DETAIL : eq_detail_of(next.code);
        if (eq_class_under(s.rule, next.code) != EQ_LETTER || (lower && detail == EQ_UPPER)) break;
        lower |= detail == EQ_LOWER;
        at += next.size;
        if (detail != EQ_UPPER) after_caseless = at;
    }
    return after_caseless == start && upper_alone ? at : after_caseless;
}

static bool is_mark(subject s, size_t at) {
    return at < s.size && eq_class_of(eq_decode(s.text, s.size, at).code) == EQ_MARK;
}

static size_t cased_word_end(subject s, size_t start) {
    eq_class first = class_at(s, start);
    if (first == EQ_DIGIT) return digits_end(s, start);
    size_t at = after(s, start);
    if (first == EQ_LETTER || (!eq_ends_line(s.text[start]) && class_at(s, at) == EQ_LETTER)) {
        /* A mark is tried as the character that leads a word before it is tried as a letter. */
        at = first == EQ_LETTER && !is_mark(s, start) ? cased_letters_end(s, start, true)
                                                      : cased_letters_end(s, at, first != EQ_LETTER);
        bool quote = s.rule->family != EQ_SPLIT_TEKKEN && at < s.size && s.text[at] == '\'';
        return at + (quote ? eq_contraction(s.rule, s.text, s.size, at) : 0);
    }
    if ((s.text[start] == ' ' ? class_at(s, at) : first) != EQ_OTHER) return whitespace_end(s, start);
    while (class_at(s, at) == EQ_OTHER || is_mark(s, at)) at = after(s, at);
    while (at < s.size && (eq_ends_line(s.text[at]) || s.text[at] == '/')) at++;
    return at;
}

enum { UNMATCHED = 1 };

/* What DeepSeek's last expression sees at `at`, inside a run that is or is not `cjk`. EQ_OTHER is a symbol. */
static inline int deepseek_class(subject s, size_t at, bool cjk) {
    if (at == s.size) return EQ_END;
    uint32_t code = eq_decode(s.text, s.size, at).code;
    eq_class found = eq_class_under(s.rule, code);
    if (found == EQ_DIGIT || eq_is_cjk(code) != cjk) return EQ_END;
    return found == EQ_OTHER && eq_detail_of(code) != EQ_SYMBOL ? UNMATCHED : (int)found;
}

static bool is_ascii_letter(subject s, size_t at) { return at < s.size && (unsigned)((s.text[at] | 0x20) - 'a') < 26; }

static size_t deepseek_word_end(subject s, size_t start) {
    bool cjk = eq_is_cjk(eq_decode(s.text, s.size, start).code);
    size_t at = after(s, start);
    int first = deepseek_class(s, start, cjk), second = deepseek_class(s, at, cjk);
    if (first == EQ_END) return digits_end(s, start);
    if (first == EQ_OTHER && s.text[start] < 0x80 && is_ascii_letter(s, at)) {
        while (is_ascii_letter(s, at)) at++;
    } else if (first == EQ_LETTER || (first != EQ_OTHER && !eq_ends_line(s.text[start]) && second == EQ_LETTER)) {
        while (deepseek_class(s, at, cjk) == EQ_LETTER) at = after(s, at);
    } else if ((s.text[start] == ' ' ? second : first) == EQ_OTHER) {
        while (deepseek_class(s, at, cjk) == EQ_OTHER) at = after(s, at);
        while (!cjk && at < s.size && eq_ends_line(s.text[at])) at++;
    } else if (first == EQ_SPACE) {
        return whitespace_end(s, start);
    } else { /* what lies between two matches is one word */
        while (deepseek_class(s, at, cjk) == UNMATCHED && deepseek_class(s, after(s, at), cjk) != EQ_LETTER)
            at = after(s, at);
    }
    return at;
}

static size_t chunk_end(subject s, size_t start) {
    if (eq_ends_line(s.text[start])) return start + 1;
    const uint64_t ones = UINT64_MAX / 255;
    size_t at = start + 1, chars = 1;
    /* Eight bytes at a time, while none is a control character and the chunk has room. */
    for (; s.size - at >= sizeof ones && chars + sizeof ones <= EQ_SPLIT_CHUNK_CHARS; at += sizeof ones) {
        uint64_t eight;
        memcpy(&eight, s.text + at, sizeof eight);
        if ((eight - ('\r' + 1) * ones) & ~eight & 0x80 * ones) break;
        chars += sizeof eight - ((eight >> 7 & ~eight >> 6 & ones) * ones >> 56);
    }
    for (; at < s.size && (chars += !eq_continues(s.text[at])) <= EQ_SPLIT_CHUNK_CHARS; at++)
        if (eq_ends_line(s.text[at])) return at;
    if (at == s.size || eq_ends_line(s.text[at])) return at;
    size_t space = at;
    while (space > start && s.text[space] != ' ') space--;
    return space > start ? space : at;
}

size_t eq_word_end(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start) {
    subject s = {rule, text, size};
    if (rule->family == EQ_SPLIT_CHUNKS) return chunk_end(s, start);
    if (rule->family == EQ_SPLIT_NONE) return size;
    if (rule->family == EQ_SPLIT_SPACES || rule->family == EQ_SPLIT_EACH_SPACE) return spaces_end(s, start);
    if (eq_like_o200k(rule)) return cased_word_end(s, start);
    if (rule->family == EQ_SPLIT_DEEPSEEK) return deepseek_word_end(s, start);
    bool gpt2 = eq_like_gpt2(rule), spaced = text[start] == ' ';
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
    if (body == EQ_DIGIT && (rule->family == EQ_SPLIT_GPT2 || rule->digits == EQ_DIGITS_RUNS))
        return skip(s, at, EQ_DIGIT);
    if (first == EQ_DIGIT) return digits_end(s, start);
    if (body != EQ_OTHER) return whitespace_end(s, start);
    at = skip(s, at, EQ_OTHER);
    while (!gpt2 && at < size && eq_ends_line(text[at])) at++;
    return at;
}

bool eq_split_rule_valid(const eq_split_rule *rule) {
    if (rule->family >= EQ_SPLIT_FAMILY_COUNT || rule->phrases > 1) return false;
    if (rule->digits > (rule->family == EQ_SPLIT_OURS ? EQ_DIGITS_RIGHT3 : EQ_DIGITS_RUNS)) return false;
    if (rule->family >= EQ_SPLIT_CHUNKS) return !rule->digits && !rule->phrases && !rule->range_count;
    if ((rule->family == EQ_SPLIT_GPT2 && rule->digits) || rule->range_count > EQ_SPLIT_MAX_RANGES) return false;
    for (uint32_t i = 0; i < rule->range_count; i++) {
        uint32_t first = rule->letters[i][0], last = rule->letters[i][1];
        if (first < 0x80 || first > last || last > 0xFFFF || (first <= 0xDFFF && last >= 0xD800)) return false;
        for (uint32_t code = first; code <= last; code++)
            if (eq_class_of(code) != EQ_OTHER) return false;
    }
    return true;
}

/* Whether a word ends at `at` whatever came before and comes after. That is common, so a search ends quickly. */
static bool surely_cut(subject s, size_t at) {
    if (s.rule->family == EQ_SPLIT_CHUNKS) return eq_ends_line(s.text[at - 1]);
    if (s.rule->family == EQ_SPLIT_SPACES || s.rule->family == EQ_SPLIT_EACH_SPACE)
        return s.text[at] == ' ' && s.text[at - 1] != ' ';
    if (eq_ends_line(s.text[at - 1]))
        return !eq_like_gpt2(s.rule) && class_at(s, at) != EQ_SPACE && !(eq_like_o200k(s.rule) && s.text[at] == '/');
    if (s.rule->family == EQ_SPLIT_GPT2_DIGITS && eq_ends_line(s.text[at])) return class_before(s, at) != EQ_SPACE;
    if (s.rule->family > EQ_SPLIT_CHUNKS && !eq_continues(s.text[at])) { /* `settled` is not used for these */
        size_t previous = at - 1;
        while (previous && eq_continues(s.text[previous])) previous--;
        eq_class left = eq_class_of(eq_decode(s.text, s.size, previous).code), right = class_at(s, at);
        if (left != right && (left == EQ_DIGIT || (left == EQ_LETTER && s.text[at] != '\''))) return true;
    }
    if (s.text[at] != ' ') return false;
    eq_class before = class_before(s, at);
    return before != EQ_SPACE && !(s.rule->phrases && before == EQ_LETTER);
}

/* Whether the word from `start` to `end`, which is before the text's end, is final: more text could not change it, and
 * it would be the same if the text stopped at `end`. */
static bool settled(subject s, size_t start, size_t end) {
    if (s.rule->family == EQ_SPLIT_CHUNKS) {
        if (eq_ends_line(s.text[end]) || eq_ends_line(s.text[start])) return true;
        for (int chars = 0; chars < EQ_SPLIT_CHUNK_CHARS && start < s.size; chars++) start = after(s, start);
        return start < s.size;
    }
    if (eq_ends_line(s.text[end - 1])) return s.rule->family != EQ_SPLIT_GPT2 && skip(s, end, EQ_SPACE) < s.size;
    if (s.text[start] == '\'' && end + 1 == s.size) return false; /* it may yet become 'll */
    eq_class before = class_before(s, end);
    if (s.rule->digits == EQ_DIGITS_RIGHT3 && before == EQ_DIGIT && class_at(s, end) == EQ_DIGIT) return false;
    return before != EQ_SPACE && !(s.rule->phrases && before == EQ_LETTER && s.text[end] == ' ' && end + 1 == s.size);
}

size_t eq_split_last_cut(const eq_split_rule *rule, const uint8_t *text, size_t size) {
    subject s = {rule, text, eq_utf8_whole(text, size)};
    if (!s.size || rule->family == EQ_SPLIT_NONE) return 0;
    size_t cut = s.size - 1;
    while (cut && !surely_cut(s, cut)) cut--;
    if (rule->family > EQ_SPLIT_CHUNKS) return cut;
    for (size_t start = cut, end; (end = eq_word_end(rule, text, s.size, start)) < s.size; start = end)
        if (settled(s, start, end)) cut = end;
    return cut;
}
