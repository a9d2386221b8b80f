/* Orders words by falling count, then by their bytes. A merge sort that carries each word's start along, so that few
 * comparisons go to the words themselves. */
#include "base/base.h"
#include "text/unicode.h"

typedef struct {
    int64_t count;
    uint64_t start[2]; /* big-endian, and padded with zeros */
    size_t row;
} item;

static item item_of(const eq_strings *words, const int64_t *counts, size_t row) {
    uint64_t start[2] = {0, 0};
    size_t size = eq_size_of(words, row);
    if (size) memcpy(start, eq_text_of(words, row), size < sizeof start ? size : sizeof start);
    return (item){counts[row], {__builtin_bswap64(start[0]), __builtin_bswap64(start[1])}, row};
}

static bool word_precedes(const eq_strings *words, size_t a, size_t b) {
    size_t size_a = eq_size_of(words, a), size_b = eq_size_of(words, b), common = size_a < size_b ? size_a : size_b;
    int order = common ? memcmp(eq_text_of(words, a), eq_text_of(words, b), common) : 0;
    return order ? order < 0 : size_a < size_b;
}

/* Without branches, which would be mispredicted half of the time. */
static inline bool precedes(const eq_strings *words, const item *a, const item *b) {
    if (!((uint64_t)(a->count ^ b->count) | (a->start[0] ^ b->start[0]) | (a->start[1] ^ b->start[1])))
        return word_precedes(words, a->row, b->row);
    bool by_start = (a->start[0] < b->start[0]) | ((a->start[0] == b->start[0]) & (a->start[1] < b->start[1]));
    return (a->count > b->count) | ((a->count == b->count) & by_start);
}

/* Sorts `items`, with the help of `copy`, which holds the same items on entry. */
static void sort(const eq_strings *words, item *items, item *copy, size_t count) {
    if (count < 2) return;
    size_t half = count / 2;
    sort(words, copy, items, half);
    sort(words, copy + half, items + half, count - half);
    /* Merges from both ends at once, since each step must wait for the one before. Neither end can exhaust a half. */
    size_t left = 0, right = half, left_end = half, right_end = count;
    for (size_t i = 0; i < half; i++) {
        bool right_first = precedes(words, &copy[right], &copy[left]);
        items[i] = copy[right_first ? right : left];
        right += right_first, left += !right_first;
        bool left_last = precedes(words, &copy[right_end - 1], &copy[left_end - 1]);
        items[count - 1 - i] = copy[(left_last ? left_end : right_end) - 1];
        left_end -= left_last, right_end -= !left_last;
    }
    if (count % 2) items[half] = copy[left < left_end ? left : right];
}

eq_status eq_rank_words(const eq_strings *words, const int64_t *counts, int64_t *rows, eq_error *error) {
    size_t count = words->count;
    eq_buffer memory = {0};
    EQ_TRY(eq_buffer_reserve(&memory, 2 * count * sizeof(item), error));
    item *items = (void *)memory.data;
    for (size_t row = 0; row < count; row++) items[row] = items[count + row] = item_of(words, counts, row);
    sort(words, items, items + count, count);
    for (size_t i = 0; i < count; i++) rows[i] = (int64_t)items[i].row;
    eq_buffer_free(&memory);
    return EQ_OK;
}
