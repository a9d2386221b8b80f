#ifndef EQ_BASE_PAGES_H
#define EQ_BASE_PAGES_H

#include <stddef.h>

enum { EQ_HUGE_PAGE = 2 << 20 };

/* Asks for huge pages, where the system has them: they spare a large array most page faults and TLB misses. */
void eq_prefer_huge_pages(void *memory, size_t size);

#endif
