/* Tries, rewriting, the trie file, encoding and the morpheme automaton.
 *
 * A `_build` function appends a position-independent image to a buffer. The matching `_open` checks an image from
 * any source and fills in a view of it, which owns nothing: the image must be 4-byte aligned and outlive the view. */
#ifndef EQUITOK_RUNTIME_H
#define EQUITOK_RUNTIME_H

#include "equitok/base.h"
#include "equitok/text.h"

/* ---- The Split CSR LOUDS trie. A key's value is its index among the keys. ---- */

typedef struct {
    const uint32_t *first;  /* the root's child for each byte, or 0 */
    const uint32_t *rows;   /* node n's children are the nodes rows[n] .. rows[n + 1] */
    const int32_t *values;  /* the key that ends at each node, or -1 */
    const uint8_t *labels;  /* the byte on the edge into each node */
    uint32_t nodes, keys;
} eq_trie;

/* Empty keys are left out. Of equal keys, the first counts. */
eq_status eq_trie_build(const eq_strings *keys, eq_buffer *image, eq_error *error);
eq_status eq_trie_open(eq_trie *trie, const uint8_t *image, size_t size, eq_error *error);

/* The value of exactly this key, or -1. */
int32_t eq_trie_get(const eq_trie *trie, const uint8_t *key, size_t size);

/* Appends (start, end, value) as int64 for each leftmost-longest match. Positions count from `texts->data`. */
eq_status eq_trie_find(const eq_trie *trie, const eq_strings *texts, eq_buffer *matches, eq_error *error);

bool eq_trie_occurs(const eq_trie *trie, const uint8_t *text, size_t size);

/* Returns how many leading bytes of `text` have leftmost-longest matches that no later text could change. */
size_t eq_trie_settled(const eq_trie *trie, const uint8_t *text, size_t size);

/* ---- A table of leftmost-longest replacements: one direction of a rewriter. ---- */

typedef struct {
    const uint32_t *offsets;
    const uint8_t *bytes; /* 16 bytes past the last string may be read */
    uint32_t count;
} eq_pool;

/* A second copy of the rules as a double array, which is faster on long texts. */
typedef struct {
    const uint32_t *cells;
    const uint8_t *bytes;
} eq_double_array;

typedef struct {
    eq_trie sources;
    eq_pool targets;
    eq_double_array array;
} eq_replacements;

eq_status eq_replacements_build(const eq_strings *sources, const eq_strings *targets, eq_buffer *image,
                                eq_error *error);
eq_status eq_replacements_open(eq_replacements *table, const uint8_t *image, size_t size, eq_error *error);

/* Rewrites each string into `output`, and writes its end to offsets[1 ..]. Matches of `keep` are copied unchanged.
 * `origins` gets an int64 for each output byte: where its unit starts, counted from the first string, or -1 inside
 * a unit. A unit is one replacement or one copied byte. `keep` and `origins` may be NULL. */
eq_status eq_replacements_apply(const eq_replacements *table, const eq_trie *keep, const eq_strings *texts,
                                eq_buffer *output, int64_t *offsets, eq_buffer *origins, eq_error *error);

/* Rewrites a piece of a stream. Unless it is the `last`, this stops where later text could change the result, and
 * writes how many bytes it has `consumed`. */
eq_status eq_replacements_feed(const eq_replacements *table, const eq_trie *keep, const uint8_t *text, size_t size,
                               bool last, eq_buffer *output, size_t *consumed, eq_error *error);

/* ---- The trie file: a whole tokenizer, laid out as docs/trie-format.md says. ---- */

/* Models are written in EQ_MODEL_VERSION, and all earlier versions can be read. Version 3 has the layout of 2. */
enum { EQ_MODEL_VERSION = 3, EQ_ID_BITS = 21, EQ_RANK_BITS = 22, EQ_NO_ID = 0x7FFFFFFF };

typedef enum {
    EQ_MATCH_MERGES,     /* by rank */
    EQ_MATCH_WORD_FIRST, /* a word in the vocabulary is that token; any other goes by rank */
    EQ_MATCH_LONGEST,
    EQ_MATCH_CHARACTERS, /* by rank, starting from characters */
    EQ_MATCH_UNIGRAM
} eq_matching;

/* The fields that format version 2 added to the header. */
typedef struct {
    eq_spacing spacing;
    uint32_t unknown;         /* the id for what has no token and no fallback, or EQ_NO_ID to drop it */
    uint32_t fuses;           /* 1: a run of `unknown` is one */
    uint32_t falls_back;      /* 1: a character that is no token becomes the ids of its bytes */
    uint32_t rounds;          /* 1: Unigram sums in 32 bits, as SentencePiece does */
    uint32_t scored;          /* 1: the file has a score for each id */
    uint8_t joins_space[256]; /* 1 for each byte after which a space may not begin a word */
} eq_extras;

typedef struct {
    const eq_split_rule *rule;
    eq_matching matching;
    const eq_strings *tokens; /* by id, what text can match; empty for added tokens */
    const eq_strings *texts;  /* by id, what it decodes to */
    const uint32_t *merges;   /* left and right ids, by rank */
    size_t merge_count;
    const uint32_t *ranks;    /* NULL, or ranks that merges may share; of equals the leftmost merges first */
    const eq_extras *extras;  /* NULL for none; C works out `scored` and `joins_space` */
    const uint32_t *fallback; /* with `falls_back`, each byte's id or EQ_NO_ID */
    const double *scores;     /* NULL, or by id */
    double unknown_score;     /* what Unigram gives a character that is no token */
    const eq_strings *tables; /* no images, or those of the rewriter's forward and backward tables */
    const eq_strings *notes;  /* for the caller; C only stores them */
} eq_model_parts;

/* A perfect hash table from a pair of ids to its rank. */
typedef struct {
    const uint32_t *made; /* the id that a merge makes: by rank, or with `ties` by slot */
    const uint16_t *pilots;
    const uint64_t *slots; /* left, right and rank, from the top; all ones if empty */
    uint32_t count, bucket_bits, slot_count, ties;
} eq_pairs;

typedef struct eq_endings eq_endings;

/* An Aho-Corasick automaton over characters. Its state after a character tells which tokens end there. */
typedef struct {
    eq_pairs edges; /* from a state and a character to the next state less one; `made` is its index in `endings` */
    const uint32_t *fails;
    const eq_endings *endings;
    uint32_t longest; /* the length of the longest token, in characters */
} eq_token_finder;

typedef struct {
    uint64_t checksum;
    eq_split_rule rule;
    uint32_t matching, rewrites;
    uint32_t seam_rank; /* no merge before this one joins two words of a phrase */
    const uint32_t *byte_ids;
    eq_pool texts, notes;
    eq_trie vocabulary;
    eq_pairs pairs;
    eq_extras extras;
    const double *scores; /* NULL, or by id */
    eq_token_finder unigram;
    uint32_t version, lacks_bytes;
    eq_replacements forward, backward;
} eq_model;

/* `image` must be empty, and the image given to eq_model_open 8-byte aligned. */
eq_status eq_model_build(const eq_model_parts *parts, eq_buffer *image, eq_error *error);
eq_status eq_model_open(eq_model *model, const uint8_t *image, size_t size, eq_error *error);

/* Appends (left, right, joined) as uint32 for every two tokens that spell a third. `trie` holds `tokens`. */
eq_status eq_all_merges(const eq_trie *trie, const eq_strings *tokens, eq_buffer *merges, eq_error *error);

/* Detects accidental damage, but not deliberate changes. eq_model_open is safe with either. */
uint64_t eq_checksum(const uint8_t *data, size_t size);

/* Appends the tokens' bytes, as they are before the backward table restores them. */
eq_status eq_model_decode(const eq_model *model, const uint32_t *ids, size_t count, eq_buffer *bytes, eq_error *error);

/* ---- Aho-Corasick search for all matches, overlapping ones too. ---- */

typedef struct eq_automaton eq_automaton;

/* `trie` holds valid UTF-8, comes from eq_trie_build, and must outlive the automaton. */
eq_status eq_automaton_new(const eq_trie *trie, eq_automaton **automaton, eq_error *error);
void eq_automaton_free(eq_automaton *automaton);

/* Appends (start, end, value) as int64 for each match, in characters, ordered by end and then by start. */
eq_status eq_automaton_find(const eq_automaton *automaton, const uint8_t *text, size_t size, eq_buffer *matches,
                            eq_error *error);

/* ---- Encoding. An encoder holds scratch memory, so each thread needs its own. ---- */

/* A cache from words to their ids, which the encoders of one model share across threads. It starts as all zeros. */
typedef struct {
    struct eq_word_table *newest;
    bool busy;
    struct eq_unigram_table *unigram; /* a Unigram model with no split rule has this in place of a table of words */
    size_t unigram_bytes;             /* how much text it has encoded without that */
} eq_word_cache;

void eq_word_cache_free(eq_word_cache *cache);

typedef struct eq_encoder eq_encoder;

/* Text that matches `keep` is not rewritten. A model with no rewriter and no spacing may be given a `normalizer`, which
 * runs in their place. Both may be NULL. If `cache` is NULL, the encoder has its own. All arguments must outlive the
 * encoder. */
eq_status eq_encoder_new(const eq_model *model, const eq_trie *keep, const eq_normalizer *normalizer,
                         eq_word_cache *cache, eq_simd simd, eq_encoder **encoder, eq_error *error);
void eq_encoder_free(eq_encoder *encoder);

/* Sizes the cache for this many bytes of text. That is useful when the text will arrive in many calls. */
eq_status eq_encoder_expect(eq_encoder *encoder, size_t bytes, eq_error *error);

/* The first step that a text still needs. */
typedef enum { EQ_FROM_REWRITE, EQ_FROM_SPLIT, EQ_FROM_MATCH } eq_step;

/* Appends uint32 ids. EQ_FROM_MATCH takes one word, which for a model over bytes need not be valid UTF-8. */
eq_status eq_encode(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size, eq_buffer *ids,
                    eq_error *error);

/* Like eq_encode, but into a buffer of the encoder's, which eq_encoder_ids returns. Returns the number of ids, or -1
 * for any failure. */
int64_t eq_encode_short(eq_encoder *encoder, eq_step step, const uint8_t *text, size_t size);
const uint32_t *eq_encoder_ids(const eq_encoder *encoder);

/* Encodes each text, and writes the number of ids up to its end to offsets[1 ..]. If fixed[i] is not negative, text i
 * is encoded as just that id. `fixed` may be NULL. */
eq_status eq_encode_each(eq_encoder *encoder, eq_step step, const eq_strings *texts, const int32_t *fixed,
                         eq_buffer *ids, int64_t *offsets, eq_error *error);

/* The same for `count` texts that are split already: text i is the words from rows[i] to rows[i + 1]. */
eq_status eq_encode_words(eq_encoder *encoder, const eq_strings *words, const int64_t *rows, size_t count,
                          const int32_t *fixed, eq_buffer *ids, int64_t *offsets, eq_error *error);

/* The state that is carried from one part of a text to the next. It starts as all zeros. */
typedef struct {
    double score;
    bool after_unknown;
} eq_stream;

/* Encodes a part of a text, starting at EQ_FROM_SPLIT. Unless it is the `last`, this stops where later text could
 * change the ids, and writes how many bytes it has `consumed`. */
eq_status eq_encode_feed(eq_encoder *encoder, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                         eq_buffer *ids, size_t *consumed, eq_error *error);

/* eq_encode and eq_automaton_find in one pass: each block of text is searched while it is in the cache. */
eq_status eq_encode_fused(eq_encoder *encoder, const eq_automaton *automaton, const uint8_t *text, size_t size,
                          eq_buffer *ids, eq_buffer *matches, eq_error *error);

#endif
