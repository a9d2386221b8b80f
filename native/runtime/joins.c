#include "runtime/joins.h"

#include <stdlib.h>

#include "text/unicode.h"

/* The bit of two whole characters. Each is given as its bytes in one number, with the last byte highest. */
static inline uint32_t pair_bit(uint32_t left, uint32_t right) {
    return (uint32_t)(((uint64_t)left << 32 | right) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - EQ_JOIN_BITS));
}

/* The bit of a join at which a token has only part of a character. It depends on the last two bytes of `left` and the
 * first byte of `right`. */
static inline uint32_t partial_bit(uint32_t left, uint32_t right) {
    return ((left >> 16) | (right & 255) << 16) * UINT32_C(0x9E3779B1) >> 16;
}

static inline bool has(const uint64_t *bits, uint32_t bit) { return bits[bit / 64] >> bit % 64 & 1; }

static inline void set(uint64_t *bits, uint32_t bit) { bits[bit / 64] |= UINT64_C(1) << bit % 64; }

static inline size_t size_from(uint8_t lead) { return (size_t)1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0); }

/* Returns `size` bytes as a number, with the first byte lowest. It reads four bytes, whatever the size. */
static inline uint32_t as_right(const uint8_t *bytes, size_t size) {
    uint32_t four;
    memcpy(&four, bytes, sizeof four);
    return four & UINT32_MAX >> (32 - 8 * size);
}

static inline uint32_t as_left(uint32_t right, size_t size) { return right << (32 - 8 * size); }

static void add_token(eq_joins *joins, const uint8_t *token, size_t size) {
    size_t at = 0;
    while (at < size && eq_continues(token[at])) at++;
    size_t known = at < 4 ? at : 4; /* how many bytes `left` has */
    uint32_t left = known ? as_left(as_right(token + at - known, known), known) : 0;
    for (bool left_whole = false; at < size;) {
        size_t length = 1;
        while (at + length < size && length < size_from(token[at]) && eq_continues(token[at + length])) length++;
        uint32_t right = as_right(token + at, length);
        bool whole = length == size_from(token[at]);
        if (left_whole && whole) set(joins->pairs, pair_bit(left, right));
        else if (left_whole || known > 1) set(joins->partial, partial_bit(left, right));
        else if (known)
            for (uint32_t byte = 0x80; byte < 0xE0; byte++) set(joins->partial, partial_bit(left | byte << 16, right));
        left = as_left(right, known = length);
        left_whole = whole;
        at += length;
    }
}

eq_status eq_joins_new(const eq_model *model, eq_joins **joins, eq_error *error) {
    if (!(*joins = calloc(1, sizeof **joins))) return eq_fail(error, EQ_NO_MEMORY, "no room for an encoder");
    const eq_pool *texts = &model->texts;
    for (uint32_t id = 0; id < texts->count; id++)
        add_token(*joins, texts->bytes + texts->offsets[id], texts->offsets[id + 1] - texts->offsets[id]);
    return EQ_OK;
}

static inline bool joined(const eq_joins *joins, uint32_t left, uint32_t right) {
    return (int)has(joins->pairs, pair_bit(left, right)) | (int)has(joins->partial, partial_bit(left, right));
}

size_t eq_joins_cut(const eq_joins *joins, const uint8_t *text, size_t start, size_t end, size_t readable, size_t *ends,
                    size_t capacity) {
    size_t count = 0, at = start, stop = readable - end >= 3 ? end : readable - start >= 3 ? readable - 3 : start;
    uint32_t left = 0;
    while (at < stop && count < capacity) {
        /* A branch for the common size lets the next character be read before this one has been. */
        size_t size = 3;
        if (__builtin_expect((text[at] & 0xF0) != 0xE0, 0)) size = size_from(text[at]);
        uint32_t right = as_right(text + at, size);
        ends[count] = at;
        count += !joined(joins, left, right) & (at != start);
        left = as_left(right, size);
        at += size;
    }
    if (count < capacity) ends[count++] = end;
    return count;
}
