/* Batch training: loads the words, runs epochs over them, and hands the trees back. */
#include <stdlib.h>

#include "morfessor/resplit.h"

typedef struct {
    int64_t count;
    uint32_t node, length;
} word;

struct eq_morfessor {
    eq_forest forest;
    eq_numbering alphabet;
    word *words;
    size_t word_count;
    uint64_t random;
    eq_logs logs;
};

static eq_status no_memory(eq_error *error) { return eq_fail(error, EQ_NO_MEMORY, "no room for Morfessor's words"); }

/* Spells the words in letter numbers, and gives each a node with no count yet. */
static eq_status spell(eq_morfessor *trainer, const eq_strings *words, const int64_t *counts, eq_error *error) {
    eq_forest *forest = &trainer->forest;
    uint32_t end = 0;
    for (size_t i = 0; i < words->count; i++) {
        uint32_t start = end;
        for (int64_t at = words->offsets[i]; at < words->offsets[i + 1];) {
            uint32_t letter = eq_next_letter(words->data, &at, words->offsets[i + 1]);
            EQ_TRY(eq_numbering_add(&trainer->alphabet, letter, &forest->text[end++], error));
        }
        if (end == start || end - start > EQ_MORFESSOR_MAX_WORD)
            return eq_fail(error, EQ_INVALID, "Morfessor takes words of 1 to %d characters; word %zu has %u.",
                           EQ_MORFESSOR_MAX_WORD, i + 1, end - start);
        if (counts[i] < 1 || counts[i] > EQ_MAX_WORD_TOKENS - forest->totals.word_tokens)
            return eq_fail(error, EQ_INVALID, "Morfessor takes positive counts that add up to at most 2^55.");
        forest->totals.word_tokens += trainer->words[i].count = counts[i];
        trainer->words[i].length = end - start;
    }
    eq_forest_choose_base(forest, trainer->alphabet.count);
    for (size_t i = 0, start = 0; i < words->count; start += trainer->words[i++].length)
        EQ_TRY(eq_forest_intern(forest, (uint32_t)start, trainer->words[i].length, &trainer->words[i].node, error));
    return EQ_OK;
}

static eq_status load(eq_morfessor *trainer, const eq_strings *words, const int64_t *counts, eq_error *error) {
    eq_forest *forest = &trainer->forest;
    int64_t bytes = words->offsets[words->count] - words->offsets[0];
    if (bytes > INT32_MAX) return eq_fail(error, EQ_INVALID, "Morfessor takes 2 GB of words. Lower morfessor_words.");
    forest->text = malloc(((size_t)bytes + 1) * sizeof *forest->text);
    trainer->words = calloc(words->count + 1, sizeof *trainer->words);
    if (!forest->text || !trainer->words) return no_memory(error);
    EQ_TRY(spell(trainer, words, counts, error));

    trainer->word_count = words->count;
    forest->totals.letter_types = trainer->alphabet.count;
    forest->letter_counts = calloc((size_t)trainer->alphabet.count + 1, sizeof *forest->letter_counts);
    if (!forest->letter_counts) return no_memory(error);
    for (size_t i = 0; i < words->count; i++) eq_forest_add(forest, trainer->words[i].node, counts[i]);
    return EQ_OK;
}

eq_status eq_morfessor_new(const eq_strings *words, const int64_t *counts, uint64_t seed, eq_morfessor **trainer,
                           eq_error *error) {
    if (!(*trainer = calloc(1, sizeof **trainer))) return no_memory(error);
    (*trainer)->random = seed;
    eq_logs_start(&(*trainer)->logs);
    eq_status status = load(*trainer, words, counts, error);
    if (status != EQ_OK) {
        eq_morfessor_free(*trainer);
        *trainer = NULL;
    }
    return status;
}

void eq_morfessor_free(eq_morfessor *trainer) {
    if (!trainer) return;
    eq_forest_free(&trainer->forest);
    eq_numbering_free(&trainer->alphabet);
    free(trainer->words);
    free(trainer);
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

eq_status eq_morfessor_epoch(eq_morfessor *trainer, double corpus_weight, bool skips, eq_error *error) {
    eq_forest *forest = &trainer->forest;
    forest->epoch++;
    forest->skips = skips;
    word *words = trainer->words;
    for (size_t left = trainer->word_count; left > 1; left--) {
        size_t pick = (size_t)(next_random(&trainer->random) % left);
        word picked = words[pick];
        words[pick] = words[left - 1];
        words[left - 1] = picked;
    }
    for (size_t i = 0; i < trainer->word_count; i++) {
        if (i + 4 < trainer->word_count) {
            __builtin_prefetch(&forest->nodes[words[i + 4].node]);
            __builtin_prefetch(forest->text + forest->nodes[words[i + 3].node].start);
            eq_forest_prefetch(forest, words[i + 2].node, false);
            eq_forest_prefetch(forest, words[i + 1].node, true);
        }
        EQ_TRY(eq_forest_resplit(forest, &trainer->logs, corpus_weight, words[i].node, error));
    }
    return EQ_OK;
}

double eq_morfessor_cost(const eq_morfessor *trainer, double corpus_weight) {
    const eq_forest *forest = &trainer->forest;
    double morph_sum = 0, letter_sum = 0;
    for (uint32_t i = 1; i < forest->node_count; i++)
        if (!forest->nodes[i].left) morph_sum += eq_n_log_n(NULL, forest->nodes[i].count);
    for (uint32_t i = 1; i <= trainer->alphabet.count; i++) letter_sum += eq_n_log_n(NULL, forest->letter_counts[i]);
    return eq_morph_cost(NULL, &forest->totals, corpus_weight, morph_sum, letter_sum);
}

int64_t eq_morfessor_morph_types(const eq_morfessor *trainer) { return trainer->forest.totals.morph_types; }

static eq_status export_nodes(const eq_forest *forest, const uint32_t *letters, const int64_t *word_counts,
                              eq_buffer *text, eq_buffer *rows, eq_error *error) {
    for (uint32_t i = 1; i < forest->node_count; i++) {
        const eq_split_node *node = &forest->nodes[i];
        if (!node->count) continue;
        EQ_TRY(eq_buffer_reserve(text, 4 * (size_t)node->length, error));
        for (uint32_t j = 0; j < node->length; j++) {
            uint32_t letter = letters[forest->text[node->start + j]];
            for (int shift = 24; shift >= 0; shift -= 8)
                if (letter >> shift || !shift) text->data[text->size++] = (uint8_t)(letter >> shift);
        }
        const int64_t row[] = {(int64_t)text->size, node->count, word_counts[i], forest->nodes[node->left].length};
        EQ_TRY(eq_buffer_append(rows, row, sizeof row, error));
    }
    return EQ_OK;
}

eq_status eq_morfessor_export(const eq_morfessor *trainer, eq_buffer *text, eq_buffer *rows, eq_error *error) {
    const eq_numbering *alphabet = &trainer->alphabet;
    uint32_t *letters = calloc((size_t)alphabet->count + 1, sizeof *letters);
    int64_t *word_counts = calloc((size_t)trainer->forest.node_count + 1, sizeof *word_counts);
    eq_status status;
    if (letters && word_counts) {
        for (size_t i = 0; i < alphabet->capacity; i++)
            letters[alphabet->slots[i].number] = (uint32_t)alphabet->slots[i].key;
        for (size_t i = 0; i < trainer->word_count; i++) word_counts[trainer->words[i].node] += trainer->words[i].count;
        status = export_nodes(&trainer->forest, letters, word_counts, text, rows, error);
    } else {
        status = no_memory(error);
    }
    free(letters);
    free(word_counts);
    return status;
}
