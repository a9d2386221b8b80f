/* Tries, rewriting, the trie file, encoding and the morpheme automaton.
 *
 * A `_build` function appends a position-independent image to a buffer. The matching `_open` checks an image from
 * any source and fills in a view of it, which owns nothing: the image must be 4-byte aligned and outlive the view. */
#ifndef EQUITOK_RUNTIME_H
#define EQUITOK_RUNTIME_H

#include "equitok/base.h"
#include "equitok/text.h"

/* ---- The Split CSR LOUDS trie. A key's value is its index among the keys. ---- */

typedef struct {
    const uint32_t *first;  /* the root's child for each byte, or 0 */
    const uint32_t *rows;   /* node n's children are the nodes rows[n] .. rows[n + 1] */
    const int32_t *values;  /* the key that ends at each node, or -1 */
    const uint8_t *labels;  /* the byte on the edge into each node */
    uint32_t nodes, keys;
} eq_trie;

/* Empty keys are left out. Of equal keys, the first counts. */
eq_status eq_trie_build(const eq_strings *keys, eq_buffer *image, eq_error *error);
eq_status eq_trie_open(eq_trie *trie, const uint8_t *image, size_t size, eq_error *error);

/* The value of exactly this key, or -1. */
int32_t eq_trie_get(const eq_trie *trie, const uint8_t *key, size_t size);

/* Appends (start, end, value) as int64 for each leftmost-longest match. Positions count from `texts->data`. */
eq_status eq_trie_find(const eq_trie *trie, const eq_strings *texts, eq_buffer *matches, eq_error *error);

/* How much of `text` has the same leftmost-longest matches whatever follows it. */
size_t eq_trie_settled(const eq_trie *trie, const uint8_t *text, size_t size);

/* ---- A table of leftmost-longest replacements: one direction of a rewriter. ---- */

typedef struct {
    const uint32_t *offsets;
    const uint8_t *bytes; /* 16 bytes past the last string may be read */
    uint32_t count;
} eq_pool;

typedef struct {
    eq_trie sources;
    eq_pool targets;
} eq_table;

eq_status eq_table_build(const eq_strings *sources, const eq_strings *targets, eq_buffer *image, eq_error *error);
eq_status eq_table_open(eq_table *table, const uint8_t *image, size_t size, eq_error *error);

/* Rewrites each string into `output`, and writes its end to offsets[1 ..]. Matches of `keep` are copied unchanged.
 * `origins` gets an int64 for each output byte: where its unit starts, counted from the first string, or -1 inside
 * a unit. A unit is one replacement or one copied byte. `keep` and `origins` may be NULL. */
eq_status eq_table_apply(const eq_table *table, const eq_trie *keep, const eq_strings *texts, eq_buffer *output,
                         int64_t *offsets, eq_buffer *origins, eq_error *error);

/* Rewrites a piece of a stream. Unless it is the `last`, stops where what follows could matter, and says where. */
eq_status eq_table_feed(const eq_table *table, const eq_trie *keep, const uint8_t *text, size_t size, bool last,
                        eq_buffer *output, size_t *consumed, eq_error *error);

#endif
