/* Encoding a batch of words through the cache. */
#ifndef EQ_RUNTIME_BATCH_H
#define EQ_RUNTIME_BATCH_H

#include "runtime/bpe.h"
#include "runtime/cache.h"
#include "runtime/word_rewriter.h"

/* Ids are copied EQ_STRIDE at a time, and the output then advances by the true count. */
enum { EQ_BATCH = 2048, EQ_STRIDE = 4, EQ_SEEN = 2 * EQ_BATCH };

/* At most EQ_BATCH words in a row: the first starts at `start`, and bytes up to `readable` may be read. */
typedef struct {
    const uint8_t *text;
    size_t start, readable;
    const size_t *ends;
    size_t count;
    const bool *parts; /* NULL, or for each word whether it is only a part of one */
    bool any_bytes;    /* the words need not be valid UTF-8 */
    size_t growth;     /* 0, or for words that are still to be rewritten, eq_word_growth */
    uint32_t *counts;  /* NULL, or gets how many ids each word has. Not for phrases or longest match. */
} eq_words;

static inline size_t eq_word_start(const eq_words *words, size_t word) {
    return word ? words->ends[word - 1] : words->start;
}

/* The most ids that this many bytes of the words can have. */
static inline size_t eq_most_ids(const eq_words *words, size_t bytes) {
    return words->growth ? words->growth * bytes : bytes;
}

typedef struct {
    const eq_model *model;
    eq_cache cache;
    eq_bpe bpe;
    eq_word_rewriter rewriter;
    eq_buffer lattice, new_records;
    uint16_t seen[EQ_SEEN];            /* by hash, where `missing` may have a word already */
    const uint32_t *records[EQ_BATCH]; /* each word's; valid until the next batch */
    /* The rest is scratch, too large for a thread's stack. */
    eq_sought sought[EQ_BATCH], *missing[EQ_BATCH];
    eq_sequence sequences[EQ_BATCH];
    const uint8_t *texts[EQ_BATCH];
} eq_batch;

/* A word's ids have had the merges below `limit`. */
void eq_batch_start(eq_batch *batch, const eq_model *model, eq_word_cache *cache, uint32_t limit);
void eq_batch_free(eq_batch *batch);

/* Writes the words' ids at `*end`, where there is room for eq_most_ids and EQ_STRIDE more, and moves it on. */
eq_status eq_batch_encode(eq_batch *batch, const eq_words *words, uint32_t **end, eq_error *error);

#endif
