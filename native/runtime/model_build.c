/* Writing a trie file. */
#include <stdlib.h>

#include "runtime/model.h"
#include "runtime/viterbi.h"

/* The id of the token that `left` and `right` spell together, or -1. */
static int32_t joined(const eq_trie *vocabulary, const eq_strings *tokens, uint32_t left, uint32_t right) {
    if (left >= tokens->count || right >= tokens->count) return -1;
    uint32_t node = 0;
    for (int side = 0; side < 2; side++) {
        uint32_t id = side ? right : left;
        if (!eq_string_size(tokens, id)) return -1;
        for (size_t at = 0; at < eq_string_size(tokens, id); at++)
            if (!(node = eq_trie_child(vocabulary, node, eq_string_data(tokens, id)[at]))) return -1;
    }
    return vocabulary->values[node];
}

/* Fills in what follows from the vocabulary: the bytes' ids, each merge's result, and the first merge over a seam. */
static eq_status resolve(const eq_model_parts *parts, const eq_trie *vocabulary, eq_model_header *header,
                         uint32_t *made, eq_error *error) {
    for (unsigned value = 0; value < 256; value++) {
        uint8_t byte = (uint8_t)value;
        int32_t id = eq_trie_get(vocabulary, &byte, 1);
        header->byte_ids[value] = id < 0 ? EQ_NO_ID : (uint32_t)id;
        if (parts->matching >= EQ_MATCH_CHARACTERS)
            header->byte_ids[value] = parts->extras && parts->extras->falls_back ? parts->fallback[value] : EQ_NO_ID;
    }
    header->seam_rank = EQ_NO_RANK;
    for (size_t rank = parts->merge_count; rank--;) {
        uint32_t left = parts->merges[2 * rank], right = parts->merges[2 * rank + 1];
        int32_t id = joined(vocabulary, parts->tokens, left, right);
        if (id < 0) return eq_fail(error, EQ_INVALID, "Merge %zu makes a token that is not in the vocabulary.", rank);
        made[rank] = (uint32_t)id;
        if (eq_is_seam(eq_string_data(parts->tokens, left + 1)[-1], eq_string_data(parts->tokens, right)[0]))
            header->seam_rank = parts->ranks ? parts->ranks[rank] : (uint32_t)rank;
    }
    return EQ_OK;
}

/* With no split rule, text is cut before a space only where that cannot change its ids. */
static void find_space_joins(const eq_model_parts *parts, const eq_trie *vocabulary, const eq_model_header *header,
                             eq_extras *extras) {
    bool drops = parts->matching >= EQ_MATCH_CHARACTERS && !extras->falls_back && extras->unknown == EQ_NO_ID;
    for (size_t byte = 0; byte < 256 && parts->matching < EQ_MATCH_CHARACTERS; byte++)
        drops |= header->byte_ids[byte] == EQ_NO_ID;
    bool always = drops || parts->matching == EQ_MATCH_WORD_FIRST ||
                  eq_trie_get(vocabulary, (const uint8_t *)" ", 1) < 0;
    memset(extras->joins_space, always, sizeof extras->joins_space);
    for (size_t id = 0; id < parts->tokens->count; id++) {
        const uint8_t *token = eq_string_data(parts->tokens, id);
        for (size_t at = 1; at < eq_string_size(parts->tokens, id); at++)
            extras->joins_space[token[at - 1]] |= token[at] == ' ';
    }
}

static eq_status append_version_2(const eq_model_parts *parts, const eq_trie *vocabulary, const eq_model_header *header,
                                  eq_buffer *image, eq_error *error) {
    eq_extras extras = parts->extras ? *parts->extras : (eq_extras){.unknown = EQ_NO_ID};
    extras.scored = parts->scores != NULL;
    find_space_joins(parts, vocabulary, header, &extras);
    EQ_TRY(eq_image_align(image, 8, error));
    EQ_TRY(eq_buffer_append(image, &extras, sizeof extras, error));
    if (parts->scores) EQ_TRY(eq_buffer_append(image, parts->scores, parts->tokens->count * sizeof(double), error));
    if (parts->matching != EQ_MATCH_UNIGRAM) return EQ_OK;
    if (!parts->scores) return eq_fail(error, EQ_INVALID, "A Unigram model needs a score for each token.");
    return eq_token_finder_build(vocabulary, parts->scores, parts->unknown_score, image, error);
}

static eq_status build_image(const eq_model_parts *parts, uint32_t *made, eq_buffer *trie, eq_buffer *image,
                             eq_error *error) {
    eq_model_header header = {
        .version = EQ_MODEL_VERSION,
        .rule = *parts->rule,
        .matching = parts->matching,
        .rewrites = parts->tables->count != 0,
    };
    memcpy(header.magic, EQ_MODEL_MAGIC, sizeof header.magic);
    EQ_TRY(eq_buffer_append(image, &header, sizeof header, error));
    EQ_TRY(eq_pool_build(parts->notes, image, error));
    EQ_TRY(eq_pool_build(parts->texts, image, error));

    eq_trie vocabulary;
    EQ_TRY(eq_trie_build(parts->tokens, trie, error));
    EQ_TRY(eq_trie_open(&vocabulary, trie->data, trie->size, error));
    EQ_TRY(eq_buffer_append(image, trie->data, trie->size, error));
    EQ_TRY(resolve(parts, &vocabulary, &header, made, error));

    EQ_TRY(eq_image_align(image, 8, error));
    EQ_TRY(eq_pairs_build_ranked(parts->merges, made, parts->ranks, parts->merge_count, image, error));
    const eq_strings *tables = parts->tables;
    for (size_t table = 0; table < tables->count; table++)
        EQ_TRY(eq_buffer_append(image, eq_string_data(tables, table), eq_string_size(tables, table), error));
    EQ_TRY(append_version_2(parts, &vocabulary, &header, image, error));

    header.size = image->size;
    memcpy(image->data, &header, sizeof header);
    header.checksum = eq_checksum(image->data + EQ_CHECKED_FROM, image->size - EQ_CHECKED_FROM);
    memcpy(image->data, &header, sizeof header);
    return EQ_OK;
}

eq_status eq_model_build(const eq_model_parts *parts, eq_buffer *image, eq_error *error) {
    if (parts->tokens->count > EQ_MAX_TOKENS || parts->merge_count > EQ_NO_RANK)
        return eq_fail(error, EQ_INVALID, "A tokenizer has at most %d tokens and %d merges.", EQ_MAX_TOKENS,
                       EQ_NO_RANK);
    uint32_t *made = malloc((parts->merge_count + 1) * sizeof *made);
    if (!made) return eq_fail(error, EQ_NO_MEMORY, "no room for %zu merges", parts->merge_count);
    eq_buffer trie = {0};
    eq_status status = build_image(parts, made, &trie, image, error);
    eq_buffer_free(&trie);
    free(made);
    return status;
}

eq_status eq_all_merges(const eq_trie *trie, const eq_strings *tokens, eq_buffer *merges, eq_error *error) {
    for (uint32_t id = 0; id < tokens->count; id++) {
        const uint8_t *token = eq_string_data(tokens, id);
        uint32_t node = 0;
        for (size_t at = 1, size = eq_string_size(tokens, id); at < size; at++) {
            int32_t left = trie->values[node = eq_trie_child(trie, node, token[at - 1])];
            int32_t right = left < 0 ? -1 : eq_trie_get(trie, token + at, size - at);
            uint32_t merge[3] = {(uint32_t)left, (uint32_t)right, id};
            if (right >= 0) EQ_TRY(eq_buffer_append(merges, merge, sizeof merge, error));
        }
    }
    return EQ_OK;
}
