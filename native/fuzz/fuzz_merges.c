/* Damages the batches, reports and checkpoints of a real exchange. Either end may refuse, but neither may crash. */
#include "equitok.h"
#include "merges/array.h"

enum { ROUNDS = 40, EDIT_BYTES = 3 };

typedef struct {
    const uint8_t *at, *end;
} edits;

/* Each edit is a kind, a place and a value. Most kinds leave the message alone, so that the exchange gets far. */
static void damage(eq_buffer *message, edits *rest) {
    while (rest->end - rest->at >= EDIT_BYTES) {
        uint8_t kind = rest->at[0], place = rest->at[1], value = rest->at[2];
        rest->at += EDIT_BYTES;
        if (kind >= 64 || !message->size) return;
        if (kind == 0) message->size = place % message->size;
        else message->data[(place + 256u * (kind / 8)) % message->size] = value;
    }
}

static void exchange(eq_picker *picker, eq_shard *shard, edits *rest) {
    eq_buffer message = {0}, report = {0};
    for (int round = 0; round < ROUNDS; round++) {
        if (eq_picker_next_batch(picker, 8, &message, NULL) != EQ_OK) break;
        damage(&message, rest);
        if (eq_shard_apply_merges(shard, message.data, message.size, &report, NULL) != EQ_OK) break;
        if (eq_picker_inspect(picker).done || eq_buffer_reserve(&report, 1, NULL) != EQ_OK) break;
        damage(&report, rest);
        const int64_t offsets[] = {0, (int64_t)report.size};
        if (eq_picker_add_reports(picker, &(eq_strings){report.data, offsets, 1}, NULL) != EQ_OK) break;
    }
    eq_buffer_free(&message);
    eq_buffer_free(&report);
}

static eq_shard *shard_of(const eq_strings *alphabet) {
    static const uint8_t text[] = "abababcabcaaaaaaabcbcbcabcabbacab\xC3\xA9\xC3\xA9\xC3\xA8";
    const int64_t offsets[] = {0, 6, 10, 17, 24, 25, sizeof text - 1}, counts[] = {3, 1, 2}, rows[] = {0, 1, 2};
    const int64_t weights[] = {1, 2};
    const uint8_t cuts[sizeof text] = {[2] = 1, [7] = 1, [12] = 1};
    eq_shard *shard = NULL;
    if (eq_shard_new(alphabet, weights, 2, &shard, NULL) != EQ_OK) abort();
    for (uint32_t language = 0; language < 2; language++) {
        eq_strings words = {text, offsets + 3 * language, 3};
        if (eq_shard_add(shard, &words, NULL, NULL, counts, rows, language, cuts, NULL) != EQ_OK) abort();
    }
    return shard;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) return 0;
    uint8_t bytes[256];
    int64_t offsets[257] = {0};
    for (int byte = 0; byte < 256; byte++) {
        bytes[byte] = (uint8_t)(byte + 'a');
        offsets[byte + 1] = byte + 1;
    }
    const eq_strings alphabet = {bytes, offsets, 256}, nothing = {bytes, offsets, 0};
    const uint8_t options = data[0];
    const eq_policy policy = {
        .tokens = 20,
        .guided = options & 1 ? 6 : 0,
        .blocking = options & 2,
        .min_uses = options & 4 ? 2 : 0,
        .longest_match = options & 8,
        .tracked_pairs = options & 16 ? 2 : 0,
        .summed = 2,
        .window = 4,
        .window_limit = 2,
        .max_bytes = 64,
        .max_depth = 64,
    };
    edits rest = {data + 1, data + size};
    const uint32_t allowance[] = {1, 2};
    eq_shard *shard = shard_of(&alphabet), *dev = options & 32 ? shard_of(&alphabet) : NULL;
    eq_picker *picker;
    if (eq_picker_new(&policy, &alphabet, &nothing, dev, allowance, &picker, NULL) != EQ_OK) abort();
    if (options & 64) {
        eq_pick steps[] = {{0, 1, 256, -1, 1, 9}, {256, 2, 257, -1, 0, 5}};
        eq_buffer saved = {(uint8_t *)steps, sizeof steps, sizeof steps};
        damage(&saved, &rest);
        if (eq_picker_resume(picker, steps, EQ_LENGTH(eq_pick, saved), NULL) != EQ_OK) abort();
    }
    exchange(picker, shard, &rest);
    eq_picker_free(picker);
    eq_shard_free(shard);
    eq_shard_free(dev);
    return 0;
}
