/* Buffers as typed arrays. */
#ifndef EQ_MERGES_ARRAY_H
#define EQ_MERGES_ARRAY_H

#include <stdlib.h>

#include "base/base.h"

#define EQ_ITEMS(type, buffer) ((type *)(void *)(buffer).data)
#define EQ_LENGTH(type, buffer) ((buffer).size / sizeof(type))

/* Lengthens the buffer with zeros until it has `size` bytes. */
static inline eq_status eq_array_extend(eq_buffer *buffer, size_t size, eq_error *error) {
    if (size <= buffer->size) return EQ_OK;
    EQ_TRY(eq_buffer_reserve(buffer, size - buffer->size, error));
    memset(buffer->data + buffer->size, 0, size - buffer->size);
    buffer->size = size;
    return EQ_OK;
}

static inline eq_status eq_no_room(eq_error *error, const char *what) {
    eq_fail(error, EQ_NO_MEMORY, "no room for %s", what);
    return EQ_NO_MEMORY;
}

#endif
