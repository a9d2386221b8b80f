#include "runtime/lookahead.h"

void eq_double_array_read(eq_double_array *array, eq_cursor *cursor) {
    uint32_t count = eq_cursor_word(cursor), size = eq_cursor_word(cursor);
    const uint32_t *words = array->cells = eq_cursor_words(cursor, UINT64_C(2) * count);
    array->bytes = eq_cursor_bytes(cursor, size);
    if (cursor->failed) return;
    unsigned wrong = count < 256;
    for (const uint32_t *end = words + 2 * (size_t)count; words < end; words += 2) {
        wrong |= eq_finding_offset(words[0]) > size;
        wrong |= (words[1] >> EQ_CELL_BASE_SHIFT) + 256 > count;
        wrong |= eq_finding_matched(words[0]) == 0 && (words[0] | words[1]) != 0;
    }
    cursor->failed = wrong != 0;
}

enum { GROUPS = 4, WALKS = 4 * GROUPS, TURNS = 8 };

/* The compiler's own vectors, which become SSE2 or NEON: every processor that we build for has one of the two. */
typedef uint32_t four __attribute__((vector_size(16)));
typedef uint64_t two_cells __attribute__((vector_size(16)));

/* Four walks, one in each lane. `at` wraps round the block, so that a walk that finishes early needs no bounds
 * check. */
typedef struct {
    four start, at, base, finding;
} group;

/* Returns the cell that a walk's next byte leads to. The byte is XORed into the label, which is therefore 0 on a
 * match. */
static inline uint64_t next_cell(const group *walks, int walk, const uint32_t *cells, const uint8_t *block) {
    uint64_t byte = block[walks->at[walk]], cell;
    memcpy(&cell, cells + 2 * (walks->base[walk] + byte), sizeof cell);
    return cell ^ byte << 32;
}

static inline void take_turn(group *walks, const uint32_t *cells, const uint8_t *block, uint32_t *findings) {
    four low = (four)(two_cells){next_cell(walks, 0, cells, block), next_cell(walks, 1, cells, block)};
    four high = (four)(two_cells){next_cell(walks, 2, cells, block), next_cell(walks, 3, cells, block)};
    four found = {low[0], low[2], high[0], high[2]}, link = {low[1], low[3], high[1], high[3]};
    four hit = (four)(link % (1 << EQ_CELL_BASE_SHIFT) == EQ_CELL_USED);
    four base = link >> EQ_CELL_BASE_SHIFT & hit, over = (four)(base == 0);
    four finding = (found & hit) | (walks->finding & ~hit), place = walks->start % EQ_LOOKAHEAD_BLOCK;
    four start = walks->start + (finding % EQ_LOOKAHEAD_REACH & over);
    *walks = (group){start, ((start & over) | ((walks->at + 1) & ~over)) % EQ_LOOKAHEAD_BLOCK, base, finding};
    for (int walk = 0; walk < 4; walk++) findings[place[walk]] = finding[walk];
}

static void walk_block(const uint32_t *cells, const uint8_t *block, uint32_t share, uint32_t *findings) {
    group all[GROUPS];
    for (uint32_t index = 0; index < GROUPS; index++) {
        four start = ((four){0, 1, 2, 3} + 4 * index) * share;
        all[index] = (group){.start = start, .at = start};
    }
    /* Each byte takes at least one turn. When only one or two walks are behind, it is cheaper to leave their last bytes
     * to the caller. */
    uint32_t behind = WALKS;
    for (uint32_t turns = 0, more = share; behind > 2 && turns < 4 * share; turns += more, more = TURNS) {
        for (uint32_t turn = 0; turn < more; turn++)
            for (group *walks = all; walks < all + GROUPS; walks++) take_turn(walks, cells, block, findings);
        four late = {0};
        for (uint32_t index = 0; index < GROUPS; index++)
            late -= (four)(all[index].start < ((four){1, 2, 3, 4} + 4 * index) * share);
        behind = late[0] + late[1] + late[2] + late[3];
    }
    /* An unfinished walk might still find a longer match, so its finding is discarded. */
    for (int walk = 0; walk < WALKS; walk++) findings[all[walk / 4].start[walk % 4] % EQ_LOOKAHEAD_BLOCK] = 0;
}

size_t eq_look_ahead(const eq_double_array *array, const uint8_t *text, size_t size, bool whole,
                     uint32_t findings[EQ_LOOKAHEAD_BLOCK]) {
    uint8_t padded[EQ_LOOKAHEAD_BLOCK];
    size_t taken = size < sizeof padded ? size : sizeof padded, settled = taken - EQ_LOOKAHEAD_REACH;
    if (taken < sizeof padded) {
        memset(padded + taken, 0, sizeof padded - taken);
        text = memcpy(padded, text, taken);
    }
    memset(findings, 0, taken * sizeof *findings);
    walk_block(array->cells, text, (uint32_t)(taken + WALKS - 1) / WALKS, findings);
    /* A walk that wraps round the block's end sees the wrong bytes there. */
    return whole && taken <= sizeof padded - EQ_LOOKAHEAD_REACH ? taken : settled;
}
