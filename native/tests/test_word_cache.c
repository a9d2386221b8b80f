/* Threads that share a word cache while it grows, fills and is replaced. It runs under ThreadSanitizer too. */
#include <pthread.h>

#include "tests/runtime_checks.h"

enum { THREADS = 3, TEXTS = 200, TEXT_BYTES = 48 << 10 };

static eq_model model;
static eq_word_cache cache;
static size_t text_count;
static uint8_t texts[TEXTS][TEXT_BYTES];
static eq_buffer expected[TEXTS];

/* Short words recur, and long ones are new. */
static void write_texts(void) {
    uint64_t state = 1;
    for (size_t text = 0; text < TEXTS; text++) {
        for (size_t at = 0; at < TEXT_BYTES; at++) {
            state = state * UINT64_C(6364136223846793005) + 1442695040888963407;
            texts[text][at] = (uint8_t)" aabbcdefghijklm"[state >> 60];
        }
    }
}

static void *encode_texts(void *first) {
    eq_encoder *encoder;
    eq_buffer ids = {0};
    OK(eq_encoder_new(&model, NULL, NULL, &cache, eq_simd_best(), &encoder, NULL));
    for (size_t text = *(size_t *)first; text < text_count; text += 1 + *(size_t *)first) {
        ids.size = 0;
        OK(eq_encode(encoder, EQ_FROM_REWRITE, texts[text], TEXT_BYTES, &ids, NULL));
        CHECK(holds(&ids, expected[text].data, expected[text].size));
    }
    eq_encoder_free(encoder);
    eq_buffer_free(&ids);
    return NULL;
}

static void test_threads_get_the_ids_of_one_alone(unsigned variant, size_t count) {
    eq_buffer image = build_model(variant);
    text_count = count;
    OK(eq_model_open(&model, image.data, image.size, NULL));
    for (size_t text = 0; text < text_count; text++) {
        eq_encoder *alone;
        OK(eq_encoder_new(&model, NULL, NULL, NULL, eq_simd_best(), &alone, NULL));
        OK(eq_encode(alone, EQ_FROM_REWRITE, texts[text], TEXT_BYTES, expected + text, NULL));
        eq_encoder_free(alone);
    }
    pthread_t threads[THREADS];
    size_t firsts[THREADS];
    for (size_t index = 0; index < THREADS; index++) {
        firsts[index] = index;
        CHECK(!pthread_create(threads + index, NULL, encode_texts, firsts + index));
    }
    for (size_t index = 0; index < THREADS; index++) CHECK(!pthread_join(threads[index], NULL));
    eq_word_cache_free(&cache);
    cache = (eq_word_cache){0};
    for (size_t text = 0; text < TEXTS; text++) eq_buffer_free(expected + text);
    eq_buffer_free(&image);
}

int main(void) {
    write_texts();
    test_threads_get_the_ids_of_one_alone(0, TEXTS);
    test_threads_get_the_ids_of_one_alone(BYTE_VARIANTS + 3, 6); /* Unigram with no split rule shares its table */
    return 0;
}
