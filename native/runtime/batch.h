/* Encodes a batch of words through the cache. */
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
    size_t growth;     /* eq_word_growth if the words are still to be rewritten, and otherwise 0 */
    uint32_t *counts;  /* NULL, or receives each word's number of ids. Not for phrases or longest match. */
} eq_words;

static inline size_t eq_word_start(const eq_words *words, size_t word) {
    return word ? words->ends[word - 1] : words->start;
}

/* An upper bound on the number of ids for this many bytes of the words. */
static inline size_t eq_most_ids(const eq_words *words, size_t bytes) {
    return words->growth ? words->growth * bytes : bytes;
}

typedef struct {
    const eq_model *model;
    eq_cache cache;
    eq_bpe bpe;
    eq_word_rewriter rewriter;
    eq_buffer lattice, new_records;
    uint16_t seen[EQ_SEEN];            /* by hash: an index in `missing` that may have the same word */
    const uint32_t *records[EQ_BATCH]; /* each word's record, valid until the next batch */
    /* The rest is scratch, too large for a thread's stack. */
    eq_sought sought[EQ_BATCH], *missing[EQ_BATCH];
    eq_sequence sequences[EQ_BATCH];
    const uint8_t *texts[EQ_BATCH];
} eq_batch;

/* Only the merges whose rank is below `limit` are applied to words. */
void eq_batch_start(eq_batch *batch, const eq_model *model, eq_word_cache *cache, uint32_t limit);
void eq_batch_free(eq_batch *batch);

/* Writes the words' ids at `*end`, and advances it. There must be room for eq_most_ids + EQ_STRIDE ids. */
eq_status eq_batch_encode(eq_batch *batch, const eq_words *words, uint32_t **end, eq_error *error);

#endif
