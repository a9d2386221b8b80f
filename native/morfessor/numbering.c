#include "morfessor/numbering.h"

#include <stdlib.h>

static eq_status grow(eq_numbering *numbering, eq_error *error) {
    size_t capacity = numbering->capacity ? numbering->capacity * 2 : 256;
    eq_numbering larger = {numbering->count < INT32_MAX ? calloc(capacity, sizeof(eq_numbered)) : NULL, capacity,
                           numbering->count};
    if (!larger.slots) return eq_fail(error, EQ_NO_MEMORY, "no room for Morfessor's table of %zu keys", capacity);
    for (size_t i = 0; i < numbering->capacity; i++)
        if (numbering->slots[i].number) *eq_numbering_slot(&larger, numbering->slots[i].key) = numbering->slots[i];
    free(numbering->slots);
    *numbering = larger;
    return EQ_OK;
}

eq_status eq_numbering_add(eq_numbering *numbering, uint64_t key, uint32_t *number, eq_error *error) {
    if ((size_t)numbering->count * 2 >= numbering->capacity) EQ_TRY(grow(numbering, error));
    eq_numbered *slot = eq_numbering_slot(numbering, key);
    if (!slot->number) *slot = (eq_numbered){key, ++numbering->count};
    *number = slot->number;
    return EQ_OK;
}

void eq_numbering_free(eq_numbering *numbering) {
    free(numbering->slots);
    *numbering = (eq_numbering){0};
}
