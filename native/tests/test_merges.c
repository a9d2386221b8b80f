/* A picker with three shards and long batches of guesses must learn what one with a single shard learns, on any number
 * of threads. */
#include "equitok.h"
#include "merges/array.h"
#include "tests/check.h"

#define OK(call) CHECK((call) == EQ_OK)

enum { WORDS = 3000, SHARDS = 3, LANGUAGES = 2 };

static uint8_t bytes[256];
static int64_t byte_offsets[257];
static const eq_strings alphabet = {bytes, byte_offsets, 256}, nothing = {bytes, byte_offsets, 0};

static uint32_t next(uint64_t *state) { return (uint32_t)((*state = *state * 6364136223846793005u + 1) >> 33); }

static uint32_t shares[LANGUAGES];

static eq_shard *empty_shard(void) {
    const int64_t weights[LANGUAGES] = {1, shares[1] ? 0 : 3};
    eq_shard *shard;
    OK(eq_shard_new(&alphabet, weights, LANGUAGES, &shard, NULL));
    return shard;
}

static void add(eq_shard *shard, const uint8_t *text, size_t size, int64_t count, uint32_t language,
                const uint8_t *cuts) {
    const int64_t offsets[] = {0, (int64_t)size}, row = 0;
    OK(eq_shard_add(shard, &(eq_strings){text, offsets, 1}, NULL, NULL, &count, &row, language, cuts, NULL));
}

/* Every `stride`-th of the seed's random words, from `first` on. */
static eq_shard *random_shard(uint64_t seed, size_t words, size_t first, size_t stride) {
    eq_shard *shard = empty_shard();
    for (size_t word = 0; word < words; word++) {
        uint8_t text[40], cuts[40];
        uint32_t size = next(&seed) % sizeof text, language = next(&seed) % LANGUAGES, count = 1 + next(&seed) % 4;
        for (size_t at = 0; at < size; at++) {
            text[at] = (uint8_t)('a' + language + next(&seed) % 4);
            cuts[at] = next(&seed) % 5 == 0;
        }
        if (word % stride == first) add(shard, text, size, count, language, cuts);
    }
    return shard;
}

static void exchange(eq_picker *picker, eq_shard **shards, size_t count) {
    eq_buffer message = {0}, report = {0}, reports = {0};
    for (;;) {
        int64_t offsets[SHARDS + 1] = {0};
        OK(eq_picker_next_batch(picker, 64, &message, NULL));
        reports.size = 0;
        for (size_t i = 0; i < count; i++) {
            OK(eq_shard_apply_merges(shards[i], message.data, message.size, &report, NULL));
            OK(eq_buffer_append(&reports, report.data, report.size, NULL));
            offsets[i + 1] = (int64_t)reports.size;
        }
        if (eq_picker_inspect(picker).done) break;
        OK(eq_picker_add_reports(picker, &(eq_strings){reports.data, offsets, count}, NULL));
    }
    eq_buffer_free(&message);
    eq_buffer_free(&report);
    eq_buffer_free(&reports);
}

static eq_buffer learn(const eq_policy *policy, bool parity, size_t count, const eq_pick *resume, size_t known) {
    const uint32_t allowance[LANGUAGES] = {5, 4};
    eq_shard *shards[SHARDS], *dev = parity ? random_shard(7, 100, 0, 1) : NULL;
    for (size_t i = 0; i < count; i++) shards[i] = random_shard(1, WORDS, i, count);
    eq_picker *picker;
    OK(eq_picker_new(policy, &alphabet, &nothing, dev, allowance, &picker, NULL));
    if (shares[1]) OK(eq_picker_set_shares(picker, shares, NULL));
    OK(eq_picker_resume(picker, resume, known, NULL));
    if (count == 1) OK(eq_picker_run(picker, shards[0], SIZE_MAX, NULL));
    else exchange(picker, shards, count);
    CHECK(eq_picker_inspect(picker).tokens == policy->tokens);
    eq_buffer steps = {0};
    OK(eq_picker_steps_from(picker, 0, &steps, NULL));
    eq_picker_free(picker);
    eq_shard_free(dev);
    for (size_t i = 0; i < count; i++) eq_shard_free(shards[i]);
    return steps;
}

static void test_engines_agree(void) {
    for (unsigned variant = 0; variant < 16; variant++) {
        eq_policy policy = {.tokens = 400, .summed = 20, .window = 10, .window_limit = 6};
        policy.max_bytes = policy.max_depth = 64;
        policy.guided = variant & 1 ? 200 : 0;
        policy.blocking = variant & 2;
        policy.min_uses = variant & 2 ? 3 : 0;
        policy.tracked_pairs = variant & 4 ? 2 : 0;
        eq_buffer one = learn(&policy, variant & 8, 1, NULL, 0);
        eq_buffer many = learn(&policy, variant & 8, SHARDS, EQ_ITEMS(eq_pick, one), 20 * variant);
        CHECK(one.size == many.size && !memcmp(one.data, many.data, one.size));
        eq_buffer_free(&one);
        eq_buffer_free(&many);
    }
}

/* `letters` is the whole alphabet: with few, pairs are frequent and are counted in a table. */
static eq_buffer learn_on_threads(const eq_policy *policy, size_t threads, uint32_t letters, size_t longest) {
    const eq_strings tokens = {&bytes['a'], byte_offsets, letters};
    const int64_t weights[LANGUAGES] = {1, 3};
    eq_shard *shard;
    OK(eq_shard_new(&tokens, weights, LANGUAGES, &shard, NULL));
    OK(eq_shard_set_threads(shard, threads, NULL));
    uint8_t *text = malloc(longest), *cuts = malloc(longest);
    for (uint64_t seed = letters; eq_shard_symbols(shard) < 60000;) {
        size_t size = 1 + next(&seed) % longest;
        for (size_t at = 0; at < size; at++) {
            text[at] = (uint8_t)('a' + next(&seed) % 3);
            cuts[at] = next(&seed) % 5 == 0;
        }
        add(shard, text, size, 1 + next(&seed) % 4, next(&seed) % LANGUAGES, cuts);
    }
    eq_picker *picker;
    OK(eq_picker_new(policy, &tokens, &nothing, NULL, NULL, &picker, NULL));
    if (threads == 1) exchange(picker, &shard, 1);
    else OK(eq_picker_run(picker, shard, SIZE_MAX, NULL));
    eq_buffer result = {0}, rows = {0};
    OK(eq_picker_steps_from(picker, 0, &result, NULL));
    OK(eq_shard_export(shard, &result, &rows, NULL));
    CHECK(eq_shard_set_threads(shard, 2, NULL) == EQ_INVALID);
    eq_buffer_free(&rows);
    eq_picker_free(picker);
    eq_shard_free(shard);
    free(text);
    free(cuts);
    return result;
}

static void test_threads_change_nothing(void) {
    for (unsigned variant = 0; variant < 16; variant++) {
        eq_policy policy = {.tokens = 300, .guided = 5, .max_bytes = 64, .max_depth = 64};
        policy.blocking = variant & 1;
        policy.tracked_pairs = variant & 2 ? 2 : 0;
        const uint32_t letters = variant & 4 ? 3 : 100;
        const size_t longest = variant & 8 ? 50000 : 12;
        eq_buffer one = learn_on_threads(&policy, 1, letters, longest);
        eq_buffer many = learn_on_threads(&policy, 2 + variant % 5, letters, longest);
        CHECK(one.size == many.size && !memcmp(one.data, many.data, one.size));
        eq_buffer_free(&one);
        eq_buffer_free(&many);
    }
}

static void test_a_run_of_one_letter_is_merged_from_the_left(void) {
    eq_shard *shard = empty_shard();
    add(shard, (const uint8_t *)"aaaaa", 5, 1, 0, NULL);
    eq_picker *picker;
    const eq_policy policy = {.tokens = 1, .max_bytes = 9, .max_depth = 9};
    OK(eq_picker_new(&policy, &alphabet, &nothing, NULL, NULL, &picker, NULL));
    OK(eq_picker_run(picker, shard, SIZE_MAX, NULL));
    eq_buffer steps = {0}, symbols = {0}, rows = {0};
    OK(eq_picker_steps_from(picker, 0, &steps, NULL));
    OK(eq_shard_export(shard, &symbols, &rows, NULL));
    const uint32_t expected[] = {256, 256, 'a'};
    CHECK(EQ_ITEMS(eq_pick, steps)->score == 4);
    CHECK(symbols.size == sizeof expected && !memcmp(symbols.data, expected, sizeof expected));
    eq_buffer_free(&steps);
    eq_buffer_free(&symbols);
    eq_buffer_free(&rows);
    eq_picker_free(picker);
    eq_shard_free(shard);
}

static void test_a_language_chooses_its_share(void) {
    const eq_policy policy = {
        .tokens = 400, .summed = 200, .least_gain = 0.5, .max_bytes = 64, .max_depth = 64, .whole_characters = true};
    shares[1] = EQ_WHOLE_SHARE / 4;
    eq_buffer one = learn(&policy, true, 1, NULL, 0), many = learn(&policy, true, SHARDS, NULL, 0);
    shares[1] = 0;
    size_t chosen = 0, steps = EQ_LENGTH(eq_pick, one);
    for (size_t i = 0; i < steps; i++) chosen += EQ_ITEMS(eq_pick, one)[i].chooser == 1;
    CHECK(chosen == (steps + 3) / 4);
    CHECK(one.size == many.size && !memcmp(one.data, many.data, one.size));
    eq_buffer_free(&one);
    eq_buffer_free(&many);
}

int main(void) {
    for (int byte = 0; byte < 256; byte++) {
        bytes[byte] = (uint8_t)byte;
        byte_offsets[byte + 1] = byte + 1;
    }
    test_a_run_of_one_letter_is_merged_from_the_left();
    test_engines_agree();
    test_threads_change_nothing();
    test_a_language_chooses_its_share();
    return 0;
}
