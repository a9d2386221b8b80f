/* A search of one position at a time would mispredict several branches for each token. So the text is cut into sixteen
 * parts, at positions that no token spans, and each part takes one byte-wide lane of a vector. A row holds the same
 * position of all parts. Path lengths are kept modulo 256, which is enough because only those of positions at most one
 * token apart are ever compared. */
#include "unigram/losses.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 16, LONGEST_ARC = 31, MOST_SLACK = 127, MIDDLE = 128 };

/* The compiler's own vectors, which become SSE2 or NEON. A comparison gives 255 in the lanes where it holds. */
typedef uint8_t lanes __attribute__((vector_size(LANES)));

typedef struct {
    lanes arcs[4]; /* the four bytes of each lane's arcs */
    lanes before;  /* the fewest tokens up to this position */
    lanes length;  /* as in eq_last_arc */
    lanes slack;   /* how much longer the shortest path through this position is than the shortest of all */
    lanes loss;    /* the least slack of an arc that covers the character before this position and is not on the path */
    size_t longest;
} row;

static inline lanes all(uint8_t value) { return (lanes){0} + value; }

static inline lanes choose(lanes condition, lanes yes, lanes no) { return (yes & condition) | (no & ~condition); }

static inline lanes least(lanes a, lanes b) {
#ifdef __SSE2__
    return (lanes)_mm_min_epu8((__m128i)a, (__m128i)b);
#else
    return choose((lanes)(a < b), a, b);
#endif
}

/* 255 in the lanes where no token of `length` characters ends. */
static inline lanes lacks(const row *at, size_t length) {
#define BIT(n) {n, n, n, n, n, n, n, n, n, n, n, n, n, n, n, n}
    static const lanes BITS[8] = {BIT(1), BIT(2), BIT(4), BIT(8), BIT(16), BIT(32), BIT(64), BIT(128)};
#undef BIT
    return (lanes)((at->arcs[length / 8] & BITS[length % 8]) == 0);
}

static inline size_t longest_of(uint32_t arcs) { return (size_t)(31 - __builtin_clz(arcs | 2)); }

/* The last position up to `wanted` that no token spans. */
static size_t cut_before(const uint32_t *arcs, size_t size, size_t wanted) {
    size_t cut = wanted;
    for (size_t end = size - wanted < LONGEST_ARC ? size : wanted + LONGEST_ARC; end > cut; end--)
        if (end - longest_of(arcs[end]) < cut) cut = end - longest_of(arcs[end]);
    return cut;
}

static inline void start_row(row *at, const uint32_t *arcs, const size_t *starts) {
    uint32_t own[LANES], any = 0;
    uint8_t bytes[4][LANES];
    for (int lane = 0; lane < LANES; lane++) any |= own[lane] = arcs[starts[lane]];
    for (int byte = 0; byte < 4; byte++)
#pragma GCC unroll 1 /* unrolled, the loop would not be vectorised */
        for (int lane = 0; lane < LANES; lane++) bytes[byte][lane] = (uint8_t)(own[lane] >> 8 * byte);
    memcpy(at->arcs, bytes, sizeof bytes);
    at->longest = longest_of(any);
    at->slack = all(MOST_SLACK);
    at->loss = all(UINT8_MAX);
}

static inline void step_forward(row *at) {
    lanes origin = at[-1].before - MIDDLE, best = (at->arcs[0] & EQ_CHARACTER_BITS) + MIDDLE;
    lanes chosen = all(1), length = all(2);
    for (size_t back = 2; back <= at->longest; back++, length += 1) {
        lanes through = ((at - back)->before - origin) | lacks(at, back);
        best = least(best, through);
        chosen = choose((lanes)(best == through), length, chosen);
    }
    at->before = origin + best + 1;
    at->length = chosen;
}

/* Passes this position's slack on along its arcs. `taken` is the length of the path's arc that ends here, or 0. */
static inline void step_backward(row *at, lanes taken) {
    lanes ahead = at->slack + 1 - at->before, covering = all(UINT8_MAX), length = all((uint8_t)at->longest);
    for (size_t back = at->longest; back > 1; back--, length -= 1) {
        row *start = at - back;
        lanes slack = (start->before + ahead) | lacks(at, back);
        start->slack = least(start->slack, slack);
        covering = least(covering, slack | (lanes)(length == taken));
        start[1].loss = least(start[1].loss, covering);
    }
    lanes slack = at[-1].before + ahead + (at->arcs[0] & EQ_CHARACTER_BITS);
    at[-1].slack = least(at[-1].slack, slack);
    at->loss = least(least(at->loss, covering), slack | (lanes)(taken == 1));
}

eq_status eq_find_losses(uint32_t *arcs, size_t size, eq_last_arc *last, eq_buffer *scratch, eq_error *error) {
    size_t starts[LANES], height = 0;
    for (size_t lane = LANES, end = size; lane--; end = starts[lane]) {
        starts[lane] = cut_before(arcs, size, size * lane / LANES);
        if (end - starts[lane] > height) height = end - starts[lane];
    }
    /* A short part runs on into the next one. That does no harm, since every path passes through the cut. */
    memset(arcs + size + 1, 0, (starts[LANES - 1] + height - size) * sizeof *arcs);
    EQ_TRY(eq_buffer_reserve(scratch, (height + 1) * sizeof(row), error));
    row *rows = (void *)scratch->data;
    rows[0] = (row){0};
    for (size_t position = 1; position <= height; position++) {
        start_row(rows + position, arcs + position, starts);
        step_forward(rows + position);
    }
    rows[height].slack = all(0);
    lanes to_go = all(0); /* how many positions lie between this one and the next on the path */
    for (size_t position = height; position; position--) {
        row *at = rows + position;
        lanes taken = at->length & (lanes)(to_go == 0);
        step_backward(at, taken);
        to_go = (to_go | taken) - 1;
        /* Where two parts overlap, the one that the position belongs to writes last. */
        for (int lane = 0; lane < LANES; lane++)
            last[starts[lane] + position] = (eq_last_arc){at->length[lane], at->loss[lane]};
    }
    return EQ_OK;
}
