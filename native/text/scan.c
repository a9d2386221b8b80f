/* Passes over an Arrow array that give one figure per string or per character. */
#include "text/hash.h"
#include "text/unicode.h"

/* Validates all strings in one call, which is faster than one call each. It must then check that no string starts
 * inside a character. */
static bool all_valid(eq_simd simd, const eq_strings *strings) {
    size_t size = (size_t)(strings->offsets[strings->count] - strings->offsets[0]);
    if (eq_utf8_valid(simd, eq_text_of(strings, 0), size) < size) return false;
    for (size_t i = 0; i < strings->count; i++)
        if (eq_size_of(strings, i) && eq_continues(*eq_text_of(strings, i))) return false;
    return true;
}

void eq_scan_invalid(eq_simd simd, const eq_strings *strings, int64_t *offsets) {
    bool sound = all_valid(simd, strings);
    for (size_t i = 0; i < strings->count; i++) {
        size_t size = eq_size_of(strings, i);
        size_t valid = sound ? size : eq_utf8_valid(simd, eq_text_of(strings, i), size);
        offsets[i] = valid == size ? -1 : (int64_t)valid;
    }
}

void eq_scan_chars(eq_simd simd, const eq_strings *strings, int64_t *counts) {
    for (size_t i = 0; i < strings->count; i++)
        counts[i] = (int64_t)eq_utf8_count(simd, eq_text_of(strings, i), eq_size_of(strings, i));
}

void eq_scan_hashes(const eq_strings *strings, uint64_t seed, uint64_t *hashes) {
    for (size_t i = 0; i < strings->count; i++)
        hashes[i] = eq_hash(eq_text_of(strings, i), eq_size_of(strings, i), seed);
}

void eq_scan_code_points(const eq_strings *strings, const int64_t *weights, int64_t *counts) {
    for (size_t i = 0; i < strings->count; i++) {
        for (size_t at = 0, size = eq_size_of(strings, i); at < size;) {
            eq_char next = eq_decode(eq_text_of(strings, i), size, at);
            if (__builtin_add_overflow(counts[next.code], weights ? weights[i] : 1, &counts[next.code]))
                counts[next.code] = INT64_MAX;
            at += next.size;
        }
    }
}

static int64_t letters_start(const uint8_t *word, size_t size, size_t max_chars) {
    size_t start = 0, letters = 0;
    for (size_t at = 0; at < size;) {
        eq_char next = eq_decode(word, size, at);
        eq_class found = eq_class_of(next.code);
        if (found == EQ_LETTER || found == EQ_MARK) letters++;
        else if (at == 0) start = next.size;
        else return -1;
        if (letters > max_chars) return -1;
        at += next.size;
    }
    return letters ? (int64_t)start : -1;
}

void eq_scan_letters(const eq_strings *words, size_t max_chars, int64_t *starts) {
    for (size_t i = 0; i < words->count; i++)
        starts[i] = letters_start(eq_text_of(words, i), eq_size_of(words, i), max_chars);
}
