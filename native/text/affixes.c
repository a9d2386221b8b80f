/* Cuts one prefix and one suffix off each Arabic word that is not a name. */
#include <string.h>

#include "text/unicode.h"

enum { LETTER_BYTES = 2 };

/* Returns the end of the run of letters and marks at `at`, and tells whether all are Arabic letters. */
static size_t word_end(const uint8_t *text, size_t size, size_t at, bool *arabic) {
    for (*arabic = true; at < size;) {
        eq_char next = eq_decode(text, size, at);
        eq_class found = eq_class_of(next.code);
        if (found != EQ_LETTER && found != EQ_MARK) break;
        if (found == EQ_MARK || next.code < 0x0600 || next.code > 0x077F) *arabic = false;
        at += next.size;
    }
    return at;
}

/* The length of the longest name at the start of `text` that does not stop inside a word, or 0. */
static size_t name_length(const eq_strings *names, const uint8_t *text, size_t size) {
    size_t longest = 0, low = 0;
    for (size_t length = 0; length < size;) {
        bool arabic;
        size_t end = word_end(text, size, length, &arabic);
        length = end > length ? end : length + eq_decode(text, size, length).size;
        for (size_t high = names->count; low < high;) {
            size_t middle = low + (high - low) / 2, held = eq_size_of(names, middle);
            int order = memcmp(eq_text_of(names, middle), text, held < length ? held : length);
            if (order < 0 || (order == 0 && held < length)) low = middle + 1;
            else high = middle;
        }
        if (low == names->count || eq_size_of(names, low) < length) break;
        if (memcmp(eq_text_of(names, low), text, length)) break;
        if (eq_size_of(names, low) == length) longest = length;
    }
    return longest;
}

static size_t affix_length(const eq_strings *affixes, const uint8_t *word, size_t size, size_t stem, bool at_end) {
    for (size_t i = 0; i < affixes->count; i++) {
        size_t length = eq_size_of(affixes, i);
        if (length + stem <= size && !memcmp(word + (at_end ? size - length : 0), eq_text_of(affixes, i), length))
            return length;
    }
    return 0;
}

void eq_affix_cuts(const eq_strings *texts, const eq_strings *prefixes, const eq_strings *suffixes,
                   const eq_strings *names, size_t min_stem_chars, uint8_t *cuts) {
    size_t stem = LETTER_BYTES * min_stem_chars;
    for (size_t i = 0; i < texts->count; i++) {
        const uint8_t *text = eq_text_of(texts, i);
        uint8_t *marks = cuts + (texts->offsets[i] - texts->offsets[0]);
        for (size_t start = 0, size = eq_size_of(texts, i), end; start < size; start = end) {
            bool arabic;
            end = word_end(text, size, start, &arabic);
            size_t name = end > start ? name_length(names, text + start, size - start) : 0;
            if (name || end == start) {
                end = start + (name ? name : eq_decode(text, size, start).size);
            } else if (arabic) {
                size_t prefix = affix_length(prefixes, text + start, end - start, stem, false);
                size_t suffix = affix_length(suffixes, text + start + prefix, end - start - prefix, stem, true);
                if (prefix) marks[start + prefix] = 1;
                if (suffix) marks[end - suffix] = 1;
            }
        }
    }
}
