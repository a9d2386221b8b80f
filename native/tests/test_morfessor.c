/* Trains on made-up words and on random bytes, and checks that the trees, the counts and the model agree. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "equitok/morfessor.h"

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

enum { MOST_WORDS = 20000, MOST_BYTES = 1 << 20 };

typedef struct {
    uint8_t data[MOST_BYTES];
    int64_t offsets[MOST_WORDS + 1], counts[MOST_WORDS];
    size_t count;
} list;

static list *new_list(void) {
    list *made = calloc(1, sizeof *made);
    CHECK(made);
    return made;
}

static void add(list *to, const void *text, size_t size, int64_t count) {
    CHECK(to->count < MOST_WORDS && to->offsets[to->count] + (int64_t)size <= MOST_BYTES);
    memcpy(to->data + to->offsets[to->count], text, size);
    to->offsets[to->count + 1] = to->offsets[to->count] + (int64_t)size;
    to->counts[to->count++] = count;
}

static eq_strings strings(const list *of) { return (eq_strings){of->data, of->offsets, of->count}; }

static uint32_t next(uint64_t *state) { return (uint32_t)((*state = *state * 6364136223846793005u + 1) >> 33); }

/* Every byte of every word is in just one morph, and the model costs what the trainer says. */
static eq_viterbi *train(const list *words) {
    eq_strings input = strings(words);
    eq_morfessor *trainer;
    CHECK(eq_morfessor_new(&input, words->counts, 1, &trainer, NULL) == EQ_OK);
    double start = eq_morfessor_cost(trainer, 1);
    for (int epoch = 0; epoch < 4; epoch++) CHECK(eq_morfessor_epoch(trainer, 1, epoch % 2, NULL) == EQ_OK);
    CHECK(eq_morfessor_cost(trainer, 1) < start);

    eq_buffer text = {0}, rows = {0};
    CHECK(eq_morfessor_export(trainer, &text, &rows, NULL) == EQ_OK);
    list *morphs = new_list();
    int64_t begin = 0, word_tokens = 0, bytes = 0, row[4];
    for (size_t at = 0; at < rows.size; at += sizeof row, begin = row[0]) {
        memcpy(row, rows.data + at, sizeof row);
        word_tokens += row[2];
        if (row[3]) continue;
        add(morphs, text.data + begin, (size_t)(row[0] - begin), row[1]);
        bytes += row[1] * (row[0] - begin);
    }
    for (size_t i = 0; i < words->count; i++) bytes -= words->counts[i] * (words->offsets[i + 1] - words->offsets[i]);
    CHECK(bytes == 0 && (int64_t)morphs->count == eq_morfessor_morph_types(trainer));

    eq_strings found = strings(morphs);
    eq_viterbi *model;
    CHECK(eq_viterbi_new(&found, morphs->counts, word_tokens, 1, &model, NULL) == EQ_OK);
    double ratio = eq_viterbi_model_cost(model) / eq_morfessor_cost(trainer, 1);
    CHECK(ratio > 1 - 1e-9 && ratio < 1 + 1e-9);
    free(morphs);
    eq_buffer_free(&text);
    eq_buffer_free(&rows);
    eq_morfessor_free(trainer);
    return model;
}

static void finds_stems_and_endings(void) {
    const char *stems[] = {"walk", "jump", "climb", "shout", "paint", "\u0643\u062a\u0628"};
    const char *endings[] = {"", "ing", "ed", "er", "\u0647\u0627"};
    list *words = new_list(), *text = new_list();
    for (size_t i = 0; i < 30; i++) {
        char word[32];
        snprintf(word, sizeof word, "%s%s", stems[i / 5], endings[i % 5]);
        add(words, word, strlen(word), 1);
    }
    eq_viterbi *model = train(words);
    add(text, " walking, jumped", 16, 1);
    eq_strings input = strings(text);
    uint8_t cuts[16] = {0};
    const uint8_t expected[16] = {[5] = 1, [14] = 1};
    CHECK(eq_viterbi_cut_text(model, &input, cuts, NULL) == EQ_OK && !memcmp(cuts, expected, sizeof cuts));
    eq_viterbi_free(model);
    free(words);
    free(text);
}

static void survives_any_bytes_at_the_longest_length(void) {
    const uint8_t alphabet[] = {0, 'a', 'b', 0x80, 0xbf, 0xc3, 0xe1, 0xf0, 0xff};
    list *words = new_list();
    uint64_t state = 5;
    for (int i = 0; i < 3000; i++) {
        uint8_t word[EQ_MORFESSOR_MAX_WORD];
        size_t size = i % 100 ? 1 + next(&state) % 12 : sizeof word;
        for (size_t j = 0; j < size; j++) word[j] = alphabet[next(&state) % (i % 3 ? sizeof alphabet : 2)];
        add(words, word, size, 1 + next(&state) % 3);
    }
    eq_viterbi *model = train(words);
    eq_strings input = strings(words);
    uint8_t *cuts = calloc((size_t)words->offsets[words->count], 1);
    CHECK(cuts && eq_viterbi_cut_words(model, &input, cuts, NULL) == EQ_OK);
    CHECK(eq_viterbi_cut_text(model, &input, cuts, NULL) == EQ_OK);
    for (size_t i = 0; i < words->count; i++) CHECK(!cuts[words->offsets[i]]);
    free(cuts);
    eq_viterbi_free(model);
    free(words);
}

static void refuses_bad_input(void) {
    list *words = new_list();
    add(words, "ab", 2, 1);
    add(words, "ab", 2, 1);
    eq_strings input = strings(words);
    eq_viterbi *model;
    CHECK(eq_viterbi_new(&input, words->counts, 2, 1, &model, NULL) == EQ_INVALID && !model);
    add(words, "", 0, 1);
    input = strings(words);
    eq_morfessor *trainer;
    CHECK(eq_morfessor_new(&input, words->counts, 0, &trainer, NULL) == EQ_INVALID && !trainer);
    free(words);
}

int main(void) {
    finds_stems_and_endings();
    survives_any_bytes_at_the_longest_length();
    refuses_bad_input();
    return 0;
}
