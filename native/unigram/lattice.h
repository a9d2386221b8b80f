/* The lattice of a string: every token that matches in it. */
#ifndef EQ_UNIGRAM_LATTICE_H
#define EQ_UNIGRAM_LATTICE_H

#include "equitok/unigram.h"
#include "runtime/transitions.h"
#include "unigram/losses.h"

/* A cell's payload is the state's longest hit above its `lengths`, as a lattice has them. */
struct eq_unigram {
    eq_transitions table;
    size_t token_count;
};

/* Position p lies after p characters. Each array has an entry for the positions 0 .. size. */
typedef struct {
    size_t row; /* which of the strings this is */
    const uint8_t *text;
    uint32_t size;
    const uint16_t *offsets; /* in bytes */
    const uint32_t *hits;    /* the longest token that ends here, as transitions.h describes */
    const uint32_t *lengths; /* bit n is set if a token of n characters ends here */
    const eq_last_arc *last; /* only filled `with_losses` */
} eq_lattice;

typedef eq_status (*eq_lattice_visitor)(void *context, const eq_lattice *lattice, eq_error *error);

/* Calls `visit` for each string, in order. Strings longer than EQ_UNIGRAM_WINDOW_BYTES are an error. */
eq_status eq_lattice_each(const eq_unigram *vocabulary, const eq_strings *strings, bool with_losses,
                          eq_lattice_visitor visit, void *context, eq_error *error);

static inline bool eq_lattice_is_token(const eq_lattice *lattice, uint32_t start, uint32_t end) {
    return lattice->lengths[end] >> (end - start) & 1;
}

static inline uint32_t eq_lattice_bytes(const eq_lattice *lattice, uint32_t start, uint32_t end) {
    return (uint32_t)(lattice->offsets[end] - lattice->offsets[start]);
}

/* Appends the text between two positions to the candidates. */
static inline eq_status eq_lattice_propose(const eq_lattice *lattice, uint32_t start, uint32_t end, int64_t count,
                                           const eq_unigram_candidates *candidates, eq_error *error) {
    const uint8_t *text = lattice->text + lattice->offsets[start];
    EQ_TRY(eq_buffer_append(candidates->bytes, text, eq_lattice_bytes(lattice, start, end), error));
    int64_t size = (int64_t)candidates->bytes->size;
    EQ_TRY(eq_buffer_append(candidates->ends, &size, sizeof size, error));
    return eq_buffer_append(candidates->counts, &count, sizeof count, error);
}

#endif
