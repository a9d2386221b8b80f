/* Reports errors and grows buffers. */
#ifndef EQ_BASE_BASE_H
#define EQ_BASE_BASE_H

#include <string.h>

#include "equitok/base.h"

#define EQ_TRY(call)                          \
    do {                                      \
        eq_status status_ = (call);           \
        if (status_ != EQ_OK) return status_; \
    } while (0)

/* Writes the message, if `error` is not NULL, and returns `status`. */
eq_status eq_fail(eq_error *error, eq_status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

eq_status eq_buffer_grow(eq_buffer *buffer, size_t extra, eq_error *error);

/* Makes room for `extra` bytes after the buffer's end. */
static inline eq_status eq_buffer_reserve(eq_buffer *buffer, size_t extra, eq_error *error) {
    return buffer->data && buffer->capacity - buffer->size >= extra ? EQ_OK : eq_buffer_grow(buffer, extra, error);
}

static inline eq_status eq_buffer_append(eq_buffer *buffer, const void *data, size_t size, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(buffer, size, error));
    if (size) memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return EQ_OK;
}

/* Returns `condition ? yes : no` without a branch. Use it where the processor cannot predict the condition. */
static inline size_t eq_select(uint64_t condition, size_t yes, size_t no) {
    __asm__("" : "+r"(yes), "+r"(no)); /* both are computed, so a branch would save the compiler nothing */
    size_t chosen = condition ? yes : no;
    __asm__("" : "+r"(chosen));
    return chosen;
}

#endif
