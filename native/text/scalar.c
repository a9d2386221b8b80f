/* The portable kernels, which every other set must equal. */
#include "text/kernels.h"

/* The size of the character at the start of `text`, or 0 if it is malformed or cut short. */
static size_t checked_size(const uint8_t *text, size_t left) {
    uint8_t lead = text[0];
    if (lead < 0x80) return 1;
    size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || size > left) return 0;
    uint8_t lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;  /* below: a shorter form exists */
    uint8_t highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF; /* above: a surrogate, or past U+10FFFF */
    if (text[1] < lowest || text[1] > highest) return 0;
    for (size_t i = 2; i < size; i++)
        if (!eq_continues(text[i])) return 0;
    return size;
}

static size_t valid(const uint8_t *text, size_t size) {
    size_t at = 0, step;
    while (at < size && (step = checked_size(text + at, size - at))) at += step;
    return at;
}

static size_t count(const uint8_t *text, size_t size) {
    size_t chars = 0;
    for (size_t at = 0; at < size; at++) chars += !eq_continues(text[at]);
    return chars;
}

static size_t split(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start, size_t *ends,
                    size_t capacity) {
    size_t found = 0;
    while (start < size && found < capacity) ends[found++] = start = eq_word_end(rule, text, size, start);
    return found;
}

static size_t find_members(const eq_char_set *set, const uint8_t *text, size_t size, uint16_t *places) {
    size_t found = 0;
    for (size_t at = 0; at < size; at++) {
        uint8_t byte = text[at];
        bool member = eq_has_bit(set->first_bytes, byte);
        if (member && byte >= 0x80 && byte < 0xF0) member = eq_has_bit(set->codes, eq_decode(text, at + 3, at).code);
        places[found] = (uint16_t)at;
        found += member || (eq_has_bit(set->paired, byte) && eq_has_bit(set->paired, text[at + 1]));
    }
    return found;
}

static size_t find_triples(const uint8_t *text, size_t size, uint16_t *places) {
    size_t found = 0;
    for (size_t at = 0; at < size; at++) {
        const uint8_t *last = text + at;
        bool thrice = false;
        for (int step = 2; step <= 4; step++) thrice |= (*last == last[step]) & (*last == last[2 * step]);
        thrice = (thrice & eq_continues(*last)) | ((*last == last[1]) & (*last == last[2]));
        places[found] = (uint16_t)at;
        found += thrice & !eq_continues(last[1]);
    }
    return found;
}

const eq_kernels eq_scalar_kernels = {valid, count, split, find_members, find_triples};
