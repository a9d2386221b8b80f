#include "text/normal_forms.h"

#include <stdlib.h>

#include "base/base.h"
#include "text/unicode.h"

enum { VALUE_BITS = 24, VALUE_MASK = (1 << VALUE_BITS) - 1, LONGEST_DECOMPOSITION = 18 };
enum { SYLLABLE = 0xAC00, LEAD = 0x1100, VOWEL = 0x1161, TRAIL = 0x11A7, LEADS = 19, VOWELS = 21, TRAILS = 28 };

typedef struct {
    uint32_t code, combining_class;
    size_t place; /* keeps sorting stable */
} character;

/* The first row whose key is not below this one, or else the last row. */
static const uint64_t *lower_bound(const eq_sorted_table *table, uint64_t key) {
    const uint64_t *row = table->rows;
    for (size_t left = table->count; left > 1; left -= left / 2)
        row += row[left / 2 - 1] >> VALUE_BITS < key ? left / 2 : 0;
    return row;
}

/* The first row with this key, or NULL. */
static const uint64_t *find_row(const eq_sorted_table *table, uint64_t key) {
    const uint64_t *row = lower_bound(table, key);
    return *row >> VALUE_BITS == key ? row : NULL;
}

static uint32_t value_of(const eq_sorted_table *table, uint64_t key) {
    const uint64_t *row = find_row(table, key);
    return row ? *row & VALUE_MASK : 0;
}

bool eq_decomposes(uint32_t code, bool compatible) {
    return find_row(&eq_canonical_parts, code) || (compatible && find_row(&eq_compatible_parts, code));
}

bool eq_starts_composition(uint32_t code) {
    bool is_hangul = code - LEAD < LEADS || code - SYLLABLE < LEADS * VOWELS * TRAILS;
    return is_hangul || *lower_bound(&eq_compositions, (uint64_t)code << 20) >> (VALUE_BITS + 20) == code;
}

static void add_character(eq_buffer *characters, uint32_t code) {
    character added = {code, value_of(&eq_combining_classes, code), characters->size};
    memcpy(characters->data + characters->size, &added, sizeof added);
    characters->size += sizeof added;
}

/* Hangul syllables stay whole, since they would only be put together again. */
static eq_status decompose(bool compatible, const uint8_t *span, size_t size, eq_buffer *characters, eq_error *error) {
    characters->size = 0;
    for (size_t at = 0; at < size;) {
        EQ_TRY(eq_buffer_reserve(characters, LONGEST_DECOMPOSITION * sizeof(character), error));
        eq_char next = eq_decode(span, size, at);
        const eq_sorted_table *table = &eq_compatible_parts;
        const uint64_t *row = compatible ? find_row(table, next.code) : NULL;
        if (!row) row = find_row(table = &eq_canonical_parts, next.code);
        if (!row) add_character(characters, next.code);
        for (; row && row < table->rows + table->count && *row >> VALUE_BITS == next.code; row++)
            add_character(characters, *row & VALUE_MASK);
        at += next.size;
    }
    return EQ_OK;
}

static int compare_marks(const void *left, const void *right) {
    const character *a = left, *b = right;
    if (a->combining_class != b->combining_class) return a->combining_class < b->combining_class ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static void order_marks(character *all, size_t count) {
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && all[end].combining_class;) end++;
        if (end - start > 1) qsort(all + start, end - start, sizeof *all, compare_marks);
    }
}

/* The character that two make, or 0. */
static uint32_t composition_of(uint32_t first, uint32_t second) {
    if (first - LEAD < LEADS && second - VOWEL < VOWELS)
        return SYLLABLE + ((first - LEAD) * VOWELS + second - VOWEL) * TRAILS;
    bool lacks_trail = first - SYLLABLE < LEADS * VOWELS * TRAILS && (first - SYLLABLE) % TRAILS == 0;
    if (lacks_trail && second - TRAIL - 1 < TRAILS - 1) return first + second - TRAIL;
    return eq_stability_of(second) == EQ_MAY_JOIN ? value_of(&eq_compositions, (uint64_t)first << 20 | second) : 0;
}

/* Joins each character to the last starter unless one between them blocks it, and returns how many are left. */
static size_t join(character *all, size_t count) {
    character *starter = NULL, *end = all;
    for (const character *next = all; next < all + count; next++) {
        bool reaches = starter && (end - 1 == starter || end[-1].combining_class < next->combining_class);
        uint32_t made = reaches ? composition_of(starter->code, next->code) : 0;
        if (made) {
            starter->code = made;
        } else {
            if (!next->combining_class) starter = end;
            *end++ = *next;
        }
    }
    return (size_t)(end - all);
}

static size_t write_utf8(uint32_t code, uint8_t *bytes) {
    size_t size = (size_t)1 + (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
    for (size_t at = size - 1; at; at--, code >>= 6) bytes[at] = (uint8_t)(0x80 | (code & 63));
    bytes[0] = (uint8_t)(size == 1 ? code : 0xF00u >> size | code);
    return size;
}

static eq_status normalize(eq_buffer *characters, bool compatible, const uint8_t *span, size_t size, eq_buffer *output,
                           eq_error *error) {
    EQ_TRY(decompose(compatible, span, size, characters, error));
    character *all = (void *)characters->data;
    size_t count = characters->size / sizeof *all;
    order_marks(all, count);
    count = join(all, count);
    EQ_TRY(eq_buffer_reserve(output, 4 * count, error));
    for (size_t index = 0; index < count; index++)
        output->size += write_utf8(all[index].code, output->data + output->size);
    return EQ_OK;
}

eq_status eq_compose(eq_composer *composer, bool compatible, const uint8_t *span, size_t size, eq_buffer *output,
                     eq_error *error) {
    uint64_t key;
    if (size > sizeof key) return normalize(&composer->characters, compatible, span, size, output, error);
    memcpy(&key, span, sizeof key);
    key &= UINT64_MAX >> 8 * (sizeof key - size);
    eq_known_span *known = composer->known + (key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - EQ_KNOWN_SPAN_BITS));
    if (known->span == key && known->compatible == compatible) {
        EQ_TRY(eq_buffer_reserve(output, sizeof known->normalized, error));
        memcpy(output->data + output->size, known->normalized, sizeof known->normalized);
        output->size += known->size;
        return EQ_OK;
    }
    size_t start = output->size;
    EQ_TRY(normalize(&composer->characters, compatible, span, size, output, error));
    if (output->size - start <= sizeof known->normalized) {
        *known = (eq_known_span){key, compatible, (uint8_t)(output->size - start), {0}};
        memcpy(known->normalized, output->data + start, known->size);
    }
    return EQ_OK;
}
