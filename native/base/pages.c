#define _DEFAULT_SOURCE /* for madvise and MAP_ANON */
#define _DARWIN_C_SOURCE
#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void eq_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    if (size < EQ_HUGE_PAGE) return;
    /* The advice covers all pages of the allocation. Advice on a part would split its mapping, and realloc would then
     * have to copy. */
    uintptr_t before = (uintptr_t)memory % (uintptr_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((uintptr_t)memory - before), before + size, MADV_HUGEPAGE); /* only a hint, so failure is fine */
#else
    (void)memory, (void)size;
#endif
}

void *eq_allocate_table(size_t size) {
    void *memory;
    if (posix_memalign(&memory, size < EQ_HUGE_PAGE ? 64 : EQ_HUGE_PAGE, size)) return NULL;
    eq_prefer_huge_pages(memory, size);
    return memset(memory, 0, size);
}

void *eq_map_table(size_t size) {
    if (size < EQ_HUGE_PAGE) return eq_allocate_table(size);
    void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (table == MAP_FAILED) return NULL;
    eq_prefer_huge_pages(table, size);
    return table;
}

void eq_unmap_table(void *table, size_t size) {
    if (size < EQ_HUGE_PAGE) free(table);
    else munmap(table, size);
}
