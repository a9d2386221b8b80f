/* Any bytes through the validator, the splitters, the counter, the normaliser's finders and the affix rules. */
#include "tests/text_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size) check_text(data[0], data + 1, size - 1);
    return 0;
}
