#define _DEFAULT_SOURCE /* for madvise */
#include "runtime/pages.h"

#include <stdint.h>
#include <sys/mman.h>

void eq_prefer_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)memory % EQ_HUGE_PAGE;
    if (size >= skipped + EQ_HUGE_PAGE)
        madvise((uint8_t *)memory + skipped, (size - skipped) / EQ_HUGE_PAGE * EQ_HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}
