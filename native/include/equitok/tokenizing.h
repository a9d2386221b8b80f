/* Lays out encoded documents as a shard stores them. */
#ifndef EQUITOK_TOKENIZING_H
#define EQUITOK_TOKENIZING_H

#include "equitok/base.h"

/* Document i has the ids from offsets[i] up to offsets[i + 1]. A negative `bos` or `eos` means that there is none. */
typedef struct {
    const uint32_t *ids;
    const int64_t *offsets;
    int32_t bos, eos;
} eq_documents;

/* Copies the `count` documents that `rows` names into `out`, as integers of `width` bytes, which is 2 or 4. Each gets
 * `bos` before it, unless it starts with that id already, and `eos` after it. `out` needs room for their ids and two
 * more for each. `ends` gets count + 1 offsets into `out`. */
void eq_documents_pack(const eq_documents *documents, const int64_t *rows, size_t count, size_t width, void *out,
                       int64_t *ends);

#endif
