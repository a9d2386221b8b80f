/* Compares every kernel set with scalar, on every character and on seeded text. Arguments name sets that must run. */
#include "tests/text_checks.h"

static const char *const PIECES[] = {
    " ", " ", "\n", "\r", "\t", "'", "'ll", "'S", "ſ", "a", "word", "1", ".", "@", "www.", "http://",
    "\u00A0", "\u3000", "٣", "ك", "ال", "\u064E", "،", "ա", "՞", "և", "я", "ሀ", "\u1249",
    "።", "\uE000", "\uF8FF", "\uF900", "中", "😀", "𝟘",
};

static size_t below(uint64_t *state, size_t limit) {
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (size_t)(*state >> 33) % limit;
}

static void check_copy(size_t choice, const uint8_t *text, size_t size) {
    uint8_t *exact = malloc(size ? size : 1);
    CHECK(exact);
    check_text(choice, memcpy(exact, text, size), size);
    free(exact);
}

static void seeded_texts(void) {
    static uint8_t text[1 << 16];
    uint64_t state = 1;
    for (size_t round = 0; round < 12000; round++) {
        const char *chosen[12];
        size_t kinds = 2 + below(&state, 11), size = 0;
        for (size_t i = 0; i < kinds; i++) chosen[i] = PIECES[below(&state, sizeof PIECES / sizeof *PIECES)];
        for (size_t pieces = below(&state, 100); pieces--;) {
            const char *piece = chosen[below(&state, kinds)];
            for (size_t times = below(&state, 30) ? 1 : below(&state, 70); times--; size += strlen(piece))
                memcpy(text + size, piece, strlen(piece));
        }
        if (size && !below(&state, 4)) text[below(&state, size)] = (uint8_t)below(&state, 256);
        check_copy(round, text, size);
    }
}

/* Each after a letter, so that one in the wrong class moves the end of a word. */
static void every_character_below_u10000(void) {
    static uint8_t text[4 << 16];
    size_t size = 0;
    for (uint32_t code = 0; code < 0x10000; code = code == 0xD7FF ? 0xE000 : code + 1) {
        text[size++] = 'a';
        if (code >= 0x800) text[size++] = (uint8_t)(0xE0 | code >> 12);
        if (code >= 0x80) text[size++] = (uint8_t)((code < 0x800 ? 0xC0 : 0x80) | (code >> 6 & 63));
        text[size++] = (uint8_t)(code < 0x80 ? code : 0x80 | (code & 63));
    }
    CHECK(eq_utf8_valid(EQ_SCALAR, text, size) == size);
    for (size_t rule = 0; rule < RULE_COUNT; rule++) check_copy(rule * (RULE_COUNT + 1), text, size);
}

static void every_pair_of_bytes(void) {
    for (unsigned pair = 0; pair < 0x10000; pair++) {
        uint8_t text[80] = {0}, *at = text + pair % 71;
        at[0] = (uint8_t)(pair >> 8);
        at[1] = (uint8_t)pair;
        at[2] = at[0] >= 0xE0 ? 0x80 : 0;
        at[3] = at[0] >= 0xF0 ? 0x80 : 0;
        size_t valid = eq_utf8_valid(EQ_SCALAR, text, sizeof text);
        for (int simd = 1; simd < EQ_SIMD_COUNT; simd++)
            CHECK(!eq_simd_supported((eq_simd)simd) || eq_utf8_valid((eq_simd)simd, text, sizeof text) == valid);
    }
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        int simd = 0;
        while (simd < EQ_SIMD_COUNT && strcmp(arguments[i], eq_simd_name((eq_simd)simd))) simd++;
        CHECK(eq_simd_supported((eq_simd)simd));
    }
    for (size_t rule = 0; rule < RULE_COUNT; rule++) CHECK(eq_split_rule_valid(&RULES[rule]));
    seeded_texts();
    every_character_below_u10000();
    every_pair_of_bytes();
    return 0;
}
