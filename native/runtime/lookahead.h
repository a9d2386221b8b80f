/* Finding a table's matches in a block of text before they are needed.
 *
 * Walking a trie is slow because each step waits for the last, and each match ends in a wrong branch. Walks start at
 * several places in the block and take turns, a step each, without a branch. One that starts inside a match soon
 * falls in with the true sequence, and where none has been, the caller takes one walk of its own. */
#ifndef EQ_RUNTIME_LOOKAHEAD_H
#define EQ_RUNTIME_LOOKAHEAD_H

#include "runtime/trie.h"

/* No finding matches as many as EQ_LOOKAHEAD_REACH bytes. Under EQ_LOOKAHEAD_LEAST, one walk is faster. */
enum { EQ_LOOKAHEAD_BLOCK = 4096, EQ_LOOKAHEAD_REACH = 64, EQ_LOOKAHEAD_LEAST = 96 };

/* A finding says how many bytes match, and where `bytes` has their replacement. With no size, it says nothing. */
static inline uint32_t eq_finding_matched(uint32_t finding) { return finding % EQ_LOOKAHEAD_REACH; }
static inline uint32_t eq_finding_size(uint32_t finding) { return finding >> 6 & 15; }
static inline uint32_t eq_finding_offset(uint32_t finding) { return finding >> 10; }

/* A cell is two words: the finding if the walk ends here, and a base over EQ_CELL_USED and a label. The child along
 * a byte is the cell base + byte, if it has that label. The root's base is 0, and so is that of a leaf. */
enum { EQ_CELL_USED = 256, EQ_CELL_BASE_SHIFT = 9 };

/* Lays a table's trie out as a double array, in which a step is one load. */
eq_status eq_double_array_build(const eq_trie *sources, const eq_strings *targets, eq_buffer *image, eq_error *error);
void eq_double_array_read(eq_double_array *array, eq_cursor *cursor);

/* The finding at the start of a text that is not empty, and is `whole` unless more may follow. */
static inline uint32_t eq_walk_once(const eq_double_array *array, const uint8_t *text, size_t size, bool whole) {
    uint32_t finding = 0, base = 0;
    for (size_t at = 0; at < size; at++) {
        const uint32_t *cell = array->cells + 2 * (base + text[at]);
        if (cell[1] % (1 << EQ_CELL_BASE_SHIFT) != (EQ_CELL_USED | (uint32_t)text[at])) return finding;
        finding = cell[0];
        if (!(base = cell[1] >> EQ_CELL_BASE_SHIFT)) return finding;
    }
    return whole ? finding : 0;
}

/* Looks at the first block of a text of at least EQ_LOOKAHEAD_LEAST bytes, which is `whole` unless more may follow.
 * Returns for how many bytes there are findings. One may match more bytes than are left, and is then not to be used. */
size_t eq_look_ahead(const eq_double_array *array, const uint8_t *text, size_t size, bool whole,
                     uint32_t findings[EQ_LOOKAHEAD_BLOCK]);

#endif
