/* Looking characters up in maps of 128 bits, one for each page of 128 code points, over the lane operations of the file
 * that includes this. Most scripts have one or two pages. */
#ifndef EQ_TEXT_VECTOR_PAGES_H
#define EQ_TEXT_VECTOR_PAGES_H

#include "text/kernels.h"

enum { BLOCK = 64, BLOCK_READ = BLOCK + 3 };

#define EACH_LANE(i) for (unsigned i = 0; i < BLOCK; i += LANE)

/* A page of characters of two or three bytes. The last two bytes of a character pick its bit. */
typedef struct {
    unsigned number, size;
    uint8_t lead, odd; /* its characters' first byte, and their second-last byte with the lowest bit set */
} page;

static inline page page_of(const uint8_t *character) {
    uint8_t lead = character[0];
    if (lead < 0xE0) return (page){(lead & 31u) >> 1, 2, lead, lead | 1};
    return (page){(lead & 15u) << 5 | (character[1] & 63u) >> 1, 3, lead, character[1] | 1};
}

/* A mask of the bytes that begin a character of this page. */
static inline uint64_t in_page(page wanted, const uint8_t *block) {
    uint64_t found = 0, led = 0;
    EACH_LANE(i) found |= equal(either(load(block + wanted.size - 2 + i), splat(1)), splat(wanted.odd)) << i;
    if (wanted.size == 2) return found;
    EACH_LANE(i) led |= equal(load(block + i), splat(wanted.lead)) << i;
    return found & led;
}

/* A mask of the bytes whose bit is set in `row`, a byte of a map. The low three bits of `low` say which bit. */
static inline uint64_t in_row(lane row, lane low) {
    static const uint8_t BITS[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    lane bit = look_up(BITS, both(low, splat(7)));
    return equal(both(row, bit), bit);
}

/* Which byte of a page's map has the character whose last two bytes are at `pair`. */
static inline lane rows_of(const uint8_t *pair) {
    lane first = load(pair), upper_half = keep_if_equal(first, either(first, splat(1)), splat(8));
    return either(upper_half, both(shift_down(load(pair + 1), 3), splat(7)));
}

/* A mask of the bytes at which a character of this page would have its bit set in `map`. */
static inline uint64_t in_page_map(page wanted, const uint8_t map[16], const uint8_t *block) {
    const uint8_t *pair = block + wanted.size - 2;
    uint64_t found = 0;
    EACH_LANE(i) found |= in_row(look_up(map, rows_of(pair + i)), load(pair + i + 1)) << i;
    return found;
}

#endif
