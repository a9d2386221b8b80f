#ifndef EQ_BASE_PAGES_H
#define EQ_BASE_PAGES_H

#include <stddef.h>

enum { EQ_HUGE_PAGE = 2 << 20 };

/* Asks for huge pages, where the system has them: they spare a large array most page faults and TLB misses. */
void eq_prefer_huge_pages(void *memory, size_t size);

/* Allocates zeroed memory that starts on a cache line and, if it is large, lies in huge pages. Returns NULL if memory
 * runs out. */
void *eq_allocate_table(size_t size);

/* Like eq_allocate_table, for a table that will soon be replaced by a larger one. Unmapping a large one returns it to
 * the system, whereas malloc would keep it for the thread that freed it. */
void *eq_map_table(size_t size);
void eq_unmap_table(void *table, size_t size);

/* Rounds a large size up so that the allocation fills whole huge pages. Linux then aligns it, and keeps the huge pages
 * when realloc moves it. */
static inline size_t eq_fill_huge_pages(size_t size) {
    enum { MALLOC_HEADER = 64 };
    return size < 4 * EQ_HUGE_PAGE ? size : ((size + MALLOC_HEADER) | (EQ_HUGE_PAGE - 1)) + 1 - MALLOC_HEADER;
}

#endif
