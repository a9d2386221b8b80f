/* Statuses, errors, and the two containers that pass between C and its callers. */
#ifndef EQUITOK_BASE_H
#define EQUITOK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { EQ_OK, EQ_NO_MEMORY, EQ_INVALID } eq_status;

typedef struct {
    char message[256];
} eq_error;

/* A borrowed Arrow array without nulls: string i is data[offsets[i] .. offsets[i + 1]). offsets[0] need not be 0,
 * and nothing past the last string may be read. */
typedef struct {
    const uint8_t *data;
    const int64_t *offsets;
    size_t count;
} eq_strings;

/* Output that grows. Starts as all zeros; sizes are in bytes. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} eq_buffer;

/* Appends `size` bytes. If the buffer must grow, it makes room for `expected` more after them. */
eq_status eq_buffer_extend(eq_buffer *buffer, const void *data, size_t size, size_t expected, eq_error *error);
void eq_buffer_free(eq_buffer *buffer);

#endif
