/* Any bytes through each kind of tokenizer: valid text must round-trip, and the rest be refused. */
#include "tests/runtime_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    eq_buffer image = build_model(data[0] % VARIANTS);
    eq_model model;
    OK(eq_model_open(&model, image.data, image.size, NULL));
    check_text(&model, data + 1, size - 1);
    eq_buffer_free(&image);
    return 0;
}
