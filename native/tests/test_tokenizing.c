/* Packs documents into buffers of exactly the promised size, so that the sanitizers see any overrun. */
#include "equitok/tokenizing.h"
#include "tests/check.h"

static void check_packing(size_t width, int32_t bos, int32_t eos, const uint32_t *expected, int64_t length) {
    const uint32_t ids[] = {5, 65535, 8, 1, 7};
    const int64_t offsets[] = {0, 2, 2, 3, 5}, rows[] = {0, 1, 3};
    const eq_documents documents = {ids, offsets, bos, eos};
    int64_t ends[4];
    void *out = malloc((4 + 2 * 3) * width);
    CHECK(out);
    eq_documents_pack(&documents, rows, 3, width, out, ends);
    CHECK(ends[0] == 0 && ends[3] == length);
    for (int64_t i = 0; i < length; i++) {
        CHECK((width == 2 ? ((uint16_t *)out)[i] : ((uint32_t *)out)[i]) == expected[i]);
    }
    free(out);
}

int main(void) {
    for (size_t width = 2; width <= 4; width += 2) {
        check_packing(width, -1, -1, (uint32_t[]){5, 65535, 1, 7}, 4);
        check_packing(width, 1, 0, (uint32_t[]){1, 5, 65535, 0, 1, 0, 1, 7, 0}, 9);
        check_packing(width, 2, 0, (uint32_t[]){2, 5, 65535, 0, 2, 0, 2, 1, 7, 0}, 10);
    }
    return 0;
}
