/* Where each pair occurs in a shard.
 *
 * A merge makes new pairs only around the symbol that it writes. So positions are listed under that symbol at once,
 * grouped by neighbour, and no table of pairs is needed. Positions go stale and are never updated: readers check. */
#ifndef EQ_MERGES_INDEX_H
#define EQ_MERGES_INDEX_H

#include "merges/array.h"

/* A tag names a neighbouring symbol, and the side on which it stands. */
static inline uint32_t eq_tag_before(uint32_t neighbour) { return 2 * neighbour; }
static inline uint32_t eq_tag_after(uint32_t neighbour) { return 2 * neighbour + 1; }

/* The occurrences of one neighbour of the symbol being indexed. */
typedef struct {
    uint32_t tag, size;
    uint32_t *cursor;
    uint32_t queue;    /* of the weights below, which the shard has yet to report */
    bool reported;     /* whether it had weights in another queue */
    int64_t weight[2]; /* inside morphemes, and across boundaries */
} eq_group;

typedef struct {
    struct eq_page *pages;    /* newest first */
    uint32_t neighbour_limit; /* no neighbour listed here is this large */
} eq_page_list;

/* Makes room for the positions of each group that is not empty, and points its cursor there. */
eq_status eq_page_list_add(eq_page_list *list, eq_group *groups, size_t count, eq_error *error);

typedef struct {
    eq_buffer lists; /* eq_page_list by symbol */
} eq_index;

static inline size_t eq_index_symbols(const eq_index *index) { return EQ_LENGTH(eq_page_list, index->lists); }

static inline eq_page_list *eq_index_list(const eq_index *index, uint32_t symbol) {
    return &EQ_ITEMS(eq_page_list, index->lists)[symbol];
}

/* Makes room for ids below `symbols`. */
eq_status eq_index_admit(eq_index *index, size_t symbols, eq_error *error);

/* Moves the pages of `list` before those of `symbol`. */
void eq_index_take(eq_index *index, uint32_t symbol, eq_page_list *list);

/* Replaces the content of `positions` with every uint32 position where the pair may be, in order. */
eq_status eq_index_find(const eq_index *index, uint32_t left, uint32_t right, eq_buffer *positions, eq_error *error);

/* Frees what can be freed once the pair is merged for good. */
void eq_index_release(eq_index *index, uint32_t left, uint32_t right);

/* Takes back what was listed under `symbol` since its newest page was `pages`. */
void eq_index_revert(eq_index *index, uint32_t symbol, const struct eq_page *pages);

size_t eq_index_memory(const eq_index *index);
void eq_index_clear(eq_index *index);
void eq_index_free(eq_index *index);

#endif
