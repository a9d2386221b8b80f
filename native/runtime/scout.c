#include "runtime/scout.h"

void eq_scouting_read(eq_scouting *scouting, eq_cursor *cursor) {
    uint32_t count = eq_cursor_word(cursor), size = eq_cursor_word(cursor);
    const uint32_t *words = scouting->cells = eq_cursor_words(cursor, UINT64_C(2) * count);
    scouting->bytes = eq_cursor_bytes(cursor, size);
    if (cursor->failed) return;
    unsigned wrong = count < 256;
    for (const uint32_t *end = words + 2 * (size_t)count; words < end; words += 2) {
        wrong |= eq_finding_offset(words[0]) > size;
        wrong |= (words[1] >> EQ_CELL_BASE_SHIFT) + 256 > count;
        wrong |= eq_finding_matched(words[0]) == 0 && (words[0] | words[1]) != 0;
    }
    cursor->failed = wrong != 0;
}

enum { PARTIES = 4, SCOUTS = 4 * PARTIES, SHARE = EQ_SCOUT_BLOCK / SCOUTS, TURNS = 32 };

/* The compiler's own vectors, which become SSE2 or NEON: every processor that we build for has one of the two. */
typedef uint32_t four __attribute__((vector_size(16)));
typedef uint64_t two_cells __attribute__((vector_size(16)));

/* Four scouts. `at` wraps round the block, so that one who is done early needs no check. */
typedef struct {
    four start, at, base, finding;
} party;

/* The cell to which a scout's next byte leads, with that byte cancelled out of its label. */
static inline uint64_t next_cell(const party *scouts, int scout, const uint32_t *cells, const uint8_t *block) {
    uint64_t byte = block[scouts->at[scout]], cell;
    memcpy(&cell, cells + 2 * (scouts->base[scout] + byte), sizeof cell);
    return cell ^ byte << 32;
}

static inline void take_turn(party *scouts, const uint32_t *cells, const uint8_t *block, uint32_t *findings) {
    four low = (four)(two_cells){next_cell(scouts, 0, cells, block), next_cell(scouts, 1, cells, block)};
    four high = (four)(two_cells){next_cell(scouts, 2, cells, block), next_cell(scouts, 3, cells, block)};
    four found = {low[0], low[2], high[0], high[2]}, link = {low[1], low[3], high[1], high[3]};
    four hit = (four)(link % (1 << EQ_CELL_BASE_SHIFT) == EQ_CELL_USED);
    four base = link >> EQ_CELL_BASE_SHIFT & hit, over = (four)(base == 0);
    four finding = (found & hit) | (scouts->finding & ~hit), place = scouts->start % EQ_SCOUT_BLOCK;
    four start = scouts->start + (finding % EQ_SCOUT_REACH & over);
    *scouts = (party){start, ((start & over) | ((scouts->at + 1) & ~over)) % EQ_SCOUT_BLOCK, base, finding};
    for (int scout = 0; scout < 4; scout++) findings[place[scout]] = finding[scout];
}

void eq_scout(const eq_scouting *scouting, const uint8_t *block, uint32_t findings[EQ_SCOUT_BLOCK]) {
    const uint32_t *cells = scouting->cells;
    party all[PARTIES];
    memset(findings, 0, EQ_SCOUT_BLOCK * sizeof *findings);
    for (uint32_t index = 0; index < PARTIES; index++) {
        four start = ((four){0, 1, 2, 3} + 4 * index) * SHARE;
        all[index] = (party){.start = start, .at = start};
    }
    /* The last few bytes of one or two shares are cheaper to leave to the trie. */
    for (int turns = 0, behind = SCOUTS; behind > 2 && turns < 4 * SHARE; turns += TURNS) {
        for (int turn = 0; turn < TURNS * PARTIES; turn++) take_turn(all + turn % PARTIES, cells, block, findings);
        behind = 0;
        for (uint32_t scout = 0; scout < SCOUTS; scout++)
            behind += all[scout / 4].start[scout % 4] < (scout + 1) * SHARE;
    }
    /* A walk that is not over may yet find a longer match. */
    for (int scout = 0; scout < SCOUTS; scout++) findings[all[scout / 4].start[scout % 4] % EQ_SCOUT_BLOCK] = 0;
}
