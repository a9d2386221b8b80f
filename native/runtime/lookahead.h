/* Finds a replacement table's matches in a block of text before they are needed. Walking a trie is slow, because each
 * step waits for the one before and each match ends in a mispredicted branch. So several walks start at different
 * places in the block, and take steps in rotation without branches. A walk that starts inside a match soon falls in
 * with the true sequence of matches. Where no walk has left a result, the caller takes one walk of its own. */
#ifndef EQ_RUNTIME_LOOKAHEAD_H
#define EQ_RUNTIME_LOOKAHEAD_H

#include "runtime/trie.h"

/* A finding matches fewer than EQ_LOOKAHEAD_REACH bytes. On fewer than EQ_LOOKAHEAD_LEAST bytes, a single walk is
 * faster. */
enum { EQ_LOOKAHEAD_BLOCK = 4096, EQ_LOOKAHEAD_REACH = 64, EQ_LOOKAHEAD_LEAST = 96 };

/* A finding packs how many bytes match, and the size and offset of their replacement in the array's `bytes`. The size 0
 * means that the result is unknown, and the trie must be asked. */
static inline uint32_t eq_finding_matched(uint32_t finding) { return finding % EQ_LOOKAHEAD_REACH; }
static inline uint32_t eq_finding_size(uint32_t finding) { return finding >> 6 & 15; }
static inline uint32_t eq_finding_offset(uint32_t finding) { return finding >> 10; }

/* A cell is two uint32. The first is the finding if the walk ends here. The second holds, from the highest bits down, a
 * base, EQ_CELL_USED and a label. The child along a byte is the cell base + byte, if that has the byte as its label.
 * The base of the root and of every leaf is 0. */
enum { EQ_CELL_USED = 256, EQ_CELL_BASE_SHIFT = 9 };

/* Lays a table's trie out as a double array, in which a step is one load. */
eq_status eq_double_array_build(const eq_trie *sources, const eq_strings *targets, eq_buffer *image, eq_error *error);
void eq_double_array_read(eq_double_array *array, eq_cursor *cursor);

/* Returns the finding at the start of a text, which must not be empty. `whole` says that no more text follows. */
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

/* Fills `findings` for the first block of a text of at least EQ_LOOKAHEAD_LEAST bytes, and returns how many bytes they
 * cover. `whole` says that no more text follows. A finding that matches more bytes than are left must be ignored. */
size_t eq_look_ahead(const eq_double_array *array, const uint8_t *text, size_t size, bool whole,
                     uint32_t findings[EQ_LOOKAHEAD_BLOCK]);

#endif
