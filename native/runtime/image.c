#include "runtime/image.h"

static const uint8_t ZEROS[64];

eq_status eq_image_align(eq_buffer *image, size_t alignment, eq_error *error) {
    return eq_buffer_append(image, ZEROS, (alignment - image->size % alignment) % alignment, error);
}

eq_status eq_image_put_bytes(eq_buffer *image, const uint8_t *bytes, size_t size, eq_error *error) {
    EQ_TRY(eq_buffer_append(image, bytes, size, error));
    EQ_TRY(eq_buffer_append(image, ZEROS, EQ_SLACK, error));
    return eq_image_align(image, sizeof(uint32_t), error);
}

eq_cursor eq_cursor_at(const uint8_t *image, size_t size) {
    return (eq_cursor){image, size, (uintptr_t)image % sizeof(uint32_t) != 0};
}

const uint32_t *eq_cursor_words(eq_cursor *cursor, uint64_t count) {
    cursor->failed |= count > cursor->left / sizeof(uint32_t);
    if (cursor->failed) return NULL;
    const void *words = cursor->at;
    cursor->at += count * sizeof(uint32_t);
    cursor->left -= count * sizeof(uint32_t);
    return words;
}

uint32_t eq_cursor_word(eq_cursor *cursor) {
    const uint32_t *word = eq_cursor_words(cursor, 1);
    return word ? *word : 0;
}

const uint8_t *eq_cursor_bytes(eq_cursor *cursor, uint64_t size) {
    return (const uint8_t *)eq_cursor_words(cursor, (size + EQ_SLACK + 3) / sizeof(uint32_t));
}

eq_status eq_pool_build(const eq_strings *strings, eq_buffer *image, eq_error *error) {
    int64_t base = strings->offsets[0], size = strings->offsets[strings->count] - base;
    if (size > INT32_MAX || strings->count > INT32_MAX) return eq_fail(error, EQ_INVALID, "The strings exceed 2 GB.");
    uint32_t count = (uint32_t)strings->count;
    EQ_TRY(eq_buffer_append(image, &count, sizeof count, error));
    for (size_t index = 0; index <= count; index++) {
        uint32_t offset = (uint32_t)(strings->offsets[index] - base);
        EQ_TRY(eq_buffer_append(image, &offset, sizeof offset, error));
    }
    return eq_image_put_bytes(image, strings->data + base, (size_t)size, error);
}

void eq_pool_read(eq_pool *pool, eq_cursor *cursor) {
    pool->count = eq_cursor_word(cursor);
    const uint32_t *offsets = pool->offsets = eq_cursor_words(cursor, (uint64_t)pool->count + 1);
    if (!offsets) return;
    unsigned falls = 0;
    for (size_t index = 0; index < pool->count; index++) falls |= offsets[index] > offsets[index + 1];
    cursor->failed |= falls != 0;
    pool->bytes = eq_cursor_bytes(cursor, offsets[pool->count]);
}
