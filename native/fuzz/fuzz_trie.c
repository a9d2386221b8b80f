/* Damages a real trie file and mends its checksum. The loader may refuse it, but nothing may crash. */
#include "tests/runtime_checks.h"

enum { EDIT_BYTES = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    check_image(data, size);
    eq_buffer image = build_model(data[0] % VARIANTS);
    /* Each edit is a kind, a place and a value. */
    for (const uint8_t *edit = data + 1; data + size - edit >= EDIT_BYTES && image.size; edit += EDIT_BYTES) {
        size_t place = (edit[1] + 256u * edit[2]) % image.size;
        if (edit[0] == 255)
            image.size = place;
        else
            image.data[place] = (uint8_t)(edit[3] + (edit[0] % 2 ? image.data[place] : 0));
    }
    check_image(image.data, image.size);
    eq_buffer_free(&image);
    return 0;
}
