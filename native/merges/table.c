#include "merges/table.h"

#include "base/pages.h"

eq_status eq_table_reset(eq_table *table, size_t expected, eq_error *error) {
    unsigned bits = 3;
    while (((size_t)1 << bits) < 2 * expected) bits++;
    size_t slots = (size_t)1 << bits;
    if (slots > table->allocated) {
        eq_entry *entries = malloc(slots * sizeof *entries);
        if (!entries) return eq_no_room(error, "a table of pairs");
        eq_prefer_huge_pages(entries, slots * sizeof *entries);
        free(table->entries);
        table->entries = entries;
        table->allocated = slots;
    }
    table->size = 0;
    table->slots = slots;
    table->shift = 64 - bits;
    memset(table->entries, 0xFF, slots * sizeof *table->entries);
    return EQ_OK;
}

eq_status eq_table_grow(eq_table *table, eq_error *error) {
    eq_table larger = {0};
    EQ_TRY(eq_table_reset(&larger, table->slots, error));
    for (size_t slot = 0; slot < table->slots; slot++) {
        const eq_entry *entry = &table->entries[slot];
        if (entry->key != EQ_VACANT) *eq_table_probe(&larger, entry->key) = *entry;
    }
    larger.size = table->size;
    eq_table_free(table);
    *table = larger;
    return EQ_OK;
}

void eq_table_free(eq_table *table) {
    free(table->entries);
    *table = (eq_table){0};
}

uint64_t eq_table_hash(const uint8_t *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8) memcpy(&word, bytes + at, 8);
        else
            for (size_t i = at; i < size; i++) word = word << 8 | bytes[i];
        hash = (hash ^ word) * UINT64_C(0xFF51AFD7ED558CCD);
        hash ^= hash >> 32;
    }
    return hash >> 2;
}
