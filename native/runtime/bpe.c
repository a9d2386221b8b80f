#include "runtime/bpe.h"

#include <stdlib.h>

#include "runtime/trie.h"
#include "text/unicode.h"

static inline size_t append_unknown(const eq_model *model, uint32_t *ids, size_t count) {
    uint32_t unknown = model->extras.unknown;
    if (unknown != EQ_NO_ID && !(model->extras.fuses && count && ids[count - 1] == unknown)) ids[count++] = unknown;
    return count;
}

static inline size_t append_bytes(const eq_model *model, const uint8_t *bytes, size_t size, uint32_t *ids,
                                  size_t count) {
    for (size_t at = 0; at < size; at++) {
        uint32_t id = model->byte_ids[bytes[at]];
        if (id == EQ_NO_ID) count = append_unknown(model, ids, count);
        else ids[count++] = id;
    }
    return count;
}

static size_t write_characters(const eq_model *model, const uint8_t *word, size_t size, uint32_t *ids) {
    const eq_trie *trie = &model->vocabulary;
    size_t count = 0;
    for (size_t at = 0, end; at < size; at = end) {
        uint32_t node = trie->first[word[at]];
        for (end = at + 1; end < size && eq_continues(word[end]); end++)
            node = node ? eq_trie_child(trie, node, word[end]) : 0;
        if (node && trie->values[node] >= 0) ids[count++] = (uint32_t)trie->values[node];
        else if (model->extras.falls_back) count = append_bytes(model, word + at, end - at, ids, count);
        else count = append_unknown(model, ids, count);
    }
    return count;
}

/* Points `words` at copies with the padding that eq_premerge_words needs. */
static eq_status pad_words(eq_buffer *padded, const uint8_t **words, const uint8_t *readable,
                           const eq_sequence *sequences, size_t count, eq_error *error) {
    enum { USUAL = 32 };
    size_t total = USUAL + EQ_PREMERGE_PADDING;
    for (size_t word = 0; word < count; word++) total += sequences[word].count + EQ_PREMERGE_PADDING;
    EQ_TRY(eq_buffer_reserve(padded, total, error));
    uint8_t *end = padded->data;
    for (size_t word = 0; word < count; word++) {
        size_t size = sequences[word].count;
        end = (uint8_t *)memset(end, 0xFF, EQ_PREMERGE_PADDING) + EQ_PREMERGE_PADDING;
        if (size <= USUAL && readable - words[word] >= USUAL) words[word] = memcpy(end, words[word], USUAL);
        else words[word] = memcpy(end, words[word], size);
        end += size;
    }
    memset(end, 0xFF, EQ_PREMERGE_PADDING);
    return EQ_OK;
}

/* Replaces each byte that has no id with the unknown id, or drops it, as append_bytes does. */
static void replace_lacking(const eq_model *model, eq_sequence *sequence) {
    size_t count = 0;
    for (size_t at = 0; at < sequence->count; at++) {
        if (sequence->ids[at] == EQ_NO_ID) count = append_unknown(model, sequence->ids, count);
        else sequence->ids[count++] = sequence->ids[at];
    }
    sequence->count = count;
}

eq_status eq_bpe_words(eq_bpe *bpe, const uint8_t **words, const uint8_t *readable, eq_sequence *sequences,
                       size_t count, eq_error *error) {
    enum { WORDS_THAT_PAY_FOR_PREMERGING = 1000 };
    const eq_model *model = bpe->model;
    bool characters = model->matching == EQ_MATCH_CHARACTERS;
    if (!bpe->premerge && !characters && (bpe->words += count) > WORDS_THAT_PAY_FOR_PREMERGING)
        EQ_TRY(eq_premerge_new(model, bpe->limit, &bpe->premerge, error));
    if (bpe->premerge && readable) {
        EQ_TRY(pad_words(&bpe->padded, words, readable, sequences, count, error));
        eq_premerge_words(bpe->premerge, words, sequences, count);
        for (size_t word = 0; model->lacks_bytes && word < count; word++) replace_lacking(model, sequences + word);
    } else {
        for (size_t word = 0; word < count; word++) {
            eq_sequence *sequence = sequences + word;
            sequence->count = characters ? write_characters(model, words[word], sequence->count, sequence->ids)
                                         : append_bytes(model, words[word], sequence->count, sequence->ids, 0);
        }
    }
    return eq_apply_merges(&model->pairs, bpe->limit, sequences, count, error);
}

void eq_bpe_free(eq_bpe *bpe) {
    free(bpe->premerge);
    eq_buffer_free(&bpe->padded);
}
