/* Text: UTF-8 validation, splitting into words, and counting. Nothing here reads outside the bytes it is given. */
#ifndef EQUITOK_TEXT_H
#define EQUITOK_TEXT_H

#include "equitok/base.h"

/* A kernel set is the vector code for one instruction set. All give the same results. Pass only one that
 * eq_simd_supported accepts. */

typedef enum { EQ_SCALAR, EQ_SSE41, EQ_AVX2, EQ_AVX512, EQ_NEON, EQ_SIMD_COUNT } eq_simd;

const char *eq_simd_name(eq_simd simd);
bool eq_simd_supported(eq_simd simd);
eq_simd eq_simd_best(void);

/* UTF-8 */

/* The length of the longest prefix that is whole, valid characters: `size` if all is well. */
size_t eq_utf8_valid(eq_simd simd, const uint8_t *text, size_t size);

/* Fails, naming the byte, unless all of the text is valid. */
eq_status eq_utf8_check(eq_simd simd, const uint8_t *text, size_t size, eq_error *error);

/* How many characters valid UTF-8 holds. */
size_t eq_utf8_count(eq_simd simd, const uint8_t *text, size_t size);

/* Returns `size` minus the bytes of an incomplete character at the end of the text. */
size_t eq_utf8_whole(const uint8_t *text, size_t size);

/* Splitting. Each family equals a regular expression, which equitok.text.splitter.SplitRule spells out. */

typedef enum {
    EQ_SPLIT_OURS,
    EQ_SPLIT_GPT2,
    EQ_SPLIT_LLAMA3,
    EQ_SPLIT_QWEN2,
    EQ_SPLIT_CHUNKS,
    EQ_SPLIT_NONE,
    EQ_SPLIT_SPACES,
    EQ_SPLIT_EACH_SPACE,
    EQ_SPLIT_GPT2_DIGITS,
    EQ_SPLIT_O200K,
    EQ_SPLIT_TEKKEN,
    EQ_SPLIT_DEEPSEEK,
    EQ_SPLIT_AYA, /* o200k's rule with no cut at a change of case, and with digits in threes from the right */
    EQ_SPLIT_FAMILY_COUNT
} eq_split_family;

/* How digits are grouped: as the family usually does, as one word for a whole run and the space before it, or in threes
 * from the left or the right. Only our own family can have threes. */
typedef enum { EQ_DIGITS_USUAL, EQ_DIGITS_RUNS, EQ_DIGITS_LEFT3, EQ_DIGITS_RIGHT3 } eq_digits;

enum { EQ_SPLIT_MAX_RANGES = 6, EQ_SPLIT_CHUNK_CHARS = 128, EQ_SPLIT_MIN_CAPACITY = 80 };

/* 64 bytes of plain data. All zeros is our rule. Only the first four take options, and GPT-2's none for digits. */
typedef struct {
    uint32_t family;      /* an eq_split_family */
    uint32_t digits;      /* an eq_digits */
    uint32_t phrases;     /* 1: runs of letters with one space between them are one word */
    uint32_t range_count; /* how many of `letters` are used */
    uint32_t letters[EQ_SPLIT_MAX_RANGES][2]; /* first and last of non-ASCII symbols that count as letters */
} eq_split_rule;

/* Whether the other calls may be given this rule. Check one that comes from a file. */
bool eq_split_rule_valid(const eq_split_rule *rule);

/* Writes the ends (offsets into `text`) of the words from `start` on, and returns how many: at least one unless
 * start == size. `start` is 0 or an earlier end, so call again from the last end until it is `size`. `capacity` is at
 * least EQ_SPLIT_MIN_CAPACITY, and all of it may be written to. Invalid UTF-8 is split somehow, but safely. */
size_t eq_split(const eq_split_rule *rule, eq_simd simd, const uint8_t *text, size_t size, size_t start, size_t *ends,
                size_t capacity);

/* Appends the int64 end of each word in `texts->data`, and writes how many there are after each text to rows[1 ..]. */
eq_status eq_split_each(const eq_split_rule *rule, eq_simd simd, const eq_strings *texts, eq_buffer *ends,
                        int64_t *rows, eq_error *error);

/* Returns the last place at which a stream can be cut, or 0 if there is none. Whatever follows `text`, splitting the
 * two sides separately gives the words of the whole. `text` must begin at such a cut, and may end inside a
 * character. */
size_t eq_split_last_cut(const eq_split_rule *rule, const uint8_t *text, size_t size);

/* Scans of Arrow arrays. Each writes one result per string. */

/* The offset of the first invalid byte, or -1. */
void eq_scan_invalid(eq_simd simd, const eq_strings *strings, int64_t *offsets);
void eq_scan_chars(eq_simd simd, const eq_strings *strings, int64_t *counts);
/* The hashes are well mixed and the same on every processor, but not cryptographic. */
void eq_scan_hashes(const eq_strings *strings, uint64_t seed, uint64_t *hashes);

enum { EQ_CODE_POINTS = 0x110000 };

/* Adds each string's weight (1 if `weights` is NULL) to counts[c] for each of its characters c. */
void eq_scan_code_points(const eq_strings *strings, const int64_t *weights, int64_t *counts);

/* Writes the offset at which each word's letters and marks start, after at most one other character. Writes -1 unless
 * the rest of the word is 1 to `max_chars` letters and marks. */
void eq_scan_letters(const eq_strings *words, size_t max_chars, int64_t *starts);

/* Normalising */

/* equitok.text.normalizer.steps spells each out as tokenizer.json does. */
typedef enum {
    EQ_NFC,
    EQ_NFKC,
    EQ_SHIELDED_NFKC, /* leaves U+0587 and U+2024 alone */
    EQ_REMOVE_URLS,
    EQ_REMOVE_EMAILS,
    EQ_FOLD,
    EQ_REMOVE_REPEATS,
    EQ_COLLAPSE_BLANKS,
    EQ_KEEP_ETHIOPIC,
    EQ_TRIM,
    EQ_NORMALIZING_COUNT
} eq_normalizing;

/* A normaliser never changes, so threads may share it. */
typedef struct eq_normalizer eq_normalizer;

/* Each step is an eq_normalizing. Repeats are removed only before, and a text is trimmed only after, a step that
 * leaves single spaces. `folds` has pairs of a character and what EQ_FOLD makes of it: both of two bytes, or 0 for
 * nothing. */
eq_status eq_normalizer_new(const uint32_t *steps, size_t count, const uint32_t *folds, size_t fold_count,
                            eq_normalizer **normalizer, eq_error *error);
void eq_normalizer_free(eq_normalizer *normalizer);

/* Writes the normalised texts to an empty `output`, and their texts->count + 1 offsets. Refuses invalid UTF-8. */
eq_status eq_normalizer_apply(const eq_normalizer *normalizer, eq_simd simd, const eq_strings *texts, eq_buffer *output,
                              int64_t *offsets, eq_error *error);

/* Takes only the first step, on valid UTF-8, into an empty `output`. Appends (start, end, size of the replacement) as
 * int64 to `changes` for each span that it replaces. */
eq_status eq_normalizer_trace(const eq_normalizer *normalizer, eq_simd simd, const uint8_t *text, size_t size,
                              eq_buffer *output, eq_buffer *changes, eq_error *error);

/* The normalising steps of other people's tokenizers first find edits, and then apply them. An edit replaces the bytes
 * from `start` to `end` of the strings' data, which all lie in one string. */
typedef struct {
    int64_t start, end, replacement;
} eq_edit;

/* Writes the edited texts to an empty `output`, and their texts->count + 1 offsets. Edits are in order, none empty. */
eq_status eq_edits_apply(const eq_strings *texts, const eq_edit *edits, size_t count, const eq_strings *replacements,
                         eq_buffer *output, int64_t *offsets, eq_error *error);

enum { EQ_LISTED_CODES = 0x10000 };

/* Characters to search for, as bit maps. All zeros is the empty set. */
typedef struct {
    uint8_t first_bytes[32];            /* those of the members; one of a four-byte character stands for all with it */
    uint8_t paired[32];                 /* ASCII that is found only if the next byte is one of these too */
    uint8_t codes[EQ_LISTED_CODES / 8]; /* the members of up to three bytes */
    /* A search may pass over a member in `quiet` that follows a character in `quiet` which is no member. */
    uint8_t quiet[EQ_LISTED_CODES / 8];
    bool has_quiet;
} eq_char_set;

/* SentencePiece's compiled normalisation rules. Any units are safe to search. */
typedef struct {
    const uint32_t *units;
    size_t count;
    bool longest; /* match as SentencePiece does, not as `tokenizers` does */
    /* Set by eq_charsmap_prepare. Unless `everywhere`, the first or second character of any rule is a `trigger`. */
    bool everywhere;
    eq_char_set triggers;
} eq_charsmap;

void eq_charsmap_prepare(eq_charsmap *map);

/* Appends an eq_edit for each rule that applies. Its `replacement` is the rule's value: an offset, not an index. */
eq_status eq_charsmap_find(const eq_charsmap *map, eq_simd simd, const eq_strings *texts, eq_buffer *edits,
                           eq_error *error);

/* Spacing, which equitok.text.spacing.Spacing describes. All zeros changes nothing. */

typedef enum { EQ_PREFIX_NEVER, EQ_PREFIX_ALWAYS, EQ_PREFIX_MISSING, EQ_PREFIX_FIRST } eq_prefix;
typedef enum { EQ_COLLAPSE_NEVER, EQ_COLLAPSE_SPACES, EQ_COLLAPSE_WHITESPACE } eq_collapse;

typedef struct {
    uint32_t marker, prefix, collapse;
} eq_spacing;

/* Starts as all zeros, but for `later`, which says that an added token came before this text. */
typedef struct {
    bool later, started, after_space;
    size_t owed; /* spaces that are written only if something visible follows */
} eq_spacing_state;

/* Appends the next whole characters of a text, spaced. */
eq_status eq_spacing_feed(const eq_spacing *spacing, eq_spacing_state *state, const uint8_t *text, size_t size,
                          eq_buffer *output, eq_error *error);

/* Spaces each text into an empty `output`. One whose entry in `fixed`, which may be NULL, is not negative is an added
 * token, and is copied. */
eq_status eq_spacing_apply(const eq_spacing *spacing, const eq_strings *texts, const int32_t *fixed, eq_buffer *output,
                           int64_t *offsets, eq_error *error);

/* Arabic affixes */

/* Sets cuts[i], for the i-th byte of the texts, where it follows a word's longest prefix or begins its longest
 * suffix. Affixes come longest first. `names` are in byte order, may have several words, and are not cut. */
void eq_affix_cuts(const eq_strings *texts, const eq_strings *prefixes, const eq_strings *suffixes,
                   const eq_strings *names, size_t min_stem_chars, uint8_t *cuts);

/* Counting words */

typedef struct eq_counter eq_counter;

eq_status eq_counter_new(const eq_split_rule *rule, eq_simd simd, size_t max_word_bytes, eq_counter **counter,
                         eq_error *error);
void eq_counter_free(eq_counter *counter);

/* Splits each text, and adds its weight (1 if `weights` is NULL) to each word's count. Both may be negative. */
eq_status eq_counter_add(eq_counter *counter, const eq_strings *texts, const int64_t *weights, eq_error *error);
eq_status eq_counter_add_words(eq_counter *counter, const eq_strings *words, const int64_t *counts, eq_error *error);

/* How many bytes the counter holds, and how many distinct words. */
size_t eq_counter_memory(const eq_counter *counter);
size_t eq_counter_size(const eq_counter *counter);
/* Occurrences of words longer than max_word_bytes, since the counter was made. */
int64_t eq_counter_pruned(const eq_counter *counter);

/* Moves the words into three empty buffers: their bytes, n + 1 int64 offsets and n int64 counts.
 * Words whose count is 0 are left out. The counter shrinks to its first size, unless `keep_table` is set. */
eq_status eq_counter_drain(eq_counter *counter, bool keep_table, eq_buffer *bytes, eq_buffer *offsets,
                           eq_buffer *counts, eq_error *error);

/* Fills `rows` with the words' positions, in order of falling count and then of their bytes. */
eq_status eq_rank_words(const eq_strings *words, const int64_t *counts, int64_t *rows, eq_error *error);

#endif
