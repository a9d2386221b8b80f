#include "merges/spellings.h"

#include "merges/wire.h"

static eq_spelling spelling_of(const eq_spellings *spellings, uint32_t symbol) {
    return EQ_ITEMS(eq_spelling, spellings->known)[spellings->reserved + symbol];
}

/* Spellings that share a hash take the keys after it. Returns the place in `known`, or SIZE_MAX and a free key. */
static size_t look_up(const eq_spellings *spellings, eq_spelling wanted, uint64_t *key) {
    const uint8_t *bytes = spellings->bytes.data;
    for (*key = eq_map_hash(bytes + wanted.start, wanted.size);; ++*key) {
        const eq_map_entry *entry = eq_map_probe(&spellings->by_hash, *key);
        if (entry->key == EQ_VACANT) return SIZE_MAX;
        eq_spelling other = EQ_ITEMS(eq_spelling, spellings->known)[entry->value[0]];
        if (other.size == wanted.size && !memcmp(bytes + other.start, bytes + wanted.start, wanted.size))
            return (size_t)entry->value[0];
    }
}

/* Keeps a spelling whose bytes lie just past the end of `bytes`. */
static eq_status keep(eq_spellings *spellings, eq_spelling spelling, eq_error *error) {
    uint64_t key;
    if (look_up(spellings, spelling, &key) == SIZE_MAX) {
        eq_map_entry *entry;
        EQ_TRY(eq_map_enter(&spellings->by_hash, key, &entry, error));
        entry->value[0] = EQ_LENGTH(eq_spelling, spellings->known);
    }
    spellings->bytes.size += spelling.size;
    return eq_buffer_append(&spellings->known, &spelling, sizeof spelling, error);
}

static eq_status keep_all(eq_spellings *spellings, const eq_strings *strings, eq_error *error) {
    for (size_t i = 0; i < strings->count; i++) {
        eq_spelling spelling = {spellings->bytes.size, (size_t)(strings->offsets[i + 1] - strings->offsets[i]), 0};
        EQ_TRY(eq_buffer_reserve(&spellings->bytes, spelling.size, error));
        if (spelling.size)
            memcpy(spellings->bytes.data + spelling.start, strings->data + strings->offsets[i], spelling.size);
        EQ_TRY(keep(spellings, spelling, error));
    }
    return EQ_OK;
}

eq_status eq_spellings_start(eq_spellings *spellings, const eq_strings *tokens, const eq_strings *reserved,
                             eq_error *error) {
    spellings->reserved = reserved->count;
    EQ_TRY(eq_map_reset(&spellings->by_hash, tokens->count, error));
    EQ_TRY(keep_all(spellings, reserved, error));
    return keep_all(spellings, tokens, error);
}

void eq_spellings_free(eq_spellings *spellings) {
    eq_buffer_free(&spellings->bytes);
    eq_buffer_free(&spellings->known);
    eq_map_free(&spellings->by_hash);
}

/* Spells the pair just past the end of `bytes`. */
static eq_status draft(eq_spellings *spellings, uint32_t left, uint32_t right, eq_spelling *joined, eq_error *error) {
    eq_spelling a = spelling_of(spellings, left), b = spelling_of(spellings, right);
    *joined = (eq_spelling){spellings->bytes.size, a.size + b.size, 1 + (a.depth > b.depth ? a.depth : b.depth)};
    EQ_TRY(eq_buffer_reserve(&spellings->bytes, joined->size, error));
    uint8_t *bytes = spellings->bytes.data;
    memcpy(bytes + joined->start, bytes + a.start, a.size);
    memcpy(bytes + joined->start + a.size, bytes + b.start, b.size);
    return EQ_OK;
}

static bool continues(uint8_t byte) { return (byte & 0xC0) == 0x80; }

/* Whether the text is whole characters, or the start of a single one. */
static bool whole_characters(const uint8_t *text, size_t size) {
    if (continues(text[0])) return false;
    size_t last = size - 1;
    while (continues(text[last])) last--;
    size_t length = text[last] < 0xC0 ? 1 : text[last] < 0xE0 ? 2 : text[last] < 0xF0 ? 3 : 4;
    return !last || size - last == length;
}

static bool parts_of_two_characters(const uint8_t *text, size_t size) {
    if (!continues(text[0])) return !whole_characters(text, size);
    while (size && continues(text[size - 1])) size--;
    return size > 0;
}

/* Under longest match, such a token would take the space from the next word. A run of spaces does not count. */
static bool ends_in_space(const uint8_t *text, size_t size) {
    size_t spaces = 0;
    while (spaces < size && text[size - 1 - spaces] == ' ') spaces++;
    return spaces && spaces < size;
}

static bool ascii(const uint8_t *text, size_t size) {
    while (size && text[size - 1] < 0x80) size--;
    return !size;
}

eq_status eq_spellings_check_pair(eq_spellings *spellings, const eq_policy *policy, uint32_t left, uint32_t right,
                             uint32_t *result, eq_error *error) {
    *result = EQ_FORBIDDEN;
    if (!spelling_of(spellings, left).size || !spelling_of(spellings, right).size) return EQ_OK;
    eq_spelling joined;
    EQ_TRY(draft(spellings, left, right, &joined, error));
    const uint8_t *text = spellings->bytes.data + joined.start;
    if (joined.size > policy->max_bytes || joined.depth > policy->max_depth ||
        (policy->longest_match && (!whole_characters(text, joined.size) || ends_in_space(text, joined.size))) ||
        (policy->whole_characters && parts_of_two_characters(text, joined.size)) ||
        (policy->keep_ascii && ascii(text, joined.size)) ||
        (spellings->allows && !spellings->allows(text, joined.size)))
        return EQ_OK;
    uint64_t key;
    size_t place = look_up(spellings, joined, &key), count = eq_spellings_count(spellings);
    if (place == SIZE_MAX && count < EQ_MAX_SYMBOLS) *result = (uint32_t)count;
    if (place != SIZE_MAX && place >= spellings->reserved && !policy->only_new)
        *result = (uint32_t)(place - spellings->reserved);
    return EQ_OK;
}

eq_status eq_spellings_add(eq_spellings *spellings, uint32_t left, uint32_t right, eq_error *error) {
    eq_spelling joined;
    EQ_TRY(draft(spellings, left, right, &joined, error));
    return keep(spellings, joined, error);
}
