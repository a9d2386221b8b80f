/* Searches random texts with random vocabularies, and checks the sums against a plain search. Then does it on bytes
 * that are not UTF-8, for the sanitizers. */
#include <string.h>

#include "equitok/unigram.h"
#include "tests/check.h"

enum { MOST_TOKENS = 400, TOKEN_BYTES = 4 * EQ_UNIGRAM_MAX_CHARS + 1, TEXTS = 40, TEXT_CHARS = 1000 };

static const char *const LETTERS[] = {"a", "b", " ", "\xC3\xA9", "\xE8\xAA\x9E", "\xF0\x9F\x98\x80"};

typedef struct {
    uint8_t *data;
    int64_t offsets[MOST_TOKENS + 1];
    size_t count;
} list;

static uint64_t state = 1;

static uint32_t below(uint32_t limit) { return (uint32_t)((state = state * 6364136223846793005u + 1) >> 33) % limit; }

/* The data has no spare byte, so that reading past it is caught. */
static void add(list *to, const char *text, size_t size) {
    size_t end = (size_t)to->offsets[to->count];
    CHECK((to->data = realloc(to->data, end + size ? end + size : 1)));
    memcpy(to->data + end, text, size);
    to->offsets[++to->count] = (int64_t)(end + size);
}

static eq_strings strings(const list *of) { return (eq_strings){of->data, of->offsets, of->count}; }

static void spell(char *text, uint32_t chars, uint32_t alphabet) {
    for (*text = 0; chars--; text += strlen(text)) strcpy(text, LETTERS[below(alphabet)]);
}

static int by_bytes(const void *a, const void *b) { return strcmp(a, b); }

static list random_tokens(uint32_t alphabet) {
    static char spelled[MOST_TOKENS][TOKEN_BYTES];
    list tokens = {0};
    size_t count = below(MOST_TOKENS);
    for (size_t i = 0; i < count; i++) spell(spelled[i], 1 + below(below(4) ? 5 : EQ_UNIGRAM_MAX_CHARS), alphabet);
    qsort(spelled, count, TOKEN_BYTES, by_bytes);
    for (size_t i = 0; i < count; i++)
        if (!i || strcmp(spelled[i - 1], spelled[i])) add(&tokens, spelled[i], strlen(spelled[i]));
    return tokens;
}

static int64_t fewest_tokens(const list *tokens, const uint8_t *text, size_t size) {
    static int64_t fewest[4 * TEXT_CHARS + 1];
    for (size_t end = 1; end <= size; end++) {
        fewest[end] = fewest[end - 1] + 1;
        for (size_t i = 0; i < tokens->count; i++) {
            size_t length = (size_t)(tokens->offsets[i + 1] - tokens->offsets[i]);
            if (length <= end && fewest[end - length] + 1 < fewest[end] &&
                !memcmp(text + end - length, tokens->data + tokens->offsets[i], length))
                fewest[end] = fewest[end - length] + 1;
        }
    }
    return fewest[size];
}

/* Returns the number of tokens in the texts. */
static int64_t search(const eq_unigram *vocabulary, size_t token_count, const eq_strings *texts) {
    static int64_t weights[MOST_TOKENS];
    eq_unigram_usage *usage = calloc(token_count + 1, sizeof *usage);
    eq_unigram_agreement *agreement = calloc(token_count + 1, sizeof *agreement);
    uint8_t ties[MOST_TOKENS], *boundaries = malloc((size_t)texts->offsets[texts->count] + 1);
    CHECK(usage && agreement && boundaries && texts->count <= MOST_TOKENS);
    for (size_t i = 0; i < MOST_TOKENS; i++) weights[i] = 1, ties[i] = (uint8_t)below(256);
    for (int64_t at = 0; at < texts->offsets[texts->count]; at++) boundaries[at] = !below(3);

    eq_buffer bytes = {0}, ends = {0}, counts = {0};
    eq_unigram_candidates candidates = {&bytes, &ends, &counts};
    eq_unigram_overlap overlap = {0};
    int64_t tokens = 0;
    CHECK(eq_unigram_count(vocabulary, texts, weights, usage, &tokens, &candidates, NULL) == EQ_OK);
    CHECK(eq_unigram_align(vocabulary, ties, texts, weights, boundaries, agreement, &overlap, &candidates, NULL) == EQ_OK);
    CHECK(ends.size == counts.size && overlap.shared <= overlap.cuts && overlap.shared <= overlap.boundaries);
    for (size_t i = 0; i < token_count; i++) CHECK(usage[i].loss >= 0 && (usage[i].uses || !usage[i].loss));
    eq_buffer_free(&bytes);
    eq_buffer_free(&ends);
    eq_buffer_free(&counts);
    free(usage);
    free(agreement);
    free(boundaries);
    return tokens;
}

static void check_valid_text(const eq_unigram *vocabulary, const list *tokens, uint32_t alphabet) {
    static char text[4 * TEXT_CHARS + 1];
    list texts = {0};
    int64_t expected = 0;
    for (int i = 0; i < TEXTS; i++) {
        spell(text, below(i % 4 ? EQ_UNIGRAM_WORD_CHARS + 3 : TEXT_CHARS), alphabet);
        add(&texts, text, strlen(text));
        expected += fewest_tokens(tokens, (const uint8_t *)text, strlen(text));
    }
    eq_strings all = strings(&texts);
    CHECK(search(vocabulary, tokens->count, &all) == expected);
    free(texts.data);
}

static void check_random_bytes(const eq_unigram *vocabulary, size_t token_count) {
    static char text[3 * EQ_UNIGRAM_WINDOW_BYTES];
    list texts = {0};
    for (int i = 0; i < TEXTS; i++) {
        size_t size = i ? below(i % 4 ? 70 : sizeof text) : sizeof text;
        for (size_t at = 0; at < size; at++) text[at] = (char)(i && below(2) ? below(256) : 'a');
        add(&texts, text, size);
    }
    eq_strings all = strings(&texts);
    eq_buffer offsets = {0}, rows = {0};
    int64_t tokens = 0;
    CHECK(eq_unigram_count(vocabulary, &all, NULL, NULL, &tokens, NULL, NULL) == EQ_INVALID);
    CHECK(eq_unigram_windows(&all, &offsets, &rows, NULL) == EQ_OK);
    eq_strings windows = {all.data, (const int64_t *)(void *)offsets.data, rows.size / sizeof(int64_t)};
    CHECK(windows.offsets[windows.count] == all.offsets[all.count]);
    CHECK(search(vocabulary, token_count, &windows) <= all.offsets[all.count]);
    eq_buffer_free(&offsets);
    eq_buffer_free(&rows);
    free(texts.data);
}

int main(void) {
    for (uint32_t round = 0; round < 36; round++) {
        uint32_t alphabet = 1 + round % 6;
        list tokens = random_tokens(alphabet);
        eq_strings all = strings(&tokens);
        eq_unigram *vocabulary;
        CHECK(eq_unigram_new(&all, &vocabulary, NULL) == EQ_OK);
        check_valid_text(vocabulary, &tokens, alphabet);
        check_random_bytes(vocabulary, tokens.count);
        eq_unigram_free(vocabulary);

        add(&tokens, "\xC3", 1);
        all = strings(&tokens);
        CHECK(eq_unigram_new(&all, &vocabulary, NULL) == EQ_INVALID && !vocabulary);
        free(tokens.data);
    }
    return 0;
}
