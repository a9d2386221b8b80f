/* A binary heap in a buffer: highest score first, then smallest key. */
#ifndef EQ_MERGES_HEAP_H
#define EQ_MERGES_HEAP_H

#include "merges/array.h"

typedef struct {
    int64_t score;
    uint64_t key;
} eq_ranked;

static inline bool eq_outranks(eq_ranked a, eq_ranked b) {
    return (a.score > b.score) | ((a.score == b.score) & (a.key < b.key));
}

static inline eq_status eq_heap_push(eq_buffer *heap, eq_ranked item, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(heap, sizeof item, error));
    eq_ranked *items = EQ_ITEMS(eq_ranked, *heap);
    size_t at = EQ_LENGTH(eq_ranked, *heap);
    heap->size += sizeof item;
    for (; at && eq_outranks(item, items[(at - 1) / 2]); at = (at - 1) / 2) items[at] = items[(at - 1) / 2];
    items[at] = item;
    return EQ_OK;
}

/* Puts `item` in the place of the first one. */
static inline void eq_heap_replace(eq_buffer *heap, eq_ranked item) {
    eq_ranked *items = EQ_ITEMS(eq_ranked, *heap);
    size_t count = EQ_LENGTH(eq_ranked, *heap), at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && eq_outranks(items[child + 1], items[child]);
        if (!eq_outranks(items[child], item)) break;
        items[at] = items[child];
    }
    items[at] = item;
}

static inline eq_ranked eq_heap_pop(eq_buffer *heap) {
    const eq_ranked *items = EQ_ITEMS(eq_ranked, *heap);
    eq_ranked first = items[0];
    heap->size -= sizeof first;
    eq_heap_replace(heap, items[EQ_LENGTH(eq_ranked, *heap)]);
    return first;
}

#endif
