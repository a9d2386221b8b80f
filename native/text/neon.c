/* The kernels on 16-byte NEON lanes. */
#include "text/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

typedef uint8x16_t lane;
enum { LANE = 16 };
#define FULL_LANE UINT64_C(0xFFFF)

static inline lane load(const uint8_t *bytes) { return vld1q_u8(bytes); }
static inline lane splat(uint8_t byte) { return vdupq_n_u8(byte); }
static inline lane both(lane a, lane b) { return vandq_u8(a, b); }
static inline lane either(lane a, lane b) { return vorrq_u8(a, b); }
static inline lane plus(lane a, lane b) { return vaddq_u8(a, b); }
static inline lane minus_or_zero(lane a, lane b) { return vqsubq_u8(a, b); }
static inline lane shift_down(lane a, int bits) { return vshlq_u8(a, vdupq_n_s8((int8_t)-bits)); }
static inline lane look_up(const uint8_t table[16], lane index) { return vqtbl1q_u8(load(table), index); }
static inline lane keep_if_equal(lane a, lane b, lane kept) { return both(vceqq_u8(a, b), kept); }

/* NEON cannot gather a bit from each byte, so give each byte its own bit and add them up. */
static inline uint64_t gather(lane matches) {
    static const uint8_t BITS[16] = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    lane bits = both(matches, load(BITS));
    return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}

static inline uint64_t equal(lane a, lane b) { return gather(vceqq_u8(a, b)); }
static inline uint64_t signed_below(lane a, lane b) {
    return gather(vcltq_s8(vreinterpretq_s8_u8(a), vreinterpretq_s8_u8(b)));
}

#include "text/vector_split.h"
#include "text/vector_utf8.h"
/* After the splitter, whose blocks it shares. */
#include "text/vector_search.h"

const eq_kernels eq_neon_kernels = {valid, count, split, find_members, find_triples};
#endif
