#ifndef EQ_BASE_PAGES_H
#define EQ_BASE_PAGES_H

#include <stddef.h>

enum { EQ_HUGE_PAGE = 2 << 20 };

/* Asks for huge pages, where the system has them: they spare a large array most page faults and TLB misses. */
void eq_prefer_huge_pages(void *memory, size_t size);

/* Zeros that start on a cache line and, if they are many, lie in huge pages. Returns NULL if there is no room. */
void *eq_allocate_table(size_t size);

/* As eq_allocate_table, for a table that is soon outgrown. A large one goes back to the system when it is unmapped,
 * where malloc would keep it for the thread that freed it. */
void *eq_map_table(size_t size);
void eq_unmap_table(void *table, size_t size);

/* A size at which a large allocation fills whole huge pages. Linux aligns it, and keeps them when it moves. */
static inline size_t eq_fill_huge_pages(size_t size) {
    enum { MALLOC_HEADER = 64 };
    return size < 4 * EQ_HUGE_PAGE ? size : ((size + MALLOC_HEADER) | (EQ_HUGE_PAGE - 1)) + 1 - MALLOC_HEADER;
}

#endif
