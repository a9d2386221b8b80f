/* The runtime under sanitizers. The Python tests compare its ids with those of `tokenizers`. */
#include "runtime/cache.h"
#include "runtime/viterbi.h"
#include "tests/runtime_checks.h"
#include "text/unicode.h"

static uint32_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (uint32_t)(*state >> 33);
}

static uint8_t *random_text(uint64_t *state, size_t size, uint32_t kinds) {
    static const char *const PARTS[] = {"a", "b", "ab", "c", "d", " ", "\n", "<cab>", CODE_0, ESCAPE, "\xD9\x83"};
    uint8_t *text = malloc(size ? size : 1);
    CHECK(text);
    for (size_t at = 0; at < size;)
        for (const char *part = PARTS[next_random(state) % kinds]; *part && at < size;) text[at++] = (uint8_t)*part++;
    return text;
}

static void test_a_trie_finds_its_keys_and_no_others(void) {
    list keys;
    eq_buffer image = {0};
    eq_trie trie;
    OK(eq_trie_build(list_of(&keys, "b||abc|a|b"), &image, NULL));
    OK(eq_trie_open(&trie, image.data, image.size, NULL));
    CHECK(trie.nodes == 5 && !memcmp(trie.labels, "\0abbc", 5));
    const uint8_t *text = (const uint8_t *)"abcd";
    const int32_t by_size[] = {-1, 3, -1, 2, -1};
    for (size_t size = 0; size <= 4; size++) CHECK(eq_trie_get(&trie, text, size) == by_size[size]);
    CHECK(eq_trie_get(&trie, text + 1, 1) == 0);
    CHECK(eq_trie_settled(&trie, text, 2) == 0 && eq_trie_settled(&trie, text, 3) == 3);
    CHECK(eq_trie_open(&trie, image.data, image.size - 4, NULL) == EQ_INVALID);
    eq_buffer_free(&image);
}

static size_t merge_slowly(uint32_t *ids, size_t count) {
    for (size_t rank = 0; rank < MERGE_COUNT; rank++) {
        for (size_t at = 0; at + 1 < count; at++) {
            if (ids[at] != MERGES[2 * rank] || ids[at + 1] != MERGES[2 * rank + 1]) continue;
            ids[at] = 256 + (uint32_t)rank;
            memmove(ids + at + 1, ids + at + 2, (--count - at - 1) * sizeof *ids);
        }
    }
    return count;
}

static void test_words_of_every_size_merge_by_rank(unsigned variant) {
    eq_buffer image = build_model(variant), ids = {0};
    eq_model model;
    eq_encoder *encoder;
    OK(eq_model_open(&model, image.data, image.size, NULL));
    OK(eq_encoder_new(&model, NULL, NULL, NULL, EQ_SCALAR, &encoder, NULL));
    uint64_t state = 1;
    uint32_t expected[6000];
    for (size_t round = 1; round < 3000; round++) {
        size_t size = round % 500 ? round % 300 + 1 : 6000;
        uint8_t *word = random_text(&state, size, round % 2 ? 3 : 6);
        for (size_t at = 0; at < size; at++) expected[at] = word[at];
        ids.size = 0;
        OK(eq_encode(encoder, EQ_FROM_MATCH, word, size, &ids, NULL));
        CHECK(holds(&ids, expected, merge_slowly(expected, size) * sizeof *expected));
        free(word);
    }
    eq_encoder_free(encoder);
    eq_buffer_free(&ids);
    eq_buffer_free(&image);
}

static void test_two_words_with_one_hash_keep_their_own_ids(void) {
    uint8_t words[2][32] = {"abababababababababababababababab", "cabababababababababababababababa"};
    eq_word_key first = eq_key_absorb((eq_word_key){0}, words[0]), second = eq_key_absorb((eq_word_key){0}, words[1]);
    eq_word_key rest;
    memcpy(&rest, words[0] + sizeof rest, sizeof rest);
    rest.low += (first.low ^ first.low >> 32) - (second.low ^ second.low >> 32);
    rest.high += (first.high ^ first.high >> 32) - (second.high ^ second.high >> 32);
    memcpy(words[1] + sizeof rest, &rest, sizeof rest);
    first = eq_key_hashed(words[0], 32), second = eq_key_hashed(words[1], 32);
    CHECK(first.low == second.low && first.high == second.high);

    eq_buffer image = build_model(0), ids = {0};
    eq_model model;
    eq_encoder *encoder;
    OK(eq_model_open(&model, image.data, image.size, NULL));
    OK(eq_encoder_new(&model, NULL, NULL, NULL, EQ_SCALAR, &encoder, NULL));
    for (int round = 0; round < 4; round++) {
        uint32_t expected[32];
        for (size_t at = 0; at < 32; at++) expected[at] = words[round % 2][at];
        ids.size = 0;
        OK(eq_encode(encoder, EQ_FROM_MATCH, words[round % 2], 32, &ids, NULL));
        CHECK(holds(&ids, expected, merge_slowly(expected, 32) * sizeof *expected));
    }
    eq_encoder_free(encoder);
    eq_buffer_free(&ids);
    eq_buffer_free(&image);
}

static void test_texts_round_trip(unsigned variant) {
    eq_buffer image = build_model(variant);
    eq_model model;
    OK(eq_model_open(&model, image.data, image.size, NULL));
    uint64_t state = variant;
    for (uint32_t round = 0; round < 211; round++) {
        size_t size = round < 200 ? round : 100000;
        uint8_t *text = random_text(&state, size, round % 11 + 1);
        check_text(&model, text, size);
        free(text);
    }
    eq_buffer_free(&image);
}

/* A Unigram model with no split rule, whose tokens are pieces of `text`. Ids 0 to 255 are fallback bytes. */
static eq_buffer build_random_unigram(uint64_t *state, const uint8_t *text, uint32_t spread, double fraction) {
    enum { TOKENS = 256 + 40 };
    list tokens = {0}, texts = {0}, notes;
    uint32_t fallback[256];
    double scores[TOKENS] = {0};
    for (unsigned byte = 0; byte < 256; byte++) {
        fallback[byte] = list_add(&tokens, "", 0);
        list_add(&texts, &(uint8_t){(uint8_t)byte}, 1);
    }
    while (tokens.strings.count < TOKENS) {
        size_t start = eq_utf8_whole(text, next_random(state) % 30);
        size_t size = eq_utf8_whole(text + start, 1 + next_random(state) % (tokens.strings.count % 8 ? 8 : 31));
        scores[list_add(&tokens, text + start, size)] = -4096.0 - next_random(state) % spread - fraction;
        list_add(&texts, text + start, size);
    }
    const eq_model_parts parts = {
        .rule = &(eq_split_rule){.family = EQ_SPLIT_NONE},
        .matching = EQ_MATCH_UNIGRAM,
        .tokens = &tokens.strings,
        .texts = &texts.strings,
        .extras = &(eq_extras){.unknown = EQ_NO_ID, .falls_back = 1},
        .fallback = fallback,
        .scores = scores,
        .unknown_score = -9000,
        .tables = &(eq_strings){0},
        .notes = list_of(&notes, "{}"),
    };
    eq_buffer image = {0};
    OK(eq_model_build(&parts, &image, NULL));
    return image;
}

static void test_the_unigram_table_gives_the_ids_of_the_files_automaton(void) {
    uint64_t state = 9;
    for (uint32_t round = 0; round < 66; round++) {
        uint8_t *text = random_text(&state, 20000, round % 11 + 1);
        size_t size = eq_utf8_whole(text, 20000);
        bool integers = round < 55;
        eq_buffer image = build_random_unigram(&state, text, round % 3 ? 3 : 3000, integers ? 0 : 0.3), ids[2] = {{0}};
        eq_word_cache caches[2] = {{0}, {.unigram_bytes = SIZE_MAX / 2}}; /* the second is past building a table */
        eq_model model;
        OK(eq_model_open(&model, image.data, image.size, NULL));
        for (int side = 0; side < 2; side++) {
            eq_encoder *encoder;
            OK(eq_encoder_new(&model, NULL, NULL, caches + side, EQ_SCALAR, &encoder, NULL));
            OK(eq_encode(encoder, EQ_FROM_REWRITE, text, size, ids + side, NULL));
            check_rows(encoder, text, size);
            eq_encoder_free(encoder);
        }
        CHECK(caches[0].unigram && (caches[0].unigram->costs.hits != NULL) == integers && !caches[1].unigram);
        CHECK(holds(ids, ids[1].data, ids[1].size));
        for (int side = 0; side < 2; side++) eq_word_cache_free(caches + side), eq_buffer_free(ids + side);
        eq_buffer_free(&image);
        free(text);
    }
}

static void test_decoding_a_text_equals_decoding_each_character(void) {
    static const char *const CHARACTERS[] = {"a", "\xD9\x83", "\xE8\xAA\x9E", "\xEF\xBF\xBF", "\xF4\x8F\xBF\xBF"};
    uint64_t state = 3;
    for (uint32_t round = 0; round < 500; round++) {
        uint8_t text[400];
        uint32_t codes[sizeof text];
        size_t size = 0;
        for (uint32_t left = round / 5; left--;)
            for (const char *next = CHARACTERS[next_random(&state) % (round % 5 + 1)]; *next;)
                text[size++] = (uint8_t)*next++;
        CHECK(eq_decode_all(text, size, codes) == round / 5);
        for (size_t at = 0, index = 0; at < size; at += eq_decode(text, size, at).size)
            CHECK(codes[index++] == eq_decode(text, size, at).code);
    }
}

static void test_damage_to_each_byte_is_refused_or_harmless(unsigned variant) {
    eq_buffer image = build_model(variant);
    eq_model model;
    CHECK(check_image(image.data, image.size));
    for (size_t at = 0; at < image.size; at++) {
        uint8_t flip = (uint8_t)(1 << (at / 4 + variant) % 8);
        image.data[at] ^= flip;
        CHECK(eq_model_open(&model, image.data, image.size, NULL) == EQ_INVALID);
        check_image(image.data, image.size);
        image.data[at] ^= flip;
        CHECK(!check_image(image.data, at));
    }
    eq_buffer_free(&image);
}

static void test_spacing_and_any_normalisation_rules_stay_inside_their_memory(void) {
    uint64_t state = 5;
    for (uint32_t round = 0; round < 2400; round++) {
        size_t size = round % 97;
        uint8_t *text = random_text(&state, size, 11);
        const eq_strings one = {text, (int64_t[]){0, (int64_t)size}, 1};
        eq_buffer spaced = {0}, edits = {0};
        int64_t offsets[2];
        const eq_spacing spacing = {round % 2, round / 2 % 4, round / 8 % 3};
        OK(eq_spacing_apply(&spacing, &one, NULL, &spaced, offsets, NULL));
        CHECK(spaced.size <= size + 1 && (round % 24 || holds(&spaced, text, size)));
        uint32_t units[256];
        for (uint32_t unit = 0; unit < 256; unit++) units[unit] = unit | (next_random(&state) & 0x1D00 & -(unit != 0));
        eq_charsmap rules = {.units = units, .count = 256, .longest = round % 2};
        eq_charsmap_prepare(&rules);
        OK(eq_charsmap_find(&rules, eq_simd_best(), &one, &edits, NULL));
        for (size_t at = 0; at < edits.size; at += sizeof(eq_edit))
            CHECK(((const eq_edit *)(const void *)(edits.data + at))->end <= (int64_t)size);
        eq_buffer_free(&spaced);
        eq_buffer_free(&edits);
        free(text);
    }
}

int main(void) {
    test_a_trie_finds_its_keys_and_no_others();
    test_words_of_every_size_merge_by_rank(0);
    test_words_of_every_size_merge_by_rank(3);
    test_two_words_with_one_hash_keep_their_own_ids();
    for (unsigned variant = 0; variant < VARIANTS; variant++) test_texts_round_trip(variant);
    test_the_unigram_table_gives_the_ids_of_the_files_automaton();
    test_decoding_a_text_equals_decoding_each_character();
    test_damage_to_each_byte_is_refused_or_harmless(9);
    test_damage_to_each_byte_is_refused_or_harmless(BYTE_VARIANTS + 3);
    test_spacing_and_any_normalisation_rules_stay_inside_their_memory();
    return 0;
}
