#include "runtime/premerge.h"

#include <stdlib.h>

#include "runtime/pairs.h"

/* Later merges are seldom used, and seldom certain. */
enum { MERGES = 8192, SLOTS = 1 << EQ_PREMERGE_BITS, LONGEST = 6 };

static inline uint64_t padding(size_t size) { return UINT64_MAX << 8 * size; }

static inline size_t slot_of(uint64_t bytes) { return bytes * UINT64_C(0x9E3779B97F4A7C15) >> (64 - EQ_PREMERGE_BITS); }

typedef struct {
    uint64_t threats; /* the neighbouring bytes that could keep it from being made, if it is `certain` */
    uint64_t takers;  /* the neighbouring bytes with which an earlier merge could consume it */
    bool certain;
} token;

static void keep(eq_premerge *table, const eq_pool *texts, uint32_t id, uint64_t threats) {
    size_t size = texts->offsets[id + 1] - texts->offsets[id];
    const uint8_t *text = texts->bytes + texts->offsets[id];
    if (size < 2 || size > LONGEST || memchr(text, 0xFF, size)) return;
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
    size_t slot = slot_of(bytes |= padding(size));
    if (table->bytes[slot]) return;
    table->bytes[slot] = bytes;
    table->threats[slot] = threats;
    table->ids[slot] = id;
}

static void add_merge(eq_premerge *table, const eq_pool *texts, token *tokens, uint64_t pair, uint32_t id) {
    const uint64_t BEFORE = UINT32_MAX, AFTER = ~BEFORE;
    uint64_t left_id = pair >> EQ_ID_BITS, right_id = pair & EQ_MAX_TOKENS;
    if (left_id >= texts->count || right_id >= texts->count || !texts->offsets[left_id + 1]) return;
    token *left = tokens + left_id, *right = tokens + right_id, *made = tokens + id;
    uint64_t left_end = table->before[texts->bytes[texts->offsets[left_id + 1] - 1]];
    uint64_t right_start = table->after[texts->bytes[texts->offsets[right_id]]];
    left->takers |= right_start;
    right->takers |= left_end;
    bool apart = !(left->threats & right_start) && !(right->threats & left_end);
    if (!left->certain || !right->certain || !apart || made->certain || made->takers) return;
    made->certain = true;
    made->threats = ((left->threats | left->takers) & BEFORE) | ((right->threats | right->takers) & AFTER);
    keep(table, texts, id, made->threats);
}

static void fill(eq_premerge *table, const eq_model *model, uint32_t count, uint64_t *by_rank, token *tokens) {
    const eq_pairs *pairs = &model->pairs;
    memcpy(table->ids + SLOTS, model->byte_ids, 256 * sizeof *table->ids);
    for (size_t byte = 0; byte < 0xFF; byte++) {
        bool lacking = model->byte_ids[byte] == EQ_NO_ID; /* it is dropped, so any byte may take its place */
        table->before[byte] = lacking ? UINT32_MAX : UINT32_C(1) << (byte + 7 * (byte / 32)) % 32;
        table->after[byte] = table->before[byte] << 32;
        if (!lacking) tokens[model->byte_ids[byte]].certain = true;
    }
    memset(by_rank, 0xFF, count * sizeof *by_rank);
    for (size_t slot = 0; slot < pairs->slot_count; slot++) {
        uint32_t rank = pairs->slots[slot] & EQ_NO_RANK;
        by_rank[rank < count ? rank : count] = pairs->slots[slot] >> EQ_RANK_BITS;
    }
    for (uint32_t rank = 0; rank < count; rank++)
        add_merge(table, &model->texts, tokens, by_rank[rank], pairs->made[rank]);
}

eq_status eq_premerge_new(const eq_model *model, uint32_t limit, eq_premerge **table, eq_error *error) {
    uint32_t count = model->pairs.ties ? 0 : model->pairs.count;
    if (count > limit) count = limit;
    if (count > MERGES) count = MERGES;
    uint64_t *by_rank = malloc((count + 1) * sizeof *by_rank);
    token *tokens = calloc(model->texts.count + 1, sizeof *tokens);
    *table = by_rank && tokens ? calloc(1, sizeof **table) : NULL;
    if (*table) fill(*table, model, count, by_rank, tokens);
    free(by_rank);
    free(tokens);
    return *table ? EQ_OK : eq_fail(error, EQ_NO_MEMORY, "no room for an encoder");
}

/* Returns the token of `size` bytes at `at` if it is certain there, and otherwise `choice`. A choice packs an index
 * into `ids` above a size, so that one conditional move selects both. */
static inline size_t prefer(const eq_premerge *table, const uint8_t *at, size_t size, size_t choice) {
    uint64_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    size_t slot = slot_of(bytes |= padding(size)), other = slot * 8 + size;
    uint64_t beside = table->before[at[-1]] | table->after[at[size]];
    return eq_select((table->bytes[slot] ^ bytes) | (table->threats[slot] & beside), choice, other);
}

typedef struct {
    const uint8_t *at;
    eq_sequence *sequence;
} walk;

/* Where a word's next token starts is known only after a look-up, so the words advance in rotation, one token each. */
static inline void take_turns(const eq_premerge *table, walk *walks, const walk *end, size_t small, size_t middle,
                              size_t large) {
    for (size_t turn = 0; end > walks; turn++) {
        walk *kept = walks;
        for (const walk *next = walks; next < end; next++) {
            walk word = *next;
            size_t choice = prefer(table, word.at, small, (SLOTS + (size_t)*word.at) * 8 + 1);
            choice = prefer(table, word.at, large, prefer(table, word.at, middle, choice));
            word.sequence->ids[turn] = table->ids[choice / 8];
            word.sequence->count = turn + 1;
            word.at += choice % 8;
            *kept = word;
            kept += *word.at != 0xFF;
        }
        end = kept;
    }
}

/* Only three sizes of token are tried, chosen to suit the script: 3, 4 and 6 bytes if the word ends in a character of
 * three bytes, and otherwise 2, 3 and 4. */
void eq_premerge_words(const eq_premerge *table, const uint8_t *const *words, eq_sequence *sequences, size_t count) {
    enum { WALKS = 128 };
    for (size_t word = 0; word < count;) {
        walk narrow[WALKS], wide[WALKS], *narrow_end = narrow, *wide_end = wide;
        for (size_t end = count - word < WALKS ? count : word + WALKS; word < end; word++) {
            bool is_wide = (words[word] + sequences[word].count)[-3] >> 4 == 0xE;
            *narrow_end = *wide_end = (walk){words[word], sequences + word};
            narrow_end += !is_wide;
            wide_end += is_wide;
        }
        take_turns(table, narrow, narrow_end, 2, 3, 4);
        take_turns(table, wide, wide_end, 3, 4, LONGEST);
    }
}
