/* Lays a replacement table's trie out as the double array that lookahead.h describes. */
#include <stdlib.h>

#include "runtime/lookahead.h"
#include "runtime/packer.h"

enum { MAX_CELLS = 1 << 23, MAX_OFFSET = 1 << 22, SEARCHED_CELLS = 384 };
enum { NOTHING = 1 }; /* an unknown finding, after which the walk moves on one byte */

typedef struct {
    uint32_t finding, link;
} cell;

typedef struct {
    const eq_trie *trie;
    const eq_strings *targets;
    cell *cells;
    eq_packer packer;
    uint32_t *cell_of; /* by node; UINT32_MAX for one that is left out */
    uint8_t *depths;
} builder;

static uint32_t finding_of(const builder *build, uint32_t node, uint32_t inherited) {
    int32_t value = build->trie->values[node];
    if (value < 0) return inherited;
    int64_t offset = 256 + build->targets->offsets[value] - build->targets->offsets[0];
    size_t size = eq_string_size(build->targets, (size_t)value);
    return size < EQ_SLACK && offset < MAX_OFFSET ? (uint32_t)(offset << 10 | (int64_t)size << 6 | build->depths[node])
                                                  : NOTHING;
}

static void place_children(builder *build, uint32_t node) {
    const eq_trie *trie = build->trie;
    cell *parent = build->cells + build->cell_of[node];
    eq_packer *packer = &build->packer;
    if (build->depths[node] == EQ_LOOKAHEAD_REACH - 1 || packer->top + 512 >= packer->capacity) {
        parent->finding = NOTHING;
        return;
    }
    uint32_t labels[256], count = 0;
    for (uint32_t child = trie->rows[node]; child < trie->rows[node + 1] && count < 256; child++)
        labels[count++] = trie->labels[child];
    eq_packer_abandon_holes(packer, packer->top, SEARCHED_CELLS);
    uint32_t base = eq_packer_place(packer, labels, count);
    parent->link |= base << EQ_CELL_BASE_SHIFT;
    for (uint32_t child = trie->rows[node]; child < trie->rows[node + 1]; child++) {
        uint32_t at = build->cell_of[child] = base + trie->labels[child];
        build->depths[child] = (uint8_t)(build->depths[node] + 1);
        build->cells[at] = (cell){finding_of(build, child, parent->finding), EQ_CELL_USED | trie->labels[child]};
    }
}

static eq_status build_image(builder *build, eq_buffer *image, eq_error *error) {
    const eq_trie *trie = build->trie;
    uint8_t copies[256]; /* a byte that no rule matches is replaced by itself */
    memset(build->cell_of, 0xFF, trie->nodes * sizeof *build->cell_of);
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t node = trie->first[byte], copy = byte << 10 | 1 << 6 | 1;
        copies[byte] = (uint8_t)byte;
        build->cell_of[node] = byte;
        build->depths[node] = 1;
        build->cells[byte] = (cell){finding_of(build, node, copy), EQ_CELL_USED | byte};
    }
    for (uint32_t node = 1; node < trie->nodes; node++)
        if (build->cell_of[node] != UINT32_MAX && trie->rows[node] < trie->rows[node + 1]) place_children(build, node);

    /* The trie may lie in `image`, so nothing is appended before this point. */
    const eq_strings *targets = build->targets;
    size_t size = (size_t)(targets->offsets[targets->count] - targets->offsets[0]);
    uint32_t head[2] = {build->packer.top + 256, (uint32_t)(sizeof copies + size)};
    EQ_TRY(eq_buffer_append(image, head, sizeof head, error));
    EQ_TRY(eq_buffer_append(image, build->cells, head[0] * sizeof *build->cells, error));
    EQ_TRY(eq_buffer_append(image, copies, sizeof copies, error));
    return eq_image_put_bytes(image, eq_string_data(targets, 0), size, error);
}

eq_status eq_double_array_build(const eq_trie *sources, const eq_strings *targets, eq_buffer *image, eq_error *error) {
    uint32_t capacity = sources->nodes < MAX_CELLS / 8 ? 4 * sources->nodes + 1024 : MAX_CELLS;
    builder build = {
        .trie = sources,
        .targets = targets,
        .cells = calloc(capacity, sizeof *build.cells),
        .packer = eq_packer_new(256, capacity),
        .cell_of = malloc(sources->nodes * sizeof *build.cell_of),
        .depths = malloc(sources->nodes),
    };
    eq_status status = build.cells && build.packer.flags && build.cell_of && build.depths
                           ? build_image(&build, image, error)
                           : eq_fail(error, EQ_NO_MEMORY, "no room for a table of %u nodes", sources->nodes);
    free(build.cells);
    eq_packer_free(&build.packer);
    free(build.cell_of);
    free(build.depths);
    return status;
}
