/* Writes and reads the arrays that images are made of. An image is a part of the trie file: it is little-endian, and is
 * used in place. */
#ifndef EQ_RUNTIME_IMAGE_H
#define EQ_RUNTIME_IMAGE_H

#include "base/base.h"
#include "equitok/runtime.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "images are used in place, and are little-endian");

/* Byte arrays end in this many zeros, so that they can be read 16 bytes at a time. */
enum { EQ_SLACK = 16 };

static inline size_t eq_string_size(const eq_strings *strings, size_t index) {
    return (size_t)(strings->offsets[index + 1] - strings->offsets[index]);
}

static inline const uint8_t *eq_string_data(const eq_strings *strings, size_t index) {
    return strings->data + strings->offsets[index];
}

/* Appends zeros until the image's size is a multiple of `alignment`. */
eq_status eq_image_align(eq_buffer *image, size_t alignment, eq_error *error);

/* Appends bytes, their slack, and padding to a multiple of four. */
eq_status eq_image_put_bytes(eq_buffer *image, const uint8_t *bytes, size_t size, eq_error *error);

/* The unread part of an image. Reading past its end gives NULL or 0 and sets `failed`. Readers also set `failed` when
 * they find an invalid value. */
typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} eq_cursor;

eq_cursor eq_cursor_at(const uint8_t *image, size_t size);
const uint32_t *eq_cursor_words(eq_cursor *cursor, uint64_t count);
uint32_t eq_cursor_word(eq_cursor *cursor);
const uint8_t *eq_cursor_bytes(eq_cursor *cursor, uint64_t size);

eq_status eq_pool_build(const eq_strings *strings, eq_buffer *image, eq_error *error);
void eq_pool_read(eq_pool *pool, eq_cursor *cursor);

/* Copies a string to `output`, which has room for it and EQ_SLACK more, and returns its size. */
static inline size_t eq_pool_copy(const eq_pool *pool, uint32_t index, uint8_t *output) {
    size_t start = pool->offsets[index], size = pool->offsets[index + 1] - start;
    memcpy(output, pool->bytes + start, EQ_SLACK);
    if (size > EQ_SLACK) memcpy(output, pool->bytes + start, size);
    return size;
}

#endif
