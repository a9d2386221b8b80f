#include "runtime/integer_paths.h"

#include <stdlib.h>

#include "runtime/viterbi.h"

/* A payload is the 16-bit entries of up to IN_CELL tokens of two or more characters. An unused entry has the length 0.
 * If they do not fit, the payload is IS_LIST and, in its upper half, where they start in `long_lists`. */
enum { IN_CELL = 4, COST_SHIFT = 8, UNUSED = EQ_HIT_MAX_LENGTH, IS_LIST = 0x80, LARGEST_SCORE = 1 << 20 };

static bool is_small_integer(double score) { return __builtin_fabs(score) <= LARGEST_SCORE && score == (int32_t)score; }

static int32_t entry_of(double score, double highest, uint32_t length) {
    return (int32_t)(highest - score) * (1 << COST_SHIFT) + (EQ_HIT_MAX_LENGTH - (int32_t)length);
}

/* Finds the highest score of a token. Returns false if one of the scores is not a small integer. */
static bool find_highest(const eq_model *model, const eq_transitions *table, double *highest) {
    *highest = -LARGEST_SCORE;
    for (const eq_cell *cell = table->cells; cell < table->cells + table->cell_count; cell++) {
        if (!cell->payload) continue;
        double score = model->scores[eq_hit_key((uint32_t)cell->payload) - 1];
        if (!is_small_integer(score)) return false;
        if (score > *highest) *highest = score;
    }
    return true;
}

/* Returns the payload of a state whose longest hit is `hit`, or 0 if memory runs out. */
static uint64_t payload_of(const eq_model *model, const eq_transitions *table, double highest, uint32_t hit,
                           eq_buffer *lists) {
    int32_t entries[EQ_HIT_MAX_LENGTH + 1];
    size_t count = 0;
    bool fits = true;
    for (; eq_hit_length(hit) > 1; hit = table->shorter[eq_hit_key(hit)]) {
        entries[count] = entry_of(model->scores[eq_hit_key(hit) - 1], highest, eq_hit_length(hit));
        fits &= entries[count++] <= UINT16_MAX;
    }
    if (fits && count <= IN_CELL) {
        uint64_t payload = 0;
        for (size_t index = 0; index < IN_CELL; index++)
            payload |= (uint64_t)(index < count ? entries[index] : UNUSED) << 16 * index;
        return payload;
    }
    uint64_t start = lists->size / sizeof *entries;
    entries[count++] = -1;
    return eq_buffer_append(lists, entries, count * sizeof *entries, NULL) == EQ_OK ? start << 32 | IS_LIST : 0;
}

/* `payloads` is scratch, by eq_hit_key: states with the same longest hit have the same payload. */
static bool fill(const eq_model *model, eq_transitions *table, double highest, uint64_t *payloads,
                 eq_integer_costs *costs) {
    eq_cell *cells = table->cells;
    for (uint32_t state = 0; state < table->cell_count; state++) {
        uint32_t hit = costs->hits[state] = (uint32_t)cells[state].payload;
        uint64_t *payload = payloads + eq_hit_key(hit);
        if (!*payload && !(*payload = payload_of(model, table, highest, hit, &costs->long_lists))) return false;
    }
    for (uint32_t symbol = 0; symbol < table->symbol_count; symbol++) {
        uint32_t key = eq_hit_key(costs->hits[symbol]); /* the root's child along a symbol is the cell of that number */
        costs->singles[symbol] = entry_of(key ? model->scores[key - 1] : model->unigram.endings->scores[0], highest, 1);
    }
    for (uint32_t state = 0; state < table->cell_count; state++)
        cells[state].payload = payloads[eq_hit_key(costs->hits[state])];
    costs->per_token = (int64_t)-highest * (1 << COST_SHIFT);
    return true;
}

bool eq_integer_costs_build(const eq_model *model, eq_transitions *table, eq_integer_costs *costs) {
    double highest;
    if (!model->scores || model->extras.rounds || table->longest > EQ_HIT_MAX_LENGTH ||
        !is_small_integer(model->unigram.endings->scores[0]) || !find_highest(model, table, &highest))
        return false;
    uint64_t *payloads = calloc(model->vocabulary.keys + (size_t)1, sizeof *payloads);
    costs->singles = malloc(table->symbol_count * sizeof *costs->singles);
    costs->hits = malloc(table->cell_count * sizeof *costs->hits);
    bool built = payloads && costs->singles && costs->hits && fill(model, table, highest, payloads, costs);
    free(payloads);
    if (!built) eq_integer_costs_free(costs);
    return built;
}

void eq_integer_costs_free(eq_integer_costs *costs) {
    free(costs->singles);
    free(costs->hits);
    eq_buffer_free(&costs->long_lists);
    *costs = (eq_integer_costs){0};
}

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* Entry `index` of a payload, added to the sum at its token's start. `window` is the EQ_HIT_MAX_LENGTH sums before the
 * token's end. Two loads take fewer instructions than shifts and masks would. */
static inline int64_t through(const int64_t *window, const uint64_t *payload, size_t index) {
    const uint8_t *bytes = (const uint8_t *)payload + 2 * index;
    uint16_t entry;
    memcpy(&entry, bytes, sizeof entry);
    return window[*bytes] + entry;
}

void eq_integer_paths(const eq_transitions *table, const eq_integer_costs *costs, const uint32_t *symbols,
                      const uint32_t *states, size_t count, int64_t *sums, uint8_t *lengths) {
    const eq_cell *cells = table->cells;
    const int64_t *singles = costs->singles, per_token = costs->per_token;
    const int32_t *lists = (const void *)costs->long_lists.data;
    int64_t previous = sums[EQ_HIT_MAX_LENGTH - 1] = 0; /* in a register, since each position waits for it */
    for (size_t at = 0; at < count; at++) {
        const uint64_t *payload = &cells[states[at]].payload;
        int64_t *window = sums + at, best = window[UNUSED] = INT64_MAX / 2;
        if (__builtin_expect(*payload & IS_LIST, 0)) {
            for (const int32_t *entry = lists + (*payload >> 32); *entry >= 0; entry++)
                best = least(best, window[(uint8_t)*entry] + *entry);
        } else {
            int64_t first = least(through(window, payload, 0), through(window, payload, 1));
            int64_t second = least(through(window, payload, 2), through(window, payload, 3));
            __asm__("" : "+r"(first), "+r"(second)); /* keeps the compiler from making one long chain of the four */
            best = least(first, second);
        }
        best = least(best, previous + singles[symbols[at]]);
        lengths[at] = (uint8_t)(best ^ EQ_HIT_MAX_LENGTH);
        window[EQ_HIT_MAX_LENGTH] = previous = (best & -(1 << COST_SHIFT)) + per_token;
    }
}
