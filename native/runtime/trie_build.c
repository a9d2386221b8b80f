/* Building a trie level by level: a radix sort of the keys, in which each bucket becomes a node. */
#include <stdlib.h>

#include "runtime/trie.h"

/* The keys below a node are order[from .. to). */
typedef struct {
    uint32_t from, to, depth;
} bucket;

typedef struct {
    const eq_strings *keys;
    uint64_t *order, *spare; /* a key's index, below its next byte + 1, or below 0 if the key has ended */
    bucket *buckets;
    uint32_t *rows;
    int32_t *values;
    uint8_t *labels;
    uint32_t nodes;
} builder;

/* Both ways of sorting keep equal keys in their first order. */
static void sort(uint64_t *items, uint64_t *spare, size_t count) {
    if (count < 48) {
        for (size_t next = 1; next < count; next++) {
            uint64_t item = items[next];
            size_t at = next;
            for (; at && items[at - 1] > item; at--) items[at] = items[at - 1];
            items[at] = item;
        }
        return;
    }
    uint32_t starts[258] = {0};
    for (size_t at = 0; at < count; at++) starts[(items[at] >> 32) + 1]++;
    for (size_t digit = 1; digit < 258; digit++) starts[digit] += starts[digit - 1];
    for (size_t at = 0; at < count; at++) spare[starts[items[at] >> 32]++] = items[at];
    memcpy(items, spare, count * sizeof *items);
}

static void expand(builder *build, uint32_t node) {
    bucket below = build->buckets[node];
    for (uint32_t at = below.from; at < below.to; at++) {
        uint32_t key = (uint32_t)build->order[at];
        bool ended = eq_string_size(build->keys, key) == below.depth;
        build->order[at] = (ended ? 0 : eq_string_data(build->keys, key)[below.depth] + UINT64_C(1)) << 32 | key;
    }
    sort(build->order + below.from, build->spare, below.to - below.from);
    build->rows[node] = build->nodes;
    build->values[node] = -1;
    for (uint32_t from = below.from, to = from; from < below.to; from = to) {
        uint64_t digit = build->order[from] >> 32;
        while (to < below.to && build->order[to] >> 32 == digit) to++;
        if (digit) {
            build->labels[build->nodes] = (uint8_t)(digit - 1);
            build->buckets[build->nodes++] = (bucket){from, to, below.depth + 1};
        } else if (node) {
            build->values[node] = (int32_t)build->order[from];
        }
    }
}

static eq_status build_image(builder *build, eq_buffer *image, eq_error *error) {
    uint32_t count = (uint32_t)build->keys->count;
    for (uint32_t key = 0; key < count; key++) build->order[key] = key;
    build->buckets[0] = (bucket){0, count, 0};
    build->labels[0] = 0;
    for (uint32_t node = 0; node < build->nodes; node++) expand(build, node);
    build->rows[build->nodes] = build->nodes;

    uint32_t head[2 + 256] = {build->nodes, count};
    for (uint32_t child = build->rows[0]; child < build->rows[1]; child++) head[2 + build->labels[child]] = child;
    EQ_TRY(eq_buffer_append(image, head, sizeof head, error));
    EQ_TRY(eq_buffer_append(image, build->rows, (build->nodes + (size_t)1) * sizeof *build->rows, error));
    EQ_TRY(eq_buffer_append(image, build->values, build->nodes * sizeof *build->values, error));
    return eq_image_put_bytes(image, build->labels, build->nodes, error);
}

eq_status eq_trie_build(const eq_strings *keys, eq_buffer *image, eq_error *error) {
    size_t most = (size_t)(keys->offsets[keys->count] - keys->offsets[0]) + 2;
    if (most > INT32_MAX || keys->count > INT32_MAX) return eq_fail(error, EQ_INVALID, "The keys exceed 2 GB.");
    builder build = {
        .keys = keys,
        .order = malloc((keys->count + 1) * sizeof *build.order),
        .spare = malloc((keys->count + 1) * sizeof *build.spare),
        .buckets = malloc(most * sizeof *build.buckets),
        .rows = malloc(most * sizeof *build.rows),
        .values = malloc(most * sizeof *build.values),
        .labels = malloc(most),
        .nodes = 1,
    };
    eq_status status = build.order && build.spare && build.buckets && build.rows && build.values && build.labels
                           ? build_image(&build, image, error)
                           : eq_fail(error, EQ_NO_MEMORY, "no room for a trie of %zu bytes", most);
    free(build.order);
    free(build.spare);
    free(build.buckets);
    free(build.rows);
    free(build.values);
    free(build.labels);
    return status;
}
