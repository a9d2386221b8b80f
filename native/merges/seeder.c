#include "merges/seeder.h"

#include "merges/heap.h"
#include "merges/wire.h"

enum { MEMO_BYTES = 30, MEMO_SYMBOLS = 8, MEMO_SLOTS_PER_MERGE = 8, MAX_MEMO_SLOTS = 1 << 19 };

struct eq_remembered {
    uint8_t size, count, text[MEMO_BYTES];
    uint32_t symbols[MEMO_SYMBOLS];
};

typedef struct {
    uint32_t symbol, previous, next;
} link;

#define GONE UINT32_MAX

static eq_status learn_merge(eq_seeder *seeder, const eq_strings *tokens, eq_merge merge, size_t rank,
                             eq_error *error) {
    const uint32_t *lengths = seeder->lengths;
    if (merge.left >= tokens->count || merge.right >= tokens->count || merge.result >= tokens->count ||
        !lengths[merge.left] || !lengths[merge.right] ||
        lengths[merge.result] != (size_t)lengths[merge.left] + lengths[merge.right])
        return eq_fail(error, EQ_INVALID, "Merge %zu does not join two tokens of the vocabulary into a third.", rank);
    seeder->joined[tokens->data[tokens->offsets[merge.left + 1] - 1]][tokens->data[tokens->offsets[merge.right]]] = 1;
    eq_entry *entry;
    EQ_TRY(eq_table_enter(&seeder->ranks, eq_key(0, merge.left, merge.right), &entry, error));
    entry->value[0] = rank;
    entry->value[1] = merge.result;
    return EQ_OK;
}

eq_status eq_seeder_start(eq_seeder *seeder, const eq_strings *tokens, const eq_merge *merges, size_t count,
                          eq_error *error) {
    seeder->lengths = calloc(tokens->count + 1, sizeof *seeder->lengths);
    if (!seeder->lengths) return eq_no_room(error, "the vocabulary");
    memset(seeder->of_byte, 0xFF, sizeof seeder->of_byte);
    for (uint32_t id = 0; id < tokens->count; id++) {
        seeder->lengths[id] = (uint32_t)(tokens->offsets[id + 1] - tokens->offsets[id]);
        if (seeder->lengths[id] == 1) seeder->of_byte[tokens->data[tokens->offsets[id]]] = id;
    }
    for (unsigned byte = 0; byte < 256; byte++)
        if (seeder->of_byte[byte] == GONE)
            return eq_fail(error, EQ_INVALID, "The vocabulary has no token for the byte 0x%02X.", byte);
    if (!count) return EQ_OK;

    EQ_TRY(eq_table_reset(&seeder->ranks, count, error));
    for (size_t rank = 0; rank < count; rank++) EQ_TRY(learn_merge(seeder, tokens, merges[rank], rank, error));
    seeder->memo_slots = 1024;
    while (seeder->memo_slots < MAX_MEMO_SLOTS && seeder->memo_slots < count * MEMO_SLOTS_PER_MERGE)
        seeder->memo_slots *= 2;
    seeder->memo = calloc(seeder->memo_slots, sizeof *seeder->memo);
    return seeder->memo ? EQ_OK : eq_no_room(error, "the vocabulary");
}

void eq_seeder_free(eq_seeder *seeder) {
    free(seeder->lengths);
    free(seeder->memo);
    eq_table_free(&seeder->ranks);
    eq_buffer_free(&seeder->links);
    eq_buffer_free(&seeder->heap);
    seeder->lengths = NULL;
    seeder->memo = NULL;
}

/* The merge of the symbol at `at` with the next one, or NULL. */
static const eq_entry *merge_at(const eq_seeder *seeder, const link *links, uint32_t at) {
    if (at == GONE || links[at].symbol == GONE || links[at].next == GONE) return NULL;
    const eq_entry *entry = eq_table_probe(&seeder->ranks, eq_key(0, links[at].symbol, links[links[at].next].symbol));
    return entry->key == EQ_VACANT ? NULL : entry;
}

static eq_status offer(eq_seeder *seeder, const link *links, uint32_t at, eq_error *error) {
    const eq_entry *merge = merge_at(seeder, links, at);
    return merge ? eq_heap_push(&seeder->heap, (eq_ranked){-(int64_t)merge->value[0], at}, error) : EQ_OK;
}

/* Lowest rank first, then leftmost, as an encoder does. */
static eq_status merge_by_rank(eq_seeder *seeder, const uint8_t *text, uint32_t size, uint32_t *symbols, size_t *count,
                               eq_error *error) {
    EQ_TRY(eq_buffer_reserve(&seeder->links, size * sizeof(link), error));
    link *links = EQ_ITEMS(link, seeder->links);
    for (uint32_t at = 0; at < size; at++)
        links[at] = (link){seeder->of_byte[text[at]], at ? at - 1 : GONE, at + 1 < size ? at + 1 : GONE};
    seeder->heap.size = 0;
    for (uint32_t at = 0; at < size; at++) EQ_TRY(offer(seeder, links, at, error));
    while (seeder->heap.size) {
        eq_ranked best = eq_heap_pop(&seeder->heap);
        uint32_t at = (uint32_t)best.key;
        const eq_entry *merge = merge_at(seeder, links, at);
        if (!merge || -(int64_t)merge->value[0] != best.score) continue;
        link *right = &links[links[at].next];
        right->symbol = GONE;
        links[at].symbol = (uint32_t)merge->value[1];
        links[at].next = right->next;
        if (right->next != GONE) links[right->next].previous = at;
        EQ_TRY(offer(seeder, links, links[at].previous, error));
        EQ_TRY(offer(seeder, links, at, error));
    }
    *count = 0;
    for (uint32_t at = 0; at != GONE; at = links[at].next) symbols[(*count)++] = links[at].symbol;
    return EQ_OK;
}

static eq_status encode_piece(eq_seeder *seeder, const uint8_t *text, size_t size, uint32_t *symbols, size_t *count,
                              eq_error *error) {
    if (size > MEMO_BYTES) return merge_by_rank(seeder, text, (uint32_t)size, symbols, count, error);
    struct eq_remembered *known = &seeder->memo[eq_table_hash(text, size) & (seeder->memo_slots - 1)];
    if (known->size == size && !memcmp(known->text, text, size)) {
        *count = known->count;
        for (size_t i = 0; i < *count; i++) symbols[i] = known->symbols[i];
        return EQ_OK;
    }
    EQ_TRY(merge_by_rank(seeder, text, (uint32_t)size, symbols, count, error));
    if (*count <= MEMO_SYMBOLS) {
        known->size = (uint8_t)size;
        known->count = (uint8_t)*count;
        memcpy(known->text, text, size);
        memcpy(known->symbols, symbols, *count * sizeof *symbols);
    }
    return EQ_OK;
}

eq_status eq_seeder_encode(eq_seeder *seeder, const uint8_t *text, size_t size, uint32_t *symbols, size_t *count,
                           eq_error *error) {
    if (!seeder->memo) {
        for (size_t at = 0; at < size; at++) symbols[at] = seeder->of_byte[text[at]];
        *count = size;
        return EQ_OK;
    }
    /* Text falls apart wherever no merge can join two bytes: phrases into words, words into atoms. Pieces recur. */
    *count = 0;
    for (size_t start = 0, end; start < size; start = end) {
        for (end = start + 1; end < size && seeder->joined[text[end - 1]][text[end]];) end++;
        size_t written = 1;
        if (end - start == 1) symbols[*count] = seeder->of_byte[text[start]];
        else EQ_TRY(encode_piece(seeder, text + start, end - start, symbols + *count, &written, error));
        *count += written;
    }
    return EQ_OK;
}
