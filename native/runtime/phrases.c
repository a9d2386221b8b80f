#include "runtime/phrases.h"

#include <stdlib.h>

#include "runtime/model.h"

enum { LINK_BITS = 18, LINK_BYTES = 1 << (LINK_BITS - 3), IDS_THAT_PAY_FOR_LINKS = 8192, GONE = EQ_NO_ID };

static inline uint32_t link_of(uint32_t left, uint32_t right) {
    return (uint32_t)(eq_pair_hash(eq_pair_key(left, right)) >> (64 - LINK_BITS));
}

/* The ids, as they are before the later merges, with which a token begins and ends. */
typedef struct {
    uint32_t first, last;
    bool known;
} token_edges;

static token_edges edges_of(token_edges *tokens, uint32_t id) {
    if (!tokens[id].known) tokens[id] = (token_edges){id, id, true};
    return tokens[id];
}

/* Sets the bit of each pair of ids that a later merge can join. Returns false if a token's edges are ambiguous, because
 * it is made twice or is used before it is made. */
static bool note_links(const eq_model *model, uint64_t *keys, token_edges *tokens, uint8_t *links) {
    const eq_pairs *pairs = &model->pairs;
    for (const uint64_t *slot = pairs->slots; slot < pairs->slots + pairs->slot_count; slot++) {
        uint32_t rank = *slot & EQ_NO_RANK;
        if (rank != EQ_NO_RANK && rank >= model->seam_rank) keys[rank - model->seam_rank] = (*slot >> EQ_RANK_BITS) + 1;
    }
    for (size_t byte = 0; byte < 256; byte++)
        if (model->byte_ids[byte] != EQ_NO_ID) edges_of(tokens, model->byte_ids[byte]);
    if (model->extras.unknown != EQ_NO_ID) edges_of(tokens, model->extras.unknown);
    for (uint32_t rank = 0; rank < model->seam_rank; rank++) edges_of(tokens, pairs->made[rank]);
    for (uint32_t rank = model->seam_rank; rank < pairs->count; rank++) {
        uint64_t key = keys[rank - model->seam_rank];
        if (!key--) continue; /* a later merge of the same pair took its place */
        uint32_t left = (uint32_t)(key >> EQ_ID_BITS), right = key & EQ_MAX_TOKENS;
        if (left >= model->texts.count || right >= model->texts.count) return false;
        token_edges before = edges_of(tokens, left), after = edges_of(tokens, right);
        token_edges *made = tokens + pairs->made[rank];
        if (made->known && (made->first != before.first || made->last != after.last)) return false;
        *made = (token_edges){before.first, after.last, true};
        uint32_t link = link_of(before.last, after.first);
        links[link / 8] |= (uint8_t)(1 << link % 8);
    }
    return true;
}

/* If the links cannot be determined, all bits are set. That is slower, but still correct. */
static eq_status make_links(const eq_model *model, uint8_t **links, eq_error *error) {
    if (!(*links = calloc(LINK_BYTES, 1))) return eq_fail(error, EQ_NO_MEMORY, "no room for a table of phrases");
    bool by_rank = !model->pairs.ties && model->seam_rank < model->pairs.count;
    uint64_t *keys = by_rank ? calloc(model->pairs.count - model->seam_rank, sizeof *keys) : NULL;
    token_edges *tokens = calloc(model->texts.count, sizeof *tokens);
    if (!keys || !tokens || !note_links(model, keys, tokens, *links)) memset(*links, 0xFF, LINK_BYTES);
    free(keys);
    free(tokens);
    return EQ_OK;
}

typedef uint8_t sixteen __attribute__((vector_size(16)));

/* Bit i says that a seam lies after byte i. Reads 17 bytes. */
static inline uint16_t seams_after(const uint8_t *text) {
    const sixteen places = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    sixteen before, after;
    memcpy(&before, text, sizeof before);
    memcpy(&after, text + 1, sizeof after);
    sixteen bits = (sixteen)((before > ' ') & (after == ' ')) & places;
    uint64_t halves[2], ones = UINT64_MAX / 255;
    memcpy(halves, &bits, sizeof halves);
    return (uint16_t)(halves[0] * ones >> 56 | (halves[1] * ones >> 48 & 0xFF00));
}

/* Sets the bit of each word's last byte in `word_ends`, and that of each phrase's in both. They start as zeros. */
static void mark_ends(const eq_words *phrases, size_t size, uint8_t *word_ends, uint8_t *phrase_ends) {
    const uint8_t *text = phrases->text + phrases->start;
    size_t at = 0;
    for (; at + sizeof(sixteen) < size; at += sizeof(sixteen)) {
        uint16_t seams = seams_after(text + at);
        memcpy(word_ends + at / 8, &seams, sizeof seams);
    }
    for (; at + 1 < size; at++) word_ends[at / 8] |= (uint8_t)(eq_is_seam(text[at], text[at + 1]) << at % 8);
    for (size_t phrase = 0; phrase < phrases->count; phrase++) {
        at = phrases->ends[phrase] - phrases->start - 1;
        word_ends[at / 8] |= (uint8_t)(1 << at % 8);
        phrase_ends[at / 8] |= (uint8_t)(1 << at % 8);
    }
}

/* Lists the ends of the next words, from byte `*at`, which it moves on by a multiple of 64. Returns how many. */
static size_t list_words(const uint8_t *word_ends, size_t first, size_t size, size_t *at, size_t *ends) {
    size_t count = 0, from = *at;
    for (; from < size && count + 64 <= EQ_BATCH; from += 64) {
        uint64_t bits;
        memcpy(&bits, word_ends + from / 8, sizeof bits);
        while (bits) /* eight at a time, even if fewer are left, to avoid mispredicted branches */
            for (int step = 0; step < 8; step++, bits &= bits - 1) {
                ends[count] = first + from + 1 + (size_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
                count += bits != 0;
            }
    }
    *at = from;
    return count;
}

/* Writes the words' ids, and for each id whether it is in the same phrase as the next. */
static eq_status encode_words(eq_batch *batch, const eq_words *phrases, uint8_t *marks, size_t mark_bytes, bool *open,
                              uint32_t **end, eq_error *error) {
    size_t first = phrases->start, size = phrases->ends[phrases->count - 1] - first, ends[EQ_BATCH + 1];
    const uint8_t *phrase_ends = marks + mark_bytes;
    uint32_t counts[EQ_BATCH];
    mark_ends(phrases, size, memset(marks, 0, 2 * mark_bytes), marks + mark_bytes);
    eq_words words = *phrases;
    words.ends = ends;
    for (size_t at = 0; words.start < first + size; words.start = ends[words.count - 1]) {
        words.count = list_words(marks, first, size, &at, ends);
        const uint32_t *begun = *end;
        words.counts = counts;
        EQ_TRY(eq_batch_encode(batch, &words, end, error));
        memset(open, true, (size_t)(*end - begun));
        for (size_t word = 0; word < words.count; word++) {
            size_t last = ends[word] - first - 1;
            open += counts[word];
            open[-1] &= !(phrase_ends[last / 8] >> last % 8 & 1);
        }
    }
    return EQ_OK;
}

/* Lists each id that a later merge may join to the next, and returns how many there are. */
static size_t list_linked(const uint8_t *links, const uint32_t *ids, const bool *open, size_t count, size_t *linked) {
    size_t found = 0;
    for (size_t at = 0; at + 1 < count; at++) {
        uint32_t link = link_of(ids[at], ids[at + 1]);
        linked[found] = at;
        found += open[at] & (!links || links[link / 8] >> link % 8);
    }
    return found;
}

/* Merges each run of linked ids, and writes GONE over what it no longer needs. */
static eq_status merge_runs(eq_batch *batch, uint32_t *ids, const size_t *linked, size_t count, eq_error *error) {
    eq_sequence *runs = batch->sequences;
    uint32_t *run_ends[EQ_BATCH];
    for (size_t index = 0; index < count;) {
        size_t run_count = 0;
        for (size_t first = linked[index]; index < count && run_count < EQ_BATCH; index++) {
            size_t next = linked[index + 1], last = linked[index] + 1;
            runs[run_count] = (eq_sequence){ids + first, last + 1 - first};
            run_ends[run_count] = ids + last + 1;
            run_count += next != last;
            first = eq_select(next != last, next, first);
        }
        EQ_TRY(eq_apply_merges(&batch->model->pairs, EQ_NO_RANK, runs, run_count, error));
        for (size_t run = 0; run < run_count; run++)
            for (uint32_t *id = runs[run].ids + runs[run].count; id < run_ends[run]; id++) *id = GONE;
    }
    return EQ_OK;
}

eq_status eq_phrases_encode(eq_phrases *state, eq_batch *batch, const eq_words *phrases, uint32_t **end,
                            eq_error *error) {
    size_t size = phrases->ends[phrases->count - 1] - phrases->start, mark_bytes = (size / 64 + 1) * 8;
    EQ_TRY(eq_buffer_reserve(&state->scratch, (size + 1) * (sizeof(size_t) + 1) + 2 * mark_bytes, error));
    size_t *linked = (void *)state->scratch.data;
    uint8_t *marks = (uint8_t *)(linked + size + 1);
    bool *open = (bool *)(marks + 2 * mark_bytes) + 1;
    uint32_t *ids = *end;
    open[-1] = false; /* a word may have no ids */
    EQ_TRY(encode_words(batch, phrases, marks, mark_bytes, open, end, error));
    size_t count = (size_t)(*end - ids), kept = 0;
    if (!state->links && (state->ids += count) > IDS_THAT_PAY_FOR_LINKS)
        EQ_TRY(make_links(batch->model, &state->links, error));
    size_t link_count = list_linked(state->links, ids, open, count, linked);
    linked[link_count] = SIZE_MAX;
    EQ_TRY(merge_runs(batch, ids, linked, link_count, error));
    for (size_t at = 0; at < count; at++) kept += (ids[kept] = ids[at]) != GONE;
    *end = ids + kept;
    return EQ_OK;
}

void eq_phrases_free(eq_phrases *state) {
    free(state->links);
    eq_buffer_free(&state->scratch);
}
