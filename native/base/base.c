#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/pages.h"

eq_status eq_fail(eq_error *error, eq_status status, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return status;
}

eq_status eq_buffer_grow(eq_buffer *buffer, size_t extra, eq_error *error) {
    if (extra > SIZE_MAX / 4 - buffer->size) return eq_fail(error, EQ_NO_MEMORY, "no room for %zu bytes", extra);
    size_t capacity = buffer->capacity + buffer->capacity / 2 + 64;
    if (capacity < buffer->size + extra) capacity = buffer->size + extra;
    capacity = eq_fill_huge_pages(capacity);
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data) return eq_fail(error, EQ_NO_MEMORY, "no room for %zu bytes", capacity);
    eq_prefer_huge_pages(data, capacity);
    buffer->data = data;
    buffer->capacity = capacity;
    return EQ_OK;
}

eq_status eq_buffer_extend(eq_buffer *buffer, const void *data, size_t size, size_t expected, eq_error *error) {
    if (buffer->capacity - buffer->size < size) EQ_TRY(eq_buffer_grow(buffer, size + expected, error));
    return eq_buffer_append(buffer, data, size, error);
}

void eq_buffer_free(eq_buffer *buffer) {
    free(buffer->data);
    *buffer = (eq_buffer){0};
}
