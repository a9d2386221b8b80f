/* A small tokenizer built in memory, and what must hold for any text. The test and both fuzzers use them. */
#ifndef EQ_TESTS_RUNTIME_CHECKS_H
#define EQ_TESTS_RUNTIME_CHECKS_H

#include "base/base.h"
#include "equitok/runtime.h"
#include "tests/check.h"

#define OK(call) CHECK((call) == EQ_OK)

typedef struct {
    uint8_t data[1024];
    int64_t offsets[300];
    eq_strings strings;
} list;

static inline uint32_t list_add(list *items, const void *data, size_t size) {
    size_t count = items->strings.count;
    memcpy(items->data + items->offsets[count], data, size);
    items->offsets[count + 1] = items->offsets[count] + (int64_t)size;
    items->strings = (eq_strings){items->data, items->offsets, count + 1};
    return (uint32_t)count;
}

/* Fills `items` with the parts of `text` between its bars. */
static inline const eq_strings *list_of(list *items, const char *text) {
    memset(items, 0, sizeof *items);
    for (;; text++) {
        size_t size = strcspn(text, "|");
        list_add(items, text, size);
        if (!*(text += size)) return &items->strings;
    }
}

#define CODE_0 "\xEE\x80\x80"
#define CODE_1 "\xEE\x80\x81"
#define ESCAPE "\xEF\xA3\xBF"
#define SOURCES "ca|cab|" CODE_0 "|" CODE_1 "|" ESCAPE
#define TARGETS CODE_0 "|" CODE_1 "|" ESCAPE CODE_0 "|" ESCAPE CODE_1 "|" ESCAPE ESCAPE

static const uint32_t MERGES[] = {
    'a', 'b', 'a', 'a', ' ', 256, 256, 256, 0xEE, 0x80, 260, 0x80, 256, 258, 'b', ' ', 257, 257,
};
enum { MERGE_COUNT = sizeof MERGES / sizeof *MERGES / 2, BYTE_VARIANTS = 12, VARIANTS = 20 };

/* Ids 0 to 255 are fallback bytes. The variant picks BPE or Unigram, a split rule or none, and SentencePiece's sums. */
static inline eq_buffer build_character_model(unsigned variant) {
    static const char *const PIECES[] = {"a", "b", " ", "\xD9\x83", "ab", "aa", " ab", "b ",
                                         "abab", "bab", "aabab", "aaabab"};
    static const uint32_t PAIRS[] = {256, 257, 256, 256, 258, 260, 257, 258, 260, 260}, RANKS[] = {0, 0, 2, 2, 4};
    list tokens, texts, notes;
    uint32_t fallback[256];
    double scores[300] = {0};
    memset(&tokens, 0, sizeof tokens);
    memset(&texts, 0, sizeof texts);
    for (unsigned byte = 0; byte < 256; byte++) {
        fallback[byte] = list_add(&tokens, "", 0);
        list_add(&texts, &(uint8_t){(uint8_t)byte}, 1);
    }
    for (size_t piece = 0; piece < sizeof PIECES / sizeof *PIECES; piece++) {
        scores[list_add(&tokens, PIECES[piece], strlen(PIECES[piece]))] = -1000.0 - (double)(piece % 3);
        list_add(&texts, PIECES[piece], strlen(PIECES[piece]));
    }
    const eq_model_parts parts = {
        .rule = &(eq_split_rule){.family = variant / 2 % 2 ? EQ_SPLIT_NONE : EQ_SPLIT_EACH_SPACE},
        .matching = variant % 2 ? EQ_MATCH_UNIGRAM : EQ_MATCH_CHARACTERS,
        .tokens = &tokens.strings,
        .texts = &texts.strings,
        .merges = PAIRS,
        .merge_count = sizeof RANKS / sizeof *RANKS,
        .ranks = RANKS,
        .extras = &(eq_extras){.unknown = EQ_NO_ID, .falls_back = 1, .rounds = variant / 4 % 2},
        .fallback = fallback,
        .scores = scores,
        .unknown_score = -2000,
        .tables = &(eq_strings){0},
        .notes = list_of(&notes, "{}"),
    };
    eq_buffer image = {0};
    OK(eq_model_build(&parts, &image, NULL));
    return image;
}

/* Merge r makes the id 256 + r. The variant picks the matching, phrases and the rewriter. */
static inline eq_buffer build_model(unsigned variant) {
    if (variant >= BYTE_VARIANTS) return build_character_model(variant - BYTE_VARIANTS);
    list tokens, sources, targets, notes;
    memset(&tokens, 0, sizeof tokens);
    for (unsigned byte = 0; byte < 256; byte++) list_add(&tokens, &(uint8_t){(uint8_t)byte}, 1);
    for (size_t rank = 0; rank < MERGE_COUNT; rank++) {
        uint8_t joined[32];
        size_t size = 0;
        for (const uint32_t *id = MERGES + 2 * rank; id < MERGES + 2 * rank + 2; id++)
            for (int64_t at = tokens.offsets[*id]; at < tokens.offsets[*id + 1]; at++) joined[size++] = tokens.data[at];
        list_add(&tokens, joined, size);
    }
    eq_buffer tables = {0}, image = {0};
    int64_t ends[3] = {0};
    OK(eq_replacements_build(list_of(&sources, SOURCES), list_of(&targets, TARGETS), &tables, NULL));
    ends[1] = (int64_t)tables.size;
    OK(eq_replacements_build(&targets.strings, &sources.strings, &tables, NULL));
    ends[2] = (int64_t)tables.size;
    const eq_model_parts parts = {
        .rule = &(eq_split_rule){.phrases = variant / 3 % 2, .range_count = 1, .letters = {{0xE000, 0xF8FF}}},
        .matching = (eq_matching)(variant % 3),
        .tokens = &tokens.strings,
        .texts = &tokens.strings,
        .merges = MERGES,
        .merge_count = MERGE_COUNT,
        .tables = &(eq_strings){tables.data, ends, variant / 6 % 2 * 2},
        .notes = list_of(&notes, "{}"),
    };
    OK(eq_model_build(&parts, &image, NULL));
    eq_buffer_free(&tables);
    return image;
}

static inline bool holds(const eq_buffer *buffer, const void *data, size_t size) {
    return buffer->size == size && (!size || !memcmp(buffer->data, data, size));
}

static inline eq_buffer decoded(const eq_model *model, const eq_buffer *ids) {
    eq_buffer bytes = {0}, restored = {0};
    size_t consumed;
    OK(eq_model_decode(model, (const void *)ids->data, ids->size / sizeof(uint32_t), &bytes, NULL));
    if (!model->rewrites) return bytes;
    OK(eq_replacements_feed(&model->backward, NULL, bytes.data, bytes.size, true, &restored, &consumed, NULL));
    eq_buffer_free(&bytes);
    return restored;
}

/* Valid text round-trips, and gives the same ids from a cold cache, from a warm one, and fused. */
/* Valid text, cut into rows of several sizes, has the same ids together as row by row. */
static inline void check_rows(eq_encoder *encoder, const uint8_t *text, size_t size) {
    enum { ROWS = 400 };
    int64_t bounds[ROWS + 1] = {0}, offsets[ROWS + 1];
    size_t count = 0;
    for (size_t at = 0; at < size && count < ROWS; bounds[++count] = (int64_t)at) {
        size_t wanted = count % 150 == 149 ? 20000 : count * 37 % 300;
        at += eq_utf8_whole(text + at, wanted < size - at ? wanted : size - at);
    }
    eq_buffer together = {0}, apart = {0};
    OK(eq_encode_each(encoder, EQ_FROM_REWRITE, &(eq_strings){text, bounds, count}, NULL, &together, offsets, NULL));
    for (size_t row = 0; row < count; row++) {
        size_t row_size = (size_t)(bounds[row + 1] - bounds[row]);
        OK(eq_encode(encoder, EQ_FROM_REWRITE, text + bounds[row], row_size, &apart, NULL));
        CHECK((size_t)offsets[row + 1] * sizeof(uint32_t) == apart.size);
    }
    CHECK(holds(&together, apart.data, apart.size));
    eq_buffer_free(&together);
    eq_buffer_free(&apart);
}

static inline void check_text(const eq_model *model, const uint8_t *text, size_t size) {
    list keys;
    eq_buffer image = {0}, cold = {0}, warm = {0}, fused = {0}, apart = {0};
    eq_trie keep;
    eq_encoder *encoder;
    eq_automaton *automaton;
    OK(eq_trie_build(list_of(&keys, "<cab>|<cab>ca|b<"), &image, NULL));
    OK(eq_trie_open(&keep, image.data, image.size, NULL));
    OK(eq_automaton_new(&keep, &automaton, NULL));
    OK(eq_encoder_new(model, &keep, NULL, NULL, eq_simd_best(), &encoder, NULL));

    size_t valid = eq_utf8_valid(EQ_SCALAR, text, size);
    CHECK(valid == size || eq_encode(encoder, EQ_FROM_REWRITE, text, size, &cold, NULL) == EQ_INVALID);
    OK(eq_encode(encoder, EQ_FROM_REWRITE, text, valid, &cold, NULL));
    OK(eq_encode_fused(encoder, automaton, text, valid, &warm, &fused, NULL));
    OK(eq_automaton_find(automaton, text, valid, &apart, NULL));
    CHECK(holds(&cold, warm.data, warm.size) && holds(&fused, apart.data, apart.size));
    eq_buffer back = decoded(model, &cold);
    CHECK(holds(&back, text, valid));
    check_rows(encoder, text, valid);
    OK(eq_encode(encoder, EQ_FROM_MATCH, text, model->matching < EQ_MATCH_CHARACTERS ? size : valid, &warm, NULL));

    eq_encoder_free(encoder);
    eq_automaton_free(automaton);
    eq_buffer *buffers[] = {&image, &cold, &warm, &fused, &apart, &back};
    for (size_t index = 0; index < sizeof buffers / sizeof *buffers; index++) eq_buffer_free(buffers[index]);
}

/* Gives a damaged image the size and checksum that get it past the first checks, as a forger would. */
static inline void reseal(uint8_t *image, size_t size) {
    if (size < 32) return;
    const uint64_t fields[2] = {size, eq_checksum(image + 32, size - 32)};
    memcpy(image + 16, fields, sizeof fields);
}

/* Any image is either refused, or safe to use: it may give nonsense, but only ids that it can decode. */
static inline bool check_image(const uint8_t *data, size_t size) {
    static const char TEXT[] = "abab ab cab aaaa" CODE_0 " b aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaabab" ESCAPE "\n";
    uint8_t *image = malloc(size ? size : 1); /* exactly, so that a sanitizer sees any read past it */
    CHECK(image);
    reseal(memcpy(image, data, size), size);
    eq_model model;
    bool opens = eq_model_open(&model, image, size, NULL) == EQ_OK;
    if (opens) {
        eq_encoder *encoder;
        eq_buffer ids = {0};
        OK(eq_encoder_new(&model, NULL, NULL, NULL, eq_simd_best(), &encoder, NULL));
        uint8_t block[5000]; /* long enough for the walks, and twice over for most tables that are made on the way */
        for (size_t at = 0; at < sizeof block; at++) block[at] = (uint8_t)TEXT[at % sizeof TEXT];
        int rounds = model.checksum % 8 ? 1 : 3; /* long texts for every image would be slow */
        for (int round = 0; round < rounds; round++) {
            size_t whole = round ? sizeof block / sizeof TEXT * sizeof TEXT : sizeof TEXT - 1;
            eq_status status = eq_encode(encoder, EQ_FROM_REWRITE, block, whole, &ids, NULL);
            CHECK(status == EQ_OK || (status == EQ_INVALID && model.rewrites)); /* its rules may be at odds */
        }
        eq_buffer text = decoded(&model, &ids);
        if (model.rewrites) {
            size_t consumed;
            OK(eq_replacements_feed(&model.forward, NULL, block, sizeof block, false, &text, &consumed, NULL));
            OK(eq_replacements_feed(&model.backward, NULL, block, sizeof block, true, &text, &consumed, NULL));
        }
        eq_encoder_free(encoder);
        eq_buffer_free(&ids);
        eq_buffer_free(&text);
    }
    free(image);
    return opens;
}

#endif
