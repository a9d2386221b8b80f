/* The kernels on 16-byte SSE4.1 lanes. */
#include "text/kernels.h"

#if defined(__x86_64__)
#include <smmintrin.h>

typedef __m128i lane;
enum { LANE = 16 };
#define FULL_LANE UINT64_C(0xFFFF)

static inline lane load(const uint8_t *bytes) { return _mm_loadu_si128((const void *)bytes); }
static inline lane splat(uint8_t byte) { return _mm_set1_epi8((char)byte); }
static inline lane both(lane a, lane b) { return _mm_and_si128(a, b); }
static inline lane either(lane a, lane b) { return _mm_or_si128(a, b); }
static inline lane plus(lane a, lane b) { return _mm_add_epi8(a, b); }
static inline lane minus_or_zero(lane a, lane b) { return _mm_subs_epu8(a, b); }
static inline lane shift_down(lane a, int bits) { return both(_mm_srli_epi16(a, bits), splat(0xFF >> bits)); }
static inline lane look_up(const uint8_t table[16], lane index) { return _mm_shuffle_epi8(load(table), index); }
static inline lane keep_if_equal(lane a, lane b, lane kept) { return both(_mm_cmpeq_epi8(a, b), kept); }
static inline uint64_t equal(lane a, lane b) { return (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(a, b)); }
static inline uint64_t signed_below(lane a, lane b) { return (uint32_t)_mm_movemask_epi8(_mm_cmpgt_epi8(b, a)); }

#include "text/vector_split.h"
#include "text/vector_utf8.h"
/* After the splitter, whose blocks it shares. */
#include "text/vector_search.h"

const eq_kernels eq_sse41_kernels = {valid, count, split, find_members, find_triples};
#endif
