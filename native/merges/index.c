#include "merges/index.h"

/* A group this large gets a page of its own, so that its memory returns when its pair is merged. */
enum { LARGE_GROUP = 1024 };

/* `words` holds `count` tags, then `count + 1` offsets into the positions, then the positions. */
typedef struct eq_page {
    struct eq_page *older;
    uint32_t count, words[];
} page;

static uint32_t *offsets_of(page *p) { return p->words + p->count; }
static uint32_t *positions_of(page *p) { return p->words + 2 * (size_t)p->count + 1; }

eq_status eq_index_admit(eq_index *index, size_t symbols, eq_error *error) {
    return eq_array_extend(&index->lists, symbols * sizeof(eq_page_list), error);
}

static page *add_page(eq_page_list *list, size_t groups, size_t positions) {
    page *p = malloc(sizeof *p + (2 * groups + 1 + positions) * sizeof *p->words);
    if (!p) return NULL;
    p->older = list->pages;
    p->count = (uint32_t)groups;
    offsets_of(p)[0] = 0;
    return list->pages = p;
}

static void place(page *p, size_t at, eq_group *group) {
    p->words[at] = group->tag;
    offsets_of(p)[at + 1] = offsets_of(p)[at] + group->size;
    group->cursor = positions_of(p) + offsets_of(p)[at];
}

eq_status eq_page_list_add(eq_page_list *list, eq_group *groups, size_t count, eq_error *error) {
    size_t small = 0, positions = 0;
    for (eq_group *group = groups; group < groups + count; group++) {
        const uint32_t limit = group->size ? group->tag / 2 + 1 : 0;
        list->neighbour_limit = limit > list->neighbour_limit ? limit : list->neighbour_limit;
        if (group->size < LARGE_GROUP) {
            small += group->size != 0;
            positions += group->size;
            continue;
        }
        page *own = add_page(list, 1, group->size);
        if (!own) return eq_no_room(error, "the positions of pairs");
        place(own, 0, group);
    }
    if (!small) return EQ_OK;
    page *shared = add_page(list, small, positions);
    if (!shared) return eq_no_room(error, "the positions of pairs");
    for (size_t i = 0, at = 0; at < small; i++)
        if (groups[i].size && groups[i].size < LARGE_GROUP) place(shared, at++, &groups[i]);
    return EQ_OK;
}

void eq_index_take(eq_index *index, uint32_t symbol, eq_page_list *list) {
    eq_page_list *own = eq_index_list(index, symbol);
    page **end = &list->pages;
    while (*end) end = &(*end)->older;
    *end = own->pages;
    own->pages = list->pages;
    if (list->neighbour_limit > own->neighbour_limit) own->neighbour_limit = list->neighbour_limit;
    *list = (eq_page_list){0};
}

static eq_status gather(const eq_page_list *list, uint32_t tag, eq_buffer *positions, bool *ordered, eq_error *error) {
    if (tag / 2 >= list->neighbour_limit) return EQ_OK;
    for (page *p = list->pages; p; p = p->older) {
        uint32_t at = 0;
        while (at < p->count && p->words[at] != tag) at++;
        if (at == p->count) continue;
        const uint32_t *range = offsets_of(p) + at;
        const size_t found = EQ_LENGTH(uint32_t, *positions);
        if (found && EQ_ITEMS(uint32_t, *positions)[found - 1] > positions_of(p)[range[0]]) *ordered = false;
        EQ_TRY(eq_buffer_append(positions, positions_of(p) + range[0], (range[1] - range[0]) * sizeof *range, error));
    }
    return EQ_OK;
}

static int ascending(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

eq_status eq_index_find(const eq_index *index, uint32_t left, uint32_t right, eq_buffer *positions, eq_error *error) {
    bool ordered = true;
    positions->size = 0;
    EQ_TRY(gather(eq_index_list(index, left), eq_tag_after(right), positions, &ordered, error));
    EQ_TRY(gather(eq_index_list(index, right), eq_tag_before(left), positions, &ordered, error));
    /* Pages are out of order only if two merges wrote the same symbol. */
    if (!ordered) qsort(positions->data, EQ_LENGTH(uint32_t, *positions), sizeof(uint32_t), ascending);
    return EQ_OK;
}

static void unlink_page(page **link) {
    page *p = *link;
    *link = p->older;
    free(p);
}

static void release(eq_page_list *list, uint32_t tag) {
    if (tag / 2 >= list->neighbour_limit) return;
    for (page **link = &list->pages; *link;) {
        if ((*link)->count == 1 && (*link)->words[0] == tag) unlink_page(link);
        else link = &(*link)->older;
    }
}

void eq_index_release(eq_index *index, uint32_t left, uint32_t right) {
    release(eq_index_list(index, left), eq_tag_after(right));
    release(eq_index_list(index, right), eq_tag_before(left));
}

void eq_index_revert(eq_index *index, uint32_t symbol, const page *pages) {
    eq_page_list *list = eq_index_list(index, symbol);
    while (list->pages && list->pages != pages) unlink_page(&list->pages);
}

size_t eq_index_memory(const eq_index *index) {
    size_t bytes = index->lists.size;
    for (uint32_t symbol = 0; symbol < eq_index_symbols(index); symbol++)
        for (page *p = eq_index_list(index, symbol)->pages; p; p = p->older)
            bytes += sizeof *p + (2 * (size_t)p->count + 1 + offsets_of(p)[p->count]) * sizeof *p->words;
    return bytes;
}

void eq_index_clear(eq_index *index) {
    for (uint32_t symbol = 0; symbol < eq_index_symbols(index); symbol++) {
        eq_index_revert(index, symbol, NULL);
        eq_index_list(index, symbol)->neighbour_limit = 0;
    }
}

void eq_index_free(eq_index *index) {
    eq_index_clear(index);
    eq_buffer_free(&index->lists);
}
