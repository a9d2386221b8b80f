/* What each instruction set provides. */
#ifndef EQ_TEXT_KERNELS_H
#define EQ_TEXT_KERNELS_H

#include "text/search.h"
#include "text/words.h"

typedef struct {
    size_t (*valid)(const uint8_t *text, size_t size);
    size_t (*count)(const uint8_t *text, size_t size);
    size_t (*split)(const eq_split_rule *rule, const uint8_t *text, size_t size, size_t start, size_t *ends,
                    size_t capacity);
    size_t (*find_members)(const eq_char_set *set, const uint8_t *text, size_t size, uint16_t *places);
    size_t (*find_triples)(const uint8_t *text, size_t size, uint16_t *places);
} eq_kernels;

extern const eq_kernels eq_scalar_kernels, eq_sse41_kernels, eq_avx2_kernels, eq_avx512_kernels, eq_neon_kernels;

#endif
