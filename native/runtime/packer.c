#include "runtime/packer.h"

#include <stdlib.h>
#include <string.h>

enum { CELL_TAKEN = 1, BASE_TAKEN = 2 };

eq_packer eq_packer_new(uint32_t alphabet, uint32_t capacity) {
    uint8_t *flags = calloc(capacity, sizeof *flags);
    if (flags) {
        memset(flags, CELL_TAKEN, alphabet);
        flags[0] |= BASE_TAKEN;
    }
    return (eq_packer){flags, alphabet, capacity, alphabet, alphabet};
}

void eq_packer_free(eq_packer *packer) { free(packer->flags); }

uint32_t eq_packer_place(eq_packer *packer, const uint32_t *labels, size_t count) {
    uint8_t *flags = packer->flags;
    uint32_t least = UINT32_MAX;
    for (size_t index = 0; index < count; index++) least = labels[index] < least ? labels[index] : least;
    while (flags[packer->first_free] & CELL_TAKEN) packer->first_free++;
    for (uint32_t base = packer->first_free - least; base + packer->alphabet < packer->capacity; base++) {
        if ((flags[base + least] & CELL_TAKEN) | (flags[base] & BASE_TAKEN)) continue;
        size_t fitting = 0;
        while (fitting < count && !(flags[base + labels[fitting]] & CELL_TAKEN)) fitting++;
        if (fitting < count) continue;
        flags[base] |= BASE_TAKEN;
        for (size_t index = 0; index < count; index++) {
            flags[base + labels[index]] |= CELL_TAKEN;
            if (base + labels[index] >= packer->top) packer->top = base + labels[index] + 1;
        }
        return base;
    }
    return 0;
}
