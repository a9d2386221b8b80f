/* A fast hash of bytes, by folded multiplication. Samples are drawn with it, so it must never change. */
#ifndef EQ_TEXT_HASH_H
#define EQ_TEXT_HASH_H

#include <stdint.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Equitok needs a little-endian processor"
#endif

#define EQ_HASH_A UINT64_C(0x9E3779B97F4A7C15)
#define EQ_HASH_B UINT64_C(0xC2B2AE3D27D4EB4F)
#define EQ_HASH_C UINT64_C(0xD6E8FEB86659FD93)

static inline uint64_t eq_fold(uint64_t a, uint64_t b) {
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t eq_hash(const uint8_t *bytes, size_t size, uint64_t seed) {
    uint64_t state = eq_fold(seed ^ EQ_HASH_A, EQ_HASH_B) ^ size, pair[2] = {0, 0};
    size_t at = 0;
    for (; at + sizeof pair < size; at += sizeof pair) {
        memcpy(pair, bytes + at, sizeof pair);
        state += eq_fold(pair[0] ^ EQ_HASH_C, pair[1] ^ state);
    }
    if (size >= sizeof pair) memcpy(pair, bytes + size - sizeof pair, sizeof pair);
    else if (size) memcpy(pair, bytes, size);
    state += eq_fold(pair[0] ^ EQ_HASH_C, pair[1] ^ state);
    return eq_fold(eq_fold(state, EQ_HASH_A) ^ size, EQ_HASH_B);
}

#endif
