/* The searches of search.h, written once over the lane operations of the file that includes this. */
#include <string.h>

#include "text/vector_pages.h"

/* Returns the bits of `leads` at which a member of the set begins. `calm` marks the places that follow a quiet
 * character which is not a member. On entry it covers this block's first bytes, and on return the next block's. */
static inline uint64_t wide_members(const eq_char_set *set, const uint8_t *block, uint64_t leads, uint64_t *calm) {
    uint64_t after_quiet = *calm, quiet_members = 0;
    *calm = 0;
    uint64_t found = 0;
    while (leads) {
        const uint8_t *first = block + __builtin_ctzll(leads);
        uint64_t taken = leads & -leads, members = taken;
        if (*first < 0xF0) {
            page next = page_of(first);
            taken = leads & in_page(next, block);
            members = taken & in_page_map(next, set->codes + 16 * next.number, block);
            if (set->has_quiet) {
                uint64_t quiet = taken & in_page_map(next, set->quiet + 16 * next.number, block);
                quiet_members |= quiet & members;
                after_quiet |= (quiet & ~members) << next.size;
                *calm |= (quiet & ~members) >> (BLOCK - next.size);
            }
        }
        found |= members;
        leads &= ~taken;
    }
    return found & ~(quiet_members & after_quiet);
}

/* The bytes whose low seven bits are in a map. */
static inline uint64_t block_in_map(const uint8_t *map, const uint8_t *block) {
    uint64_t found = 0;
    EACH_LANE(i) found |= in_row(look_up(map, both(shift_down(load(block + i), 3), splat(15))), load(block + i)) << i;
    return found;
}

static inline bool has_any(const uint8_t *map) { return memcmp(map, (const uint8_t[16]){0}, 16); }

/* Writes the places of the set bits, and returns their end. It writes eight at a time, even if fewer are left, to avoid
 * mispredicted branches. */
static inline uint16_t *write_places(uint16_t *places, size_t at, size_t size, uint64_t found) {
    if (size - at < BLOCK) found &= (UINT64_C(1) << (size - at)) - 1;
    uint16_t *end = places + __builtin_popcountll(found);
    for (; found; places += 8)
        for (int i = 0; i < 8; i++, found &= found - 1)
            places[i] = (uint16_t)(at + (size_t)__builtin_ctzll(found | UINT64_C(1) << 63));
    return end;
}

static size_t find_members(const eq_char_set *set, const uint8_t *text, size_t size, uint16_t *places) {
    bool has_narrow = has_any(set->first_bytes), has_wide = has_any(set->first_bytes + 16);
    bool pairs = has_any(set->paired);
    uint64_t calm = 0;
    uint16_t *end = places;
    for (size_t at = 0; at < size; at += BLOCK) {
        const uint8_t *block = text + at;
        uint64_t wide = 0, found = 0;
        EACH_LANE(i) wide |= signed_below(load(block + i), splat(0)) << i;
        if (pairs) {
            found = block_in_map(set->paired, block) & ~wide;
            found &= found >> 1 | (uint64_t)eq_has_bit(set->paired, block[BLOCK]) << 63;
        }
        if (has_narrow) found |= block_in_map(set->first_bytes, block) & ~wide;
        wide &= has_wide && wide ? block_in_map(set->first_bytes + 16, block) : 0;
        found |= wide_members(set, block, wide, &calm);
        end = write_places(end, at, size, found);
    }
    return (size_t)(end - places);
}

/* Returns `kept` in the lanes whose byte recurs `step` and 2 * `step` bytes later, and 0 in the others. */
static inline lane if_thrice(const uint8_t *bytes, int step, lane kept) {
    return keep_if_equal(load(bytes), load(bytes + step), keep_if_equal(load(bytes), load(bytes + 2 * step), kept));
}

static size_t find_triples(const uint8_t *text, size_t size, uint16_t *places) {
    uint16_t *end = places;
    for (size_t at = 0; at < size; at += BLOCK) {
        uint64_t found = 0;
        EACH_LANE(i) {
            const uint8_t *last = text + at + i;
            lane all = splat(0xFF), tail = keep_if_equal(both(load(last), splat(0xC0)), splat(0x80), all);
            lane thrice = either(either(if_thrice(last, 1, all), if_thrice(last, 2, tail)),
                                 either(if_thrice(last, 3, tail), if_thrice(last, 4, tail)));
            found |= (signed_below(thrice, splat(0)) & ~continuations(load(last + 1))) << i;
        }
        end = write_places(end, at, size, found);
    }
    return (size_t)(end - places);
}
