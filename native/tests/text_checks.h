/* What must hold for any bytes, valid or not. The test feeds these made-up text, and the fuzzer its own. */
#ifndef EQ_TESTS_TEXT_CHECKS_H
#define EQ_TESTS_TEXT_CHECKS_H

#include <stdlib.h>
#include <string.h>

#include "equitok/text.h"
#include "tests/check.h"

static const eq_split_rule RULES[] = {
    {.family = EQ_SPLIT_OURS},
    {.family = EQ_SPLIT_GPT2},
    {.family = EQ_SPLIT_LLAMA3},
    {.family = EQ_SPLIT_QWEN2},
    {.family = EQ_SPLIT_CHUNKS},
    {.family = EQ_SPLIT_NONE},
    {.digits = EQ_DIGITS_LEFT3},
    {.digits = EQ_DIGITS_RIGHT3, .phrases = 1},
    {.family = EQ_SPLIT_SPACES},
    {.family = EQ_SPLIT_EACH_SPACE},
    {.family = EQ_SPLIT_GPT2_DIGITS},
    {.family = EQ_SPLIT_O200K},
    {.family = EQ_SPLIT_TEKKEN},
    {.family = EQ_SPLIT_DEEPSEEK},
    {.family = EQ_SPLIT_AYA},
    {.family = EQ_SPLIT_GPT2, .phrases = 1},
    {.family = EQ_SPLIT_OURS, .range_count = 1, .letters = {{0xE000, 0xF8FF}}},
    {.family = EQ_SPLIT_OURS, .digits = EQ_DIGITS_RUNS, .phrases = 1, .range_count = 1, .letters = {{0x55B, 0x55C}}},
};
enum { RULE_COUNT = sizeof RULES / sizeof *RULES };

/* Sets marks[e] for each end e of a word, and returns how many there are. */
static size_t mark_ends(const eq_split_rule *rule, eq_simd simd, const uint8_t *text, size_t size, uint8_t *marks) {
    size_t ends[EQ_SPLIT_MIN_CAPACITY], words = 0;
    for (size_t start = 0; start < size;) {
        size_t found = eq_split(rule, simd, text, size, start, ends, EQ_SPLIT_MIN_CAPACITY);
        CHECK(found > 0 && found <= EQ_SPLIT_MIN_CAPACITY);
        for (size_t i = 0; i < found; start = ends[i++]) {
            CHECK(ends[i] > start && ends[i] <= size);
            marks[ends[i]] = 1;
        }
        words += found;
    }
    return words;
}

static void check_kernels(const eq_split_rule *rule, const uint8_t *text, size_t size) {
    size_t valid = eq_utf8_valid(EQ_SCALAR, text, size);
    uint8_t *expected = calloc(size + 1, 1), *found = malloc(size + 1);
    CHECK(expected && found);
    mark_ends(rule, EQ_SCALAR, text, valid, expected);
    for (int simd = 0; simd < EQ_SIMD_COUNT; simd++) {
        if (!eq_simd_supported((eq_simd)simd)) continue;
        CHECK(eq_utf8_valid((eq_simd)simd, text, size) == valid);
        CHECK(eq_utf8_count((eq_simd)simd, text, size) == eq_utf8_count(EQ_SCALAR, text, size));
        if (valid < size) mark_ends(rule, (eq_simd)simd, text, size, found);
        mark_ends(rule, (eq_simd)simd, text, valid, memset(found, 0, size + 1));
        CHECK(!memcmp(found, expected, size + 1));
    }
    CHECK(eq_split_last_cut(rule, text, size) <= size);
    size_t cut = eq_split_last_cut(rule, text, valid - valid / 4);
    mark_ends(rule, EQ_SCALAR, text, cut, memset(found, 0, size + 1));
    mark_ends(rule, EQ_SCALAR, text + cut, valid - cut, found + cut);
    CHECK(!memcmp(found, expected, size + 1));
    free(expected);
    free(found);
}

static void check_ranking(const eq_strings *words, const int64_t *counts) {
    int64_t *rows = calloc(words->count + 1, sizeof *rows);
    CHECK(rows && eq_rank_words(words, counts, rows, NULL) == EQ_OK);
    for (size_t i = 1; i < words->count; i++) {
        const int64_t *a = &words->offsets[rows[i - 1]], *b = &words->offsets[rows[i]];
        int64_t size_a = a[1] - a[0], size_b = b[1] - b[0];
        int order = memcmp(words->data + *a, words->data + *b, (size_t)(size_a < size_b ? size_a : size_b));
        if (counts[rows[i - 1]] != counts[rows[i]]) CHECK(counts[rows[i - 1]] > counts[rows[i]]);
        else CHECK(order ? order < 0 : size_a < size_b);
    }
    free(rows);
}

static void check_counter(const eq_split_rule *rule, const eq_strings *texts) {
    eq_counter *counter;
    eq_buffer bytes = {0}, offsets = {0}, counts = {0};
    CHECK(eq_counter_new(rule, eq_simd_best(), SIZE_MAX, &counter, NULL) == EQ_OK);
    CHECK(eq_counter_add(counter, texts, NULL, NULL) == EQ_OK);
    CHECK(eq_counter_drain(counter, false, &bytes, &offsets, &counts, NULL) == EQ_OK);
    const int64_t *ends = (const void *)offsets.data, *times = (const void *)counts.data;
    int64_t total = 0;
    for (size_t i = 0; i < counts.size / sizeof *times; i++) total += times[i] * (ends[i + 1] - ends[i]);
    CHECK(total == texts->offsets[texts->count]);
    check_ranking(&(eq_strings){.data = bytes.data, .offsets = ends, .count = counts.size / sizeof *times}, times);
    eq_counter_free(counter);
    eq_buffer_free(&bytes);
    eq_buffer_free(&offsets);
    eq_buffer_free(&counts);
}

/* Every kernel set gives the same text, and the changes account for its size. */
static void check_step(const eq_normalizer *normalizer, const uint8_t *text, size_t size) {
    eq_buffer expected = {0}, changes = {0};
    CHECK(eq_normalizer_trace(normalizer, EQ_SCALAR, text, size, &expected, &changes, NULL) == EQ_OK);
    const int64_t *rows = (const void *)changes.data;
    int64_t left = (int64_t)size;
    for (size_t at = 0; at < changes.size / sizeof *rows; at += 3) {
        CHECK(rows[at] < rows[at + 1] && rows[at] >= (at ? rows[at - 2] : 0));
        left += rows[at + 2] - (rows[at + 1] - rows[at]);
    }
    CHECK((size_t)left == expected.size);
    for (int simd = 0; simd < EQ_SIMD_COUNT; simd++) {
        if (!eq_simd_supported((eq_simd)simd)) continue;
        const eq_strings whole = {text, (const int64_t[]){0, (int64_t)size}, 1};
        eq_buffer found = {0};
        CHECK(eq_normalizer_apply(normalizer, (eq_simd)simd, &whole, &found, (int64_t[2]){0}, NULL) == EQ_OK);
        CHECK(found.size == expected.size && !memcmp(found.data, expected.data, found.size));
        eq_buffer_free(&found);
    }
    eq_buffer_free(&expected);
    eq_buffer_free(&changes);
}

/* `texts` holds two strings. */
static void check_normalizer(size_t choice, const eq_strings *texts) {
    static const uint32_t STEPS[] = {EQ_NFC,  EQ_NFKC,           EQ_SHIELDED_NFKC,   EQ_REMOVE_URLS,  EQ_REMOVE_EMAILS,
                                     EQ_FOLD, EQ_REMOVE_REPEATS, EQ_COLLAPSE_BLANKS, EQ_KEEP_ETHIOPIC};
    static const uint32_t FOLDS[] = {0x064E, 0, 0x0627, 0x0644, 0x00E9, 0x0627};
    enum { KINDS = sizeof STEPS / sizeof *STEPS };
    static eq_normalizer *made[KINDS]; /* kept, since making one takes longer than the check */
    size_t kind = choice % KINDS, size = (size_t)texts->offsets[2];
    if (!made[kind]) CHECK(eq_normalizer_new(STEPS + kind, 1, FOLDS, 3, made + kind, NULL) == EQ_OK);
    size_t valid = eq_utf8_valid(EQ_SCALAR, texts->data, size), cut = (size_t)texts->offsets[1];
    /* Without collapsing after it, a run of spaces that spans two blocks would keep two. */
    if (STEPS[kind] != EQ_REMOVE_REPEATS || valid < 16 << 10) check_step(made[kind], texts->data, valid);
    eq_buffer output = {0};
    bool sound = valid == size && eq_utf8_valid(EQ_SCALAR, texts->data, cut) == cut;
    CHECK((eq_normalizer_apply(made[kind], eq_simd_best(), texts, &output, (int64_t[3]){0}, NULL) == EQ_OK) == sound);
    eq_buffer_free(&output);
}

static void check_scans(const eq_strings *texts) {
    const eq_strings affixes = {(const uint8_t *)"\xD8\xA7\xD9\x84\xD9\x83", (const int64_t[]){0, 4, 6}, 2};
    int64_t results[2];
    uint64_t hashes[2];
    eq_scan_invalid(eq_simd_best(), texts, results);
    CHECK(results[0] < texts->offsets[1]);
    eq_scan_letters(texts, 100, results);
    CHECK(results[0] < texts->offsets[1]);
    eq_scan_hashes(texts, 0, hashes);
    uint8_t *cuts = calloc((size_t)texts->offsets[2] + 1, 1);
    CHECK(cuts);
    eq_affix_cuts(texts, &affixes, &affixes, &affixes, 1, cuts);
    CHECK(!cuts[0] && !cuts[texts->offsets[1]] && !cuts[texts->offsets[2]]);
    free(cuts);
}

/* `text` should end where its allocation does, so that a sanitizer sees any read past it. */
static void check_text(size_t choice, const uint8_t *text, size_t size) {
    const eq_split_rule *rule = &RULES[choice % RULE_COUNT];
    const eq_strings halves = {text, (const int64_t[]){0, (int64_t)size / 2, (int64_t)size}, 2};
    check_kernels(rule, text, size);
    check_counter(rule, &halves);
    check_normalizer(choice / RULE_COUNT, &halves);
    check_scans(&halves);
}

#endif
