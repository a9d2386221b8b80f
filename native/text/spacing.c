/* SentencePiece's treatment of spaces: the dummy prefix, its marker U+2581, and collapsing runs. */
#include "base/base.h"
#include "text/unicode.h"

enum { MARKER = 0x2581, WIDE = 16 };

typedef uint8_t sixteen __attribute__((vector_size(WIDE)));

static inline sixteen load(const uint8_t *bytes) {
    sixteen loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* Finds where U+2581, or with `collapse` any whitespace, may start. Reads WIDE + 1 bytes. */
static inline sixteen maybe_blank(const uint8_t *bytes, bool collapse) {
    sixteen first = load(bytes), second = load(bytes + 1);
    if (!collapse) return (sixteen)((first == 0xE2) & (second == 0x96));
    return (sixteen)((first <= ' ') | (first == 0xC2) | (first == 0xE2) | ((first == 0xE1) & (second == 0x9A)) |
                     ((first == 0xE3) & (second == 0x80)));
}

/* Finds how far the text needs no change from `at`, which follows a non-space. One space between words needs none. */
static inline size_t unchanged_until(const uint8_t *text, size_t size, size_t at, bool collapse) {
    for (; size - at >= WIDE + 2; at += WIDE) {
        sixteen stops = maybe_blank(text + at, collapse);
        if (collapse) stops &= (sixteen)(load(text + at) != ' ') | maybe_blank(text + at + 1, collapse);
        uint64_t halves[2];
        memcpy(halves, &stops, sizeof halves);
        if (halves[0] | halves[1])
            return at + (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
    }
    return at;
}

/* Returns how many spaces stand in place of this character, if it is `blank`, or before it. */
static inline size_t spaces_for(const eq_spacing *spacing, eq_spacing_state *state, uint32_t code, bool *blank) {
    bool marker = spacing->marker && code == MARKER, first = !state->started;
    *blank = marker || (spacing->collapse == EQ_COLLAPSE_WHITESPACE ? eq_class_of(code) == EQ_SPACE : code == ' ');
    state->started = true;
    if (first) {
        bool wanted = spacing->prefix != EQ_PREFIX_NEVER && !(spacing->prefix == EQ_PREFIX_FIRST && state->later);
        bool missing = spacing->collapse == EQ_COLLAPSE_WHITESPACE || !*blank;
        state->owed = wanted && (missing || spacing->prefix == EQ_PREFIX_ALWAYS);
    }
    if (spacing->collapse == EQ_COLLAPSE_SPACES) {
        state->owed += marker || (*blank && !first && !state->after_space);
        state->after_space = code == ' ';
        if (*blank) return 0;
    } else if (spacing->collapse == EQ_COLLAPSE_WHITESPACE && *blank) {
        state->owed = !marker;
        return marker;
    }
    size_t spaces = state->owed + *blank;
    state->owed = 0;
    return spaces;
}

eq_status eq_spacing_feed(const eq_spacing *spacing, eq_spacing_state *state, const uint8_t *text, size_t size,
                          eq_buffer *output, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(output, size + state->owed + 1, error));
    uint8_t *end = output->data + output->size;
    for (size_t at = 0; at < size;) {
        eq_char next = eq_decode(text, size, at);
        bool blank;
        size_t spaces = spaces_for(spacing, state, next.code, &blank), stop = at + next.size;
        for (size_t space = 0; space < spaces; space++) *end++ = ' ';
        if (!blank) {
            stop = spacing->collapse ? unchanged_until(text, size, stop, true)
                                     : unchanged_until(text, size, stop, false);
            while (stop < size && eq_continues(text[stop])) stop++;
            stop -= text[stop - 1] == ' ' && stop - 1 > at; /* so that the state sees it */
            end = (uint8_t *)memcpy(end, text + at, stop - at) + (stop - at);
        }
        at = stop;
    }
    output->size = (size_t)(end - output->data);
    return EQ_OK;
}

eq_status eq_spacing_apply(const eq_spacing *spacing, const eq_strings *texts, const int32_t *fixed, eq_buffer *output,
                           int64_t *offsets, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(output, (size_t)(texts->offsets[texts->count] - texts->offsets[0]) + texts->count, error));
    offsets[0] = 0;
    for (size_t i = 0; i < texts->count; i++) {
        eq_spacing_state state = {.later = fixed && i && fixed[i - 1] >= 0};
        if (fixed && fixed[i] >= 0) EQ_TRY(eq_buffer_append(output, eq_text_of(texts, i), eq_size_of(texts, i), error));
        else EQ_TRY(eq_spacing_feed(spacing, &state, eq_text_of(texts, i), eq_size_of(texts, i), output, error));
        offsets[i + 1] = (int64_t)output->size;
    }
    return EQ_OK;
}
