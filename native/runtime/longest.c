#include "runtime/longest.h"

#include <stdlib.h>

#include "runtime/lookahead.h"

enum { BYTES_THAT_PAY_FOR_A_NODE = 8 };

/* Each token's replacement is the four bytes of its id. */
static eq_status build_array(eq_longest *state, const eq_trie *vocabulary, eq_error *error) {
    size_t count = vocabulary->keys;
    int64_t *offsets = malloc((count + 1) * (sizeof *offsets + sizeof(uint32_t)));
    if (!offsets) return eq_fail(error, EQ_NO_MEMORY, "no room for a table of %zu tokens", count);
    uint32_t *ids = (void *)(offsets + count + 1);
    for (uint32_t id = 0; id <= count; id++) ids[id] = id, offsets[id] = id * (int64_t)sizeof *ids;
    const eq_strings targets = {(void *)ids, offsets, count};
    eq_status status = eq_double_array_build(vocabulary, &targets, &state->image, error);
    free(offsets);
    EQ_TRY(status);
    eq_cursor cursor = eq_cursor_at(state->image.data, state->image.size);
    eq_double_array_read(&state->array, &cursor);
    if (cursor.failed) state->array = (eq_double_array){0};
    return EQ_OK;
}

eq_status eq_longest_encode(eq_longest *state, const eq_trie *vocabulary, const eq_words *words, uint32_t **end,
                            eq_error *error) {
    size_t at = words->start, stop = words->ends[words->count - 1], block = 0, found_end = 0;
    if (!state->image.data && (state->bytes += stop - at) > BYTES_THAT_PAY_FOR_A_NODE * (size_t)vocabulary->nodes)
        EQ_TRY(build_array(state, vocabulary, error));
    uint32_t findings[EQ_LOOKAHEAD_BLOCK], *ids = *end;
    const eq_double_array array = state->array;
    for (size_t word = 0; word < words->count; word++) {
        for (size_t word_end = words->ends[word]; at < word_end;) {
            if (at >= found_end && array.cells && stop - at >= EQ_LOOKAHEAD_LEAST)
                block = at, found_end = at + eq_look_ahead(&array, words->text + at, stop - at, true, findings);
            uint32_t finding = at < found_end ? findings[at - block] : 0;
            if ((!finding || eq_finding_matched(finding) > word_end - at) && array.cells)
                finding = eq_walk_once(&array, words->text + at, word_end - at, true);
            if (eq_finding_size(finding) == sizeof *ids && eq_finding_matched(finding) <= word_end - at) {
                memcpy(ids++, array.bytes + eq_finding_offset(finding), sizeof *ids);
                at += eq_finding_matched(finding);
                continue;
            }
            eq_match match = eq_trie_longest(vocabulary, words->text + at, word_end - at);
            *ids = (uint32_t)match.value;
            ids += match.size != 0;
            at += match.size ? match.size : 1;
        }
    }
    *end = ids;
    return EQ_OK;
}
