/* Encoding many texts. Short ones are gathered into a block, so that their words fill whole batches. */
#include "runtime/encoder.h"

enum { SHORT_TEXT = EQ_TEXT_BLOCK / 2 };

/* Texts that lie end to end in the encoder's `prepared` buffer. At first `offsets` says where each one ends there. Once
 * a text is encoded, its offset is replaced by the number of ids up to its end. */
typedef struct {
    const eq_encoding *run;
    int64_t *offsets;
    size_t count, done;
    size_t growth; /* as in eq_words */
} block;

static int64_t id_count(const eq_buffer *ids) { return (int64_t)(ids->size / sizeof(uint32_t)); }

/* Encodes the words, which finish the texts before `split`. For each of those, `offsets` says how many of the words lie
 * before its end, and is given the number of ids. */
static eq_status encode_batch(block *texts, eq_words *words, size_t split) {
    const eq_encoding *run = texts->run;
    int64_t before = id_count(run->ids);
    if (words->count) EQ_TRY(eq_match_words(&run->encoder->matcher, words, run->ids, run->error));
    uint32_t *totals = words->counts; /* first each word's number of ids, and then that of all the words before it */
    uint32_t total = 0;
    for (size_t word = 0; word < words->count; word++) {
        uint32_t own = totals[word];
        totals[word] = total;
        total += own;
    }
    totals[words->count] = total;
    for (int64_t *offsets = texts->offsets; texts->done < split; texts->done++)
        offsets[texts->done] = before + totals[offsets[texts->done]];
    words->start = eq_word_start(words, words->count);
    words->count = 0;
    return EQ_OK;
}

static eq_status encode_words_of(block *texts) {
    eq_buffer *prepared = &texts->run->encoder->prepared;
    size_t ends[EQ_BATCH], start = 0;
    uint32_t counts[EQ_BATCH + 1];
    eq_words words = {.text = prepared->data, .readable = prepared->size, .ends = ends, .growth = texts->growth};
    words.counts = counts;
    for (size_t index = 0; index < texts->count; index++) {
        size_t end = (size_t)texts->offsets[index];
        for (size_t at = start; at < end; at = ends[words.count - 1]) {
            if (words.count + EQ_SPLIT_MIN_CAPACITY > EQ_BATCH) EQ_TRY(encode_batch(texts, &words, index));
            size_t *found = ends + words.count;
            words.count += eq_split_words(texts->run->encoder, words.text + start, end - start, at - start, found,
                                          EQ_BATCH - words.count);
            for (; found < ends + words.count; found++) *found += start;
        }
        start = end;
        texts->offsets[index] = (int64_t)words.count;
    }
    return encode_batch(texts, &words, texts->count);
}

static eq_status encode_block(block *texts) {
    const eq_encoding *run = texts->run;
    eq_encoder *encoder = run->encoder;
    const eq_model *model = encoder->matcher.model;
    EQ_TRY(eq_is_unsplit_unigram(model) ? eq_best_path_rows(model, &encoder->paths, encoder->prepared.data,
                                                            texts->offsets, texts->count, run->ids, run->error)
                                        : encode_words_of(texts));
    texts->offsets += texts->count;
    texts->count = texts->done = encoder->prepared.size = 0;
    return EQ_OK;
}

static eq_status add_to_block(block *texts, bool prepares, const uint8_t *text, size_t size, bool later) {
    const eq_encoding *run = texts->run;
    eq_buffer *prepared = &run->encoder->prepared;
    eq_preparation state = {.spacing.later = later};
    EQ_TRY(eq_check_utf8(run, text, size));
    if (!prepares) EQ_TRY(eq_buffer_append(prepared, text, size, run->error));
    for (size_t at = 0, taken; prepares && at < size; at += taken)
        EQ_TRY(eq_prepare_block(run, &state, text + at, size - at, size, &taken));
    texts->offsets[texts->count++] = (int64_t)prepared->size;
    return prepared->size < EQ_TEXT_BLOCK ? EQ_OK : encode_block(texts);
}

static bool rewrites_word_by_word(eq_encoder *encoder, const uint8_t *text, size_t size) {
    const eq_split_rule *rule = &encoder->matcher.model->rule;
    return eq_can_rewrite_last(encoder, text, size) && eq_open_contraction(rule, text, size, 0, size) == size;
}

eq_status eq_encode_each(eq_encoder *encoder, eq_step step, const eq_strings *texts, const int32_t *fixed,
                         eq_buffer *ids, int64_t *offsets, eq_error *error) {
    const eq_encoding run = {encoder, ids, NULL, error};
    bool rewrites = step == EQ_FROM_REWRITE && encoder->matcher.model->rewrites;
    bool prepares = step == EQ_FROM_REWRITE && !rewrites && eq_needs_preparing(encoder);
    int64_t end = texts->offsets[texts->count];
    size_t total = (size_t)(end - texts->offsets[0]);
    bool gathers = step != EQ_FROM_MATCH && (eq_matcher_counts(&encoder->matcher) ||
                                             eq_best_path_takes_rows(encoder->matcher.model, &encoder->paths, total));
    EQ_TRY(eq_expect(&run, total));
    offsets[0] = id_count(ids);
    block gathered = {.run = &run, .offsets = offsets + 1};
    encoder->prepared.size = 0;
    EQ_TRY(eq_buffer_reserve(&encoder->prepared, 0, error));
    for (size_t index = 0; index < texts->count; index++) {
        const uint8_t *text = eq_string_data(texts, index);
        size_t size = eq_string_size(texts, index), readable = (size_t)(end - texts->offsets[index]);
        bool added = fixed && fixed[index] >= 0, later = fixed && index && fixed[index - 1] >= 0;
        if (gathers && !added && size < SHORT_TEXT && (!rewrites || rewrites_word_by_word(encoder, text, size))) {
            gathered.growth = rewrites ? encoder->growth : 0;
            EQ_TRY(add_to_block(&gathered, prepares, text, size, later));
            continue;
        }
        if (gathered.count) EQ_TRY(encode_block(&gathered));
        EQ_TRY(added ? eq_buffer_append(ids, fixed + index, sizeof *fixed, error)
                     : eq_encode_text(&run, step, text, size, readable, later));
        *gathered.offsets++ = id_count(ids);
        encoder->prepared.size = 0;
    }
    return encode_block(&gathered);
}

eq_status eq_encode_words(eq_encoder *encoder, const eq_strings *words, const int64_t *rows, size_t count,
                          const int32_t *fixed, eq_buffer *ids, int64_t *offsets, eq_error *error) {
    const int64_t *bounds = words->offsets;
    size_t ends[EQ_BATCH], readable = (size_t)bounds[words->count];
    EQ_TRY(eq_check_utf8(&(eq_encoding){encoder, ids, NULL, error}, words->data + bounds[0],
                         readable - (size_t)bounds[0]));
    offsets[0] = id_count(ids);
    for (size_t index = 0; index < count; index++) {
        bool added = fixed && fixed[index] >= 0;
        if (added) EQ_TRY(eq_buffer_append(ids, fixed + index, sizeof *fixed, error));
        for (int64_t word = rows[index]; word < rows[index + 1] && !added;) {
            eq_words batch = {.text = words->data, .start = (size_t)bounds[word], .readable = readable, .ends = ends};
            for (; word < rows[index + 1] && batch.count < EQ_BATCH; word++) {
                ends[batch.count] = (size_t)bounds[word + 1];
                batch.count += bounds[word + 1] > bounds[word];
            }
            if (batch.count) EQ_TRY(eq_match_words(&encoder->matcher, &batch, ids, error));
        }
        offsets[index + 1] = id_count(ids);
    }
    return EQ_OK;
}
