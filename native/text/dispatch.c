/* Which kernel sets this processor runs, and the calls that go to one of them. */
#include "base/base.h"
#include "text/kernels.h"

static const eq_kernels *const KERNELS[EQ_SIMD_COUNT] = {
    [EQ_SCALAR] = &eq_scalar_kernels,
#if defined(__x86_64__)
    [EQ_SSE41] = &eq_sse41_kernels,
    [EQ_AVX2] = &eq_avx2_kernels,
    [EQ_AVX512] = &eq_avx512_kernels,
#elif defined(__aarch64__)
    [EQ_NEON] = &eq_neon_kernels,
#endif
};

const char *eq_simd_name(eq_simd simd) {
    static const char *const names[EQ_SIMD_COUNT] = {"scalar", "sse41", "avx2", "avx512", "neon"};
    return names[simd];
}

bool eq_simd_supported(eq_simd simd) {
    if ((unsigned)simd >= EQ_SIMD_COUNT || !KERNELS[simd]) return false;
#if defined(__x86_64__)
    /* The compiler's runtime reads CPUID once, and XGETBV to see that the system saves the wide registers. */
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    if (simd == EQ_SSE41) return __builtin_cpu_supports("sse4.1") && __builtin_cpu_supports("popcnt");
    if (simd == EQ_AVX2) return avx2;
#ifndef EQ_EMULATE_AVX512
    if (simd == EQ_AVX512) return avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#endif
#endif
    return true;
}

eq_simd eq_simd_best(void) {
    int best = EQ_SIMD_COUNT - 1;
    /* AVX-512 splits no faster than AVX2, so it runs only when it is asked for. */
    while (best == EQ_AVX512 || !eq_simd_supported((eq_simd)best)) best--;
    return (eq_simd)best;
}

size_t eq_utf8_valid(eq_simd simd, const uint8_t *text, size_t size) { return KERNELS[simd]->valid(text, size); }

eq_status eq_utf8_check(eq_simd simd, const uint8_t *text, size_t size, eq_error *error) {
    size_t valid = eq_utf8_valid(simd, text, size);
    if (valid == size) return EQ_OK;
    return eq_fail(error, EQ_INVALID, "The text is not valid UTF-8 at byte %zu. Convert it first.", valid);
}

size_t eq_utf8_count(eq_simd simd, const uint8_t *text, size_t size) { return KERNELS[simd]->count(text, size); }

size_t eq_find_members(const eq_char_set *set, eq_simd simd, const uint8_t *text, size_t size, uint16_t *places) {
    return KERNELS[simd]->find_members(set, text, size, places);
}

size_t eq_find_triples(eq_simd simd, const uint8_t *text, size_t size, uint16_t *places) {
    return KERNELS[simd]->find_triples(text, size, places);
}

size_t eq_split(const eq_split_rule *rule, eq_simd simd, const uint8_t *text, size_t size, size_t start, size_t *ends,
                size_t capacity) {
    /* These two rules use no character classes, so they have no vector path. */
    bool scalar = rule->family == EQ_SPLIT_CHUNKS || rule->family == EQ_SPLIT_NONE;
    return KERNELS[scalar ? EQ_SCALAR : simd]->split(rule, text, size, start, ends, capacity);
}

eq_status eq_split_each(const eq_split_rule *rule, eq_simd simd, const eq_strings *texts, eq_buffer *ends,
                        int64_t *rows, eq_error *error) {
    size_t found[4 * EQ_SPLIT_MIN_CAPACITY];
    rows[0] = 0;
    for (size_t i = 0; i < texts->count; i++) {
        for (size_t start = 0, size = eq_size_of(texts, i); start < size;) {
            size_t count = eq_split(rule, simd, eq_text_of(texts, i), size, start, found, sizeof found / sizeof *found);
            for (size_t word = 0; word < count; word++) {
                int64_t end = texts->offsets[i] + (int64_t)(start = found[word]);
                EQ_TRY(eq_buffer_append(ends, &end, sizeof end, error));
            }
        }
        rows[i + 1] = (int64_t)(ends->size / sizeof(int64_t));
    }
    return EQ_OK;
}
