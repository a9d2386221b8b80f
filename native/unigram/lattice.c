/* Builds a vocabulary's automaton, and runs it over a block of strings at a time. */
#include "unigram/lattice.h"

#include <stdlib.h>

#include "runtime/walks.h"
#include "text/unicode.h"

enum { BLOCK = 4 * EQ_UNIGRAM_WINDOW_BYTES };

_Static_assert((int)EQ_UNIGRAM_MAX_CHARS <= (int)EQ_HIT_MAX_LENGTH, "a hit must hold every token's length");

static eq_status build_table(const eq_strings *tokens, eq_buffer *image, eq_transitions *table, eq_error *error) {
    eq_trie trie;
    EQ_TRY(eq_trie_build(tokens, image, error));
    EQ_TRY(eq_trie_open(&trie, image->data, image->size, error));
    EQ_TRY(eq_transitions_build(&trie, table, error));
    if (table->longest > EQ_UNIGRAM_MAX_CHARS)
        return eq_fail(error, EQ_INVALID, "A token has more than %d characters.", EQ_UNIGRAM_MAX_CHARS);
    for (eq_cell *cell = table->cells; cell < table->cells + table->cell_count; cell++) {
        uint32_t lengths = 0;
        for (uint32_t hit = (uint32_t)cell->payload; hit; hit = table->shorter[eq_hit_key(hit)])
            lengths |= UINT32_C(1) << eq_hit_length(hit);
        cell->payload = cell->payload << 32 | lengths;
    }
    return EQ_OK;
}

eq_status eq_unigram_new(const eq_strings *tokens, eq_unigram **vocabulary, eq_error *error) {
    eq_unigram *made = calloc(1, sizeof *made);
    eq_buffer image = {0};
    eq_status status = made ? build_table(tokens, &image, &made->table, error)
                            : eq_fail(error, EQ_NO_MEMORY, "no room for a vocabulary");
    eq_buffer_free(&image);
    if (status == EQ_OK) made->token_count = tokens->count;
    else eq_unigram_free(made);
    *vocabulary = status == EQ_OK ? made : NULL;
    return status;
}

void eq_unigram_free(eq_unigram *vocabulary) {
    if (vocabulary) eq_transitions_free(&vocabulary->table);
    free(vocabulary);
}

/* Strings laid end to end. Each begins with a separator, which stands for its position 0 and which no token crosses. */
typedef struct {
    uint32_t characters[BLOCK + 1], hits[BLOCK], lengths[BLOCK], starts[BLOCK + 1];
    uint16_t offsets[BLOCK];
    uint32_t size, count;
    uint32_t arcs[2 * BLOCK];
    eq_last_arc last[2 * BLOCK];
    eq_buffer scratch;
} block;

static void add_string(block *to, const uint8_t *text, size_t size) {
    uint16_t *offsets = to->offsets + to->size;
    to->characters[to->size] = EQ_SEPARATOR;
    size_t count = eq_decode_all(text, size, to->characters + to->size + 1);
    for (size_t at = 0, position = 0; at < size; position += !eq_continues(text[at++]))
        offsets[position] = (uint16_t)at;
    offsets[0] = 0; /* invalid text may start with continuation bytes */
    offsets[count] = (uint16_t)size;
    to->starts[++to->count] = to->size += (uint32_t)count + 1;
}

static void find_tokens(const eq_transitions *table, block *text) {
    uint32_t *states = text->hits;
    eq_walk_table(table, text->characters, text->size, text->characters, states);
    for (size_t at = 0, size = text->size; at < size; at++) {
        uint64_t payload = table->cells[states[at]].payload;
        text->hits[at] = (uint32_t)(payload >> 32);
        text->lengths[at] = (uint32_t)payload;
    }
}

static eq_status find_losses(block *text, eq_error *error) {
    for (size_t at = 1, size = text->size; at < size; at++) {
        uint32_t lengths = text->lengths[at], bytes = (uint32_t)(text->offsets[at] - text->offsets[at - 1]);
        text->arcs[at] = (lengths & ~(uint32_t)EQ_CHARACTER_BITS) | (lengths & 2 ? 0 : (bytes - 1) & EQ_CHARACTER_BITS);
    }
    return eq_find_losses(text->arcs, text->size - 1, text->last, &text->scratch, error);
}

static eq_status visit_blocks(const eq_unigram *vocabulary, const eq_strings *strings, bool with_losses, block *text,
                              eq_lattice_visitor visit, void *context, eq_error *error) {
    for (size_t first = 0; first < strings->count; first += text->count) {
        text->size = text->count = text->starts[0] = 0;
        for (size_t row = first; row < strings->count; row++) {
            size_t size = eq_size_of(strings, row);
            if (size > EQ_UNIGRAM_WINDOW_BYTES)
                return eq_fail(error, EQ_INVALID, "A window has %zu bytes, over %d.", size, EQ_UNIGRAM_WINDOW_BYTES);
            if (text->size + size >= BLOCK) break;
            add_string(text, eq_text_of(strings, row), size);
        }
        find_tokens(&vocabulary->table, text);
        if (with_losses) EQ_TRY(find_losses(text, error));
        for (uint32_t i = 0; i < text->count; i++) {
            uint32_t at = text->starts[i], size = text->starts[i + 1] - at - 1;
            eq_lattice lattice = {first + i,       eq_text_of(strings, first + i), size,           text->offsets + at,
                                  text->hits + at, text->lengths + at,             text->last + at};
            EQ_TRY(visit(context, &lattice, error));
        }
    }
    return EQ_OK;
}

eq_status eq_lattice_each(const eq_unigram *vocabulary, const eq_strings *strings, bool with_losses,
                          eq_lattice_visitor visit, void *context, eq_error *error) {
    block *text = malloc(sizeof *text);
    if (!text) return eq_fail(error, EQ_NO_MEMORY, "no room for a lattice");
    text->scratch = (eq_buffer){0};
    eq_status status = visit_blocks(vocabulary, strings, with_losses, text, visit, context, error);
    eq_buffer_free(&text->scratch);
    free(text);
    return status;
}
