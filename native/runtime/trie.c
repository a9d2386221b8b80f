/* Opening and searching a trie. */
#include "runtime/trie.h"

void eq_trie_read(eq_trie *trie, eq_cursor *cursor) {
    uint32_t nodes = trie->nodes = eq_cursor_word(cursor), keys = trie->keys = eq_cursor_word(cursor);
    const uint32_t *first = trie->first = eq_cursor_words(cursor, 256);
    const uint32_t *rows = trie->rows = eq_cursor_words(cursor, (uint64_t)nodes + 1);
    const int32_t *values = trie->values = (const int32_t *)eq_cursor_words(cursor, nodes);
    trie->labels = eq_cursor_bytes(cursor, nodes);
    if (cursor->failed) return;
    unsigned wrong = nodes == 0 || nodes > INT32_MAX || keys > INT32_MAX || rows[nodes] != nodes;
    for (size_t byte = 0; byte < 256; byte++) wrong |= first[byte] >= nodes;
    /* Children come after their parent, so no walk can go round in a circle. */
    for (uint32_t node = 0; node < nodes; node++)
        wrong |= (unsigned)((rows[node] <= node) | (rows[node] > rows[node + 1]) | (values[node] >= (int32_t)keys));
    cursor->failed = wrong != 0;
}

eq_status eq_trie_open(eq_trie *trie, const uint8_t *image, size_t size, eq_error *error) {
    eq_cursor cursor = eq_cursor_at(image, size);
    eq_trie_read(trie, &cursor);
    return cursor.failed ? eq_fail(error, EQ_INVALID, "The trie is damaged.") : EQ_OK;
}

int32_t eq_trie_get(const eq_trie *trie, const uint8_t *key, size_t size) {
    if (!size) return -1;
    eq_match match = eq_trie_longest(trie, key, size);
    return match.size == size ? match.value : -1;
}

size_t eq_trie_next(const eq_trie *trie, const uint8_t *text, size_t from, size_t size, bool last, eq_match *match) {
    /* Special tokens mostly start with one and the same byte, which memchr finds many times faster. */
    bool single = trie->rows[1] - trie->rows[0] == 1;
    for (size_t at = from; at < size; at++) {
        if (single) {
            const uint8_t *found = memchr(text + at, trie->labels[trie->rows[0]], size - at);
            if (!found) break;
            at = (size_t)(found - text);
        }
        if (!trie->first[text[at]]) continue;
        *match = eq_trie_longest(trie, text + at, size - at);
        match->open &= !last;
        if (match->size || match->open) return at;
    }
    *match = (eq_match){0, -1, false};
    return size;
}

eq_status eq_trie_find(const eq_trie *trie, const eq_strings *texts, eq_buffer *matches, eq_error *error) {
    for (size_t index = 0; index < texts->count; index++) {
        size_t at = (size_t)texts->offsets[index], end = (size_t)texts->offsets[index + 1];
        for (eq_match match; (at = eq_trie_next(trie, texts->data, at, end, true, &match)) < end; at += match.size) {
            int64_t found[3] = {(int64_t)at, (int64_t)(at + match.size), match.value};
            EQ_TRY(eq_buffer_append(matches, found, sizeof found, error));
        }
    }
    return EQ_OK;
}

bool eq_trie_occurs(const eq_trie *trie, const uint8_t *text, size_t size) {
    eq_match match;
    return eq_trie_next(trie, text, 0, size, true, &match) < size;
}

size_t eq_trie_settled(const eq_trie *trie, const uint8_t *text, size_t size) {
    size_t at = 0;
    eq_match match;
    while ((at = eq_trie_next(trie, text, at, size, false, &match)) < size && !match.open) at += match.size;
    return at;
}
