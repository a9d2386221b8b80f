/* A hash table from 63-bit keys to two numbers. Entries leave only when the table is rebuilt. */
#ifndef EQ_MERGES_TABLE_H
#define EQ_MERGES_TABLE_H

#include "merges/array.h"

#define EQ_VACANT UINT64_MAX

typedef struct {
    uint64_t key;
    uint64_t value[2];
} eq_entry;

typedef struct {
    eq_entry *entries;
    size_t size, slots, allocated;
    unsigned shift;
} eq_table;

/* Empties the table, which may be all zeros, and makes room for `expected` keys. */
eq_status eq_table_reset(eq_table *table, size_t expected, eq_error *error);
eq_status eq_table_grow(eq_table *table, eq_error *error);
void eq_table_free(eq_table *table);

/* A hash of text, good for a key. */
uint64_t eq_table_hash(const uint8_t *bytes, size_t size);

static inline size_t eq_table_home(const eq_table *table, uint64_t key) {
    return (size_t)((key ^ key >> 29) * UINT64_C(0x9E3779B97F4A7C15) >> table->shift);
}

/* The key's entry, or the vacant one where it would go. */
static inline eq_entry *eq_table_probe(const eq_table *table, uint64_t key) {
    size_t slot = eq_table_home(table, key);
    while (table->entries[slot].key != key && table->entries[slot].key != EQ_VACANT)
        slot = (slot + 1) & (table->slots - 1);
    return &table->entries[slot];
}

/* The key's entry, which starts with zeros if it is new. */
static inline eq_status eq_table_enter(eq_table *table, uint64_t key, eq_entry **entry, eq_error *error) {
    if (table->size * 8 >= table->slots * 5) EQ_TRY(eq_table_grow(table, error));
    *entry = eq_table_probe(table, key);
    if ((*entry)->key == EQ_VACANT) {
        **entry = (eq_entry){.key = key};
        table->size++;
    }
    return EQ_OK;
}

#endif
