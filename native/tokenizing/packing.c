/* Chooses documents, narrows their ids and adds BOS and EOS, in one pass. */
#include <string.h>

#include "equitok/tokenizing.h"

/* Writes `count` ids at position `at` of `out`, and returns the position after them. */
static size_t append(void *out, size_t at, size_t width, const uint32_t *ids, size_t count) {
    if (width == sizeof(uint32_t)) {
        memcpy((uint32_t *)out + at, ids, count * width);
    } else {
        uint16_t *narrow = (uint16_t *)out + at;
        for (size_t i = 0; i < count; i++) narrow[i] = (uint16_t)ids[i];
    }
    return at + count;
}

void eq_documents_pack(const eq_documents *documents, const int64_t *rows, size_t count, size_t width, void *out,
                       int64_t *ends) {
    const uint32_t bos = (uint32_t)documents->bos, eos = (uint32_t)documents->eos;
    size_t at = 0;
    ends[0] = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t start = documents->offsets[rows[i]];
        const size_t length = (size_t)(documents->offsets[rows[i] + 1] - start);
        const bool has_bos = length && documents->ids[start] == bos;
        if (documents->bos >= 0 && !has_bos) at = append(out, at, width, &bos, 1);
        if (length) at = append(out, at, width, documents->ids + start, length);
        if (documents->eos >= 0) at = append(out, at, width, &eos, 1);
        ends[i + 1] = (int64_t)at;
    }
}
