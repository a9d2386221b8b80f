#include "runtime/word_rewriter.h"

#include <stdlib.h>

#include "text/unicode.h"

enum { LONG_S = 0x017F, MOST_GROWTH = 16 };

static bool is_letter(const eq_split_rule *rule, uint32_t code) {
    return code < EQ_CODE_POINTS && eq_class_under(rule, code) == EQ_LETTER;
}

static bool is_letters_outside_contractions(const eq_split_rule *rule, const uint8_t *text, size_t size) {
    for (size_t at = 0; at < size;) {
        eq_char next = eq_decode(text, size, at);
        if (next.code < 0x80 || next.code == LONG_S || !is_letter(rule, next.code)) return false;
        at += next.size;
    }
    return size > 0;
}

/* What the path to a node of the trie spells. */
typedef struct {
    uint32_t size, code, missing; /* in bytes; its last character, and how many bytes that still lacks */
} spelling;

static spelling spell_on(spelling before, uint8_t byte) {
    if (before.missing) return (spelling){before.size + 1, before.code << 6 | (byte & 63u), before.missing - 1};
    uint32_t missing = (uint32_t)(byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
    return (spelling){before.size + 1, missing ? byte & (63u >> missing) : byte, missing};
}

static size_t growth_of(const eq_model *model, spelling *nodes) {
    const eq_trie *sources = &model->forward.sources;
    const eq_pool *targets = &model->forward.targets;
    size_t growth = 1;
    for (uint32_t parent = 0; parent < sources->nodes; parent++) {
        for (uint32_t node = sources->rows[parent]; node < sources->rows[parent + 1]; node++) {
            spelling source = nodes[node] = spell_on(nodes[parent], sources->labels[node]);
            if (!source.missing && !is_letter(&model->rule, source.code)) return 0;
            if (sources->values[node] < 0) continue;
            const uint32_t *bounds = targets->offsets + sources->values[node];
            size_t size = bounds[1] - bounds[0];
            if (source.missing || !is_letters_outside_contractions(&model->rule, targets->bytes + bounds[0], size))
                return 0;
            if (size > growth * source.size) growth = (size + source.size - 1) / source.size;
        }
    }
    return growth <= MOST_GROWTH ? growth : 0;
}

size_t eq_word_growth(const eq_model *model) {
    if (!model->rewrites || model->matching != EQ_MATCH_MERGES) return 0;
    if (model->rule.family != EQ_SPLIT_OURS || model->rule.phrases) return 0;
    spelling *nodes = calloc(model->forward.sources.nodes, sizeof *nodes);
    size_t growth = nodes ? growth_of(model, nodes) : 0;
    free(nodes);
    return growth;
}

eq_status eq_rewrite_words(eq_word_rewriter *rewriter, const eq_replacements *table, size_t growth,
                           const uint8_t **words, eq_sequence *sequences, size_t count, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(&rewriter->bounds, 2 * (count + 1) * sizeof(int64_t), error));
    int64_t *before = (void *)rewriter->bounds.data, *after = before + count + 1;
    rewriter->gathered.size = rewriter->rewritten.size = 0;
    before[0] = 0;
    for (size_t word = 0; word < count; word++) {
        EQ_TRY(eq_buffer_append(&rewriter->gathered, words[word], sequences[word].count, error));
        before[word + 1] = (int64_t)rewriter->gathered.size;
    }
    const eq_strings gathered = {rewriter->gathered.data, before, count};
    if (count) EQ_TRY(eq_replacements_apply(table, NULL, &gathered, &rewriter->rewritten, after, NULL, error));
    for (size_t word = 0; word < count; word++) {
        size_t size = (size_t)(after[word + 1] - after[word]);
        if (!size || size > growth * sequences[word].count)
            return eq_fail(error, EQ_INVALID, "The rewriter's table is damaged.");
        words[word] = rewriter->rewritten.data + after[word];
        sequences[word].count = size;
    }
    return EQ_OK;
}

void eq_word_rewriter_free(eq_word_rewriter *rewriter) {
    eq_buffer_free(&rewriter->gathered);
    eq_buffer_free(&rewriter->bounds);
    eq_buffer_free(&rewriter->rewritten);
}
