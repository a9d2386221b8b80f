/* UTF-8 validation and counting, written once over the lane operations of the file that includes this. */
#include <string.h>

#include "text/kernels.h"

/* Keiser and Lemire's method. Three table look-ups, on the nibbles of a byte and of the byte before it, each give the
 * errors that the pair could have. An error that all three give is real. */
enum {
    TOO_SHORT = 1,
    TOO_LONG = 2,
    OVERLONG_3 = 4,
    TOO_LARGE = 8,
    SURROGATE = 16,
    OVERLONG_2 = 32,
    EXTREME_4 = 64, /* F0 8x is overlong, and F5 8x too large */
    TWO_TAILS = 128,
    ANY_LOW = TOO_SHORT | TOO_LONG | TWO_TAILS,
    PAST_F4 = ANY_LOW | TOO_LARGE | EXTREME_4,
    ANY_TAIL = TOO_LONG | OVERLONG_2 | TWO_TAILS,
};

static const uint8_t FIRST_HIGH[16] = {
    TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG,
    TWO_TAILS, TWO_TAILS, TWO_TAILS, TWO_TAILS,
    TOO_SHORT | OVERLONG_2, TOO_SHORT, TOO_SHORT | OVERLONG_3 | SURROGATE, TOO_SHORT | TOO_LARGE | EXTREME_4,
};
static const uint8_t FIRST_LOW[16] = {
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | EXTREME_4, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW, ANY_LOW | TOO_LARGE,
    PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4 | SURROGATE, PAST_F4, PAST_F4,
};
static const uint8_t SECOND_HIGH[16] = {
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
    ANY_TAIL | OVERLONG_3 | EXTREME_4, ANY_TAIL | OVERLONG_3 | TOO_LARGE,
    ANY_TAIL | SURROGATE | TOO_LARGE, ANY_TAIL | SURROGATE | TOO_LARGE,
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
};

/* Whether a lane of bytes holds a fault, given the three bytes before it. */
static inline bool faulty(const uint8_t *bytes) {
    lane before = load(bytes - 1);
    lane faults = both(look_up(FIRST_HIGH, shift_down(before, 4)), look_up(FIRST_LOW, both(before, splat(15))));
    faults = both(faults, look_up(SECOND_HIGH, shift_down(load(bytes), 4)));
    /* Two continuation bytes in a row are right exactly where a long character began two or three bytes ago. */
    lane long_lead = either(minus_or_zero(load(bytes - 2), splat(0x60)), minus_or_zero(load(bytes - 3), splat(0x70)));
    return equal(faults, both(long_lead, splat(TWO_TAILS))) != FULL_LANE;
}

/* The same for a lane that reaches past either end of the text, where zeros stand in. */
static bool faulty_at_edge(const uint8_t *text, size_t size, size_t at) {
    uint8_t padded[3 + LANE] = {0};
    size_t before = at ? 3 : 0, left = size - at;
    memcpy(padded + 3 - before, text + at - before, before + (left < LANE ? left : LANE));
    return faulty(padded + 3);
}

enum { STRETCH = 128 };

/* The same for STRETCH bytes, which need no look-ups if they are ASCII and follow ASCII. */
static inline bool faulty_stretch(const uint8_t *bytes) {
    lane any = load(bytes - 3);
    for (size_t at = 0; at < STRETCH; at += LANE) any = either(any, load(bytes + at));
    if (!signed_below(any, splat(0))) return false;
    bool found = false;
    for (size_t at = 0; at < STRETCH; at += LANE) found |= faulty(bytes + at);
    return found;
}

static size_t valid(const uint8_t *text, size_t size) {
    size_t at = 0;
    if (!size) return 0;
    if (!faulty_at_edge(text, size, 0)) {
        at = LANE;
        while (at + STRETCH <= size && !faulty_stretch(text + at)) at += STRETCH;
        while (at + LANE <= size && !faulty(text + at)) at += LANE;
        if (at > size || (at + LANE > size && !faulty_at_edge(text, size, at))) return size;
    }
    at = eq_utf8_whole(text, at);
    return at + eq_scalar_kernels.valid(text + at, size - at);
}

static inline uint64_t continuations(lane bytes) { return signed_below(bytes, splat(0xC0)); }

static size_t count(const uint8_t *text, size_t size) {
    if (size < LANE) return eq_scalar_kernels.count(text, size);
    size_t chars = size, at = 0;
    for (; at + LANE < size; at += LANE) chars -= (size_t)__builtin_popcountll(continuations(load(text + at)));
    return chars - (size_t)__builtin_popcountll(continuations(load(text + size - LANE)) >> (at + LANE - size));
}
