/* Finds room in a double array (Aoe, 1989), in which a node's child along a label is the cell `base + label`.
 *
 * No two nodes get the same base, so a cell only has to store its label to show whose child it is. The packer tracks
 * which cells and bases are taken. What the cells hold is up to the caller. */
#ifndef EQ_RUNTIME_PACKER_H
#define EQ_RUNTIME_PACKER_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *flags;      /* for each index, whether it is taken as a cell and as a base. NULL if memory ran out. */
    uint32_t alphabet;   /* labels are below this */
    uint32_t capacity;   /* in cells */
    uint32_t first_free; /* the search for room starts at this cell */
    uint32_t top;        /* one past the last cell that is taken */
} eq_packer;

/* The root takes the base 0 and the first `alphabet` cells, so it has a cell for every label. */
eq_packer eq_packer_new(uint32_t alphabet, uint32_t capacity);
void eq_packer_free(eq_packer *packer);

/* Takes the lowest base at which the cells of all `count` labels are free, and those cells. Returns the base, or 0 if
 * there is no room. `base + alphabet` is below the capacity, so a look-up with any label needs no bounds check. */
uint32_t eq_packer_place(eq_packer *packer, const uint32_t *labels, size_t count);

/* Stops searching the free cells that lie more than `kept` cells before `cell`, which keeps later searches short. */
static inline void eq_packer_abandon_holes(eq_packer *packer, uint32_t cell, uint32_t kept) {
    if (packer->first_free + kept < cell) packer->first_free = cell - kept;
}

#endif
