/* Turns text into the symbols that training starts from: bytes, joined by the merges that are already known. */
#ifndef EQ_MERGES_SEEDER_H
#define EQ_MERGES_SEEDER_H

#include "equitok/merges.h"
#include "merges/table.h"

typedef struct {
    uint32_t of_byte[256];
    uint32_t *lengths;          /* by symbol, in bytes */
    uint8_t joined[256][256];   /* whether any merge joins these two bytes */
    eq_table ranks;             /* pair to rank and result */
    struct eq_remembered *memo; /* NULL without merges */
    size_t memo_slots;
    eq_buffer links, heap;
} eq_seeder;

/* `seeder` starts as all zeros, and is to be freed even after a failure. */
eq_status eq_seeder_start(eq_seeder *seeder, const eq_strings *tokens, const eq_merge *merges, size_t count,
                          eq_error *error);
void eq_seeder_free(eq_seeder *seeder);

/* Writes at most `size` symbols. */
eq_status eq_seeder_encode(eq_seeder *seeder, const uint8_t *text, size_t size, uint32_t *symbols, size_t *count,
                           eq_error *error);

#endif
