/* The kernels on 64-byte AVX-512 lanes. With EQ_EMULATE_AVX512, SIMDe runs them on any processor, for tests. */
#include "text/kernels.h"

#if defined(__x86_64__)
#ifdef EQ_EMULATE_AVX512
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#else
#include <immintrin.h>
#endif

typedef __m512i lane;
enum { LANE = 64 };
#define FULL_LANE UINT64_MAX

static inline lane load(const uint8_t *bytes) { return _mm512_loadu_si512((const void *)bytes); }
static inline lane splat(uint8_t byte) { return _mm512_set1_epi8((char)byte); }
static inline lane both(lane a, lane b) { return _mm512_and_si512(a, b); }
static inline lane either(lane a, lane b) { return _mm512_or_si512(a, b); }
static inline lane plus(lane a, lane b) { return _mm512_add_epi8(a, b); }
static inline lane minus_or_zero(lane a, lane b) { return _mm512_subs_epu8(a, b); }
static inline lane shift_down(lane a, int bits) {
    return both(_mm512_srl_epi16(a, _mm_cvtsi32_si128(bits)), splat(0xFF >> bits));
}
static inline lane look_up(const uint8_t table[16], lane index) {
    return _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table)), index);
}
static inline uint64_t equal(lane a, lane b) { return _mm512_cmpeq_epi8_mask(a, b); }
static inline uint64_t signed_below(lane a, lane b) { return _mm512_cmpgt_epi8_mask(b, a); }
static inline lane keep_if_equal(lane a, lane b, lane kept) { return _mm512_maskz_mov_epi8(equal(a, b), kept); }

#include "text/vector_split.h"
#include "text/vector_utf8.h"
/* After the splitter, whose blocks it shares. */
#include "text/vector_search.h"

const eq_kernels eq_avx512_kernels = {valid, count, split, find_members, find_triples};
#endif
