#include "runtime/viterbi.h"

#include <stdlib.h>

#include "runtime/walks.h"
#include "text/unicode.h"

/* Text is searched BLOCK bytes at a time, so that the lattice stays in the processor's cache. */
enum { BLOCK = 16384, ROWS = 256, PREFETCH = 24 };

/* Building the double array takes about as long as it then saves on this much text for each of its states. */
enum { BYTES_THAT_PAY_FOR_A_STATE = 8 };

/* SentencePiece brings its 32-bit sums back to zero when they pass this. */
#define RESET_ABOVE 100000.0

/* Position p lies after p characters. The arrays other than `best` have one element for each character. */
typedef struct {
    /* best[-p] is the highest sum up to position p. The array runs backwards so that a token's length is an index from
     * the token's end. `longest` more elements may be read after best[0]. */
    double *best;
    uint32_t *codes, *symbols;
    uint32_t *found;  /* an index in the model's endings or, with integer costs, a state */
    uint8_t *lengths; /* only with integer costs: what eq_integer_paths writes. It uses `best` as its scratch. */
    void *memory;
} lattice;

static eq_status make_lattice(const eq_token_finder *unigram, size_t most, bool for_table, eq_buffer *scratch,
                              lattice *made, eq_error *error) {
    most += 1 + PREFETCH + EQ_HIT_MAX_LENGTH; /* the searches run over the end by this much */
    size_t per_character = for_table ? 3 * sizeof(uint32_t) + 1 : 2 * sizeof(uint32_t);
    EQ_TRY(eq_buffer_reserve(scratch, (unigram->longest + most) * sizeof(double) + most * per_character, error));
    made->memory = scratch->data;
    made->best = (double *)made->memory + most - 1;
    memset(made->best + 1, 0, unigram->longest * sizeof(double));
    made->codes = (void *)(made->best + 1 + unigram->longest);
    made->found = made->codes + most;
    made->symbols = made->found + most;
    made->lengths = for_table ? (uint8_t *)(made->symbols + most) : NULL;
    return EQ_OK;
}

static inline size_t size_of(uint32_t code) { return (size_t)1 + (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF); }

static bool has_integer_costs(const eq_unigram_table *table) { return table && table->costs.hits; }

/* Fills `found` for `count` characters. With no `table`, it uses the file's automaton. */
static void find_tokens(const eq_token_finder *finder, const eq_unigram_table *table, const lattice *path,
                        size_t count) {
    uint32_t *found = path->found;
    if (table) eq_walk_table(&table->transitions, path->codes, count, path->symbols, found);
    else eq_walk_file(finder, path->codes, count, found);
    if (table && !has_integer_costs(table)) {
        const eq_cell *cells = table->transitions.cells;
        for (size_t at = 0; at < count; at++) found[at] = eq_hit_key((uint32_t)cells[found[at]].payload);
    }
    memset(found + count, 0, PREFETCH * sizeof *found);
}

static inline double larger(double a, double b) { return b > a ? b : a; }

/* Returns the highest sum at `here` through any entry of the list except the last. */
static inline double longer_sum(const eq_endings *list, const double *here) {
    double most = here[eq_step_length(list->steps[0])] + list->scores[0];
    for (int entry = 1; entry < EQ_ENDINGS - 1; entry++)
        most = larger(most, here[eq_step_length(list->steps[entry])] + list->scores[entry]);
    return most;
}

/* Computes the best sum at each position. The token that gave it is not stored: `last_step` finds it again at the few
 * positions that the best path touches. */
static void sum_paths(const eq_endings *endings, const lattice *path, size_t from, size_t to) {
    double *best = path->best;
    const uint32_t *found = path->found;
    double before = *(best - from); /* in a register, since each position waits for it */
    for (size_t at = from; at < to; at++) {
        __builtin_prefetch(endings + found[at + PREFETCH]);
        double *here = best - (at + 1);
        const eq_endings *list = endings + found[at];
        double most = longer_sum(list, here);
        /* The last entry of one list is the first of the next. */
        while (__builtin_expect(list->more != 0, 0)) most = larger(most, longer_sum(list = endings + list->more, here));
        *here = before = larger(most, before + list->scores[EQ_ENDINGS - 1]);
    }
}

/* Of equal sums the first counts, which is that with the longest last token, as in `tokenizers` and SentencePiece. */
static inline uint32_t last_step(const eq_endings *endings, const lattice *path, size_t end) {
    const double *here = path->best - end;
    for (const eq_endings *list = endings + path->found[end - 1];; list = endings + list->more) {
        for (int entry = 0; entry < EQ_ENDINGS; entry++)
            if (here[eq_step_length(list->steps[entry])] + list->scores[entry] == *here) return list->steps[entry];
        if (!list->more) return list->steps[0]; /* reached only if a score is NaN */
    }
}

/* Like sum_paths, but in SentencePiece's 32-bit arithmetic, where rounding can decide the path. When SentencePiece
 * resets its sum, it shifts the sums that it has already begun. So the sum of a token that spans a reset is rounded
 * first and shifted afterwards. Each position's step is left in `found`. */
static void choose_rounding(const eq_token_finder *finder, const lattice *path, size_t count) {
    const eq_endings *endings = finder->endings;
    double *best = path->best;
    uint32_t *found = path->found;
    size_t reset = 0;
    float shift = 0;
    for (size_t at = 0; at < count; at++) {
        double *here = best - (at + 1);
        if (__builtin_fabs(here[1]) > RESET_ABOVE) shift = (float)here[1], here[1] = 0, reset = at;
        __builtin_prefetch(endings + found[at + PREFETCH]);
        const eq_endings *list = endings + found[at];
        float most = -__builtin_inff();
        uint32_t step = list->steps[0];
        for (;; list = endings + list->more) {
            for (int entry = 0; entry < EQ_ENDINGS; entry++) {
                uint32_t length = eq_step_length(list->steps[entry]);
                float sum = (float)here[length] + (float)list->scores[entry];
                if (__builtin_expect(length > at + 1 - reset, 0)) sum -= shift;
                step ^= (step ^ list->steps[entry]) & -(uint32_t)(sum > most);
                most = sum > most ? sum : most;
            }
            if (!list->more) break;
        }
        *here = most;
        found[at] = step;
    }
}

/* Writes the ids for a character that is no token backwards from `end`, and returns where they start. */
static uint32_t *write_unknown(const eq_model *model, uint32_t code, uint32_t *end) {
    if (!model->extras.falls_back) {
        if (model->extras.unknown != EQ_NO_ID) *--end = model->extras.unknown;
        return end;
    }
    size_t size = size_of(code);
    for (size_t byte = size; byte--; code >>= 6) {
        uint32_t id = model->byte_ids[byte ? 0x80 | (code & 63) : size == 1 ? code : (0xF00u >> size | code) & 255];
        if (id != EQ_NO_ID) *--end = id;
    }
    return end;
}

/* Moves the ids from `first` up to `end` down to `ids`, fusing runs of the unknown id if the model does that. Returns
 * how many are left. */
static size_t move_ids(const eq_model *model, const uint32_t *first, const uint32_t *end, uint32_t *ids,
                       bool after_unknown) {
    size_t count = 0;
    if (!model->extras.fuses || model->extras.unknown == EQ_NO_ID) {
        memmove(ids, first, (size_t)(end - first) * sizeof *ids);
        return (size_t)(end - first);
    }
    for (uint32_t unknown = model->extras.unknown; first < end; first++) {
        bool is_unknown = (ids[count] = *first) == unknown;
        count += !(is_unknown & after_unknown);
        after_unknown = is_unknown;
    }
    return count;
}

/* Follows the best path back from position `to`, and writes its ids to `ids`, which has room for `size` of them: one
 * for each byte of the text. Returns how many it wrote. */
static size_t write_path(const eq_model *model, const lattice *path, size_t from, size_t to, uint32_t *ids, size_t size,
                         bool rounded, bool after_unknown) {
    uint32_t *first = ids + size;
    while (to > from) {
        uint32_t step = rounded ? path->found[to - 1] : last_step(model->unigram.endings, path, to);
        if (eq_step_id(step) == EQ_MAX_TOKENS) first = write_unknown(model, path->codes[to - 1], first);
        else *--first = eq_step_id(step);
        to -= eq_step_length(step) < to - from ? eq_step_length(step) : to - from;
    }
    return move_ids(model, first, ids + size, ids, after_unknown);
}

/* The same after eq_integer_paths. It first lists the tokens' last characters, so that their hits can be prefetched. */
static size_t write_integer_path(const eq_model *model, const eq_unigram_table *table, const lattice *path, size_t from,
                                 size_t to, uint32_t *ids, size_t size, bool after_unknown) {
    const uint32_t *hits = table->costs.hits, *states = path->found;
    const uint8_t *lengths = path->lengths;
    uint32_t *lasts = path->symbols, *first = ids + size; /* the symbols are no longer needed */
    size_t count = 0;
    for (; to > from; to -= lengths[to - 1]) __builtin_prefetch(hits + states[lasts[count++] = (uint32_t)to - 1]);
    for (const uint32_t *last = lasts; last < lasts + count; last++) {
        uint32_t hit = eq_hit_within(&table->transitions, hits[states[*last]], lengths[*last]);
        if (hit) *--first = eq_hit_key(hit) - 1;
        else first = write_unknown(model, path->codes[*last], first);
    }
    return move_ids(model, first, ids + size, ids, after_unknown);
}

eq_status eq_best_path_words(const eq_model *model, const uint8_t *const *words, eq_sequence *sequences, size_t count,
                             eq_buffer *scratch, eq_error *error) {
    size_t most = count, used = 0;
    for (size_t word = 0; word < count; word++) most += sequences[word].count;
    if (most > INT32_MAX) return eq_fail(error, EQ_INVALID, "A word of %zu bytes is over the limit of 2 GB.", most);
    lattice path;
    EQ_TRY(make_lattice(&model->unigram, most, false, scratch, &path, error));
    for (size_t word = 0; word < count; word++) {
        size_t length = eq_decode_all(words[word], sequences[word].count, path.codes + used);
        sequences[word].ids[0] = (uint32_t)length;
        used += length;
        path.codes[used++] = EQ_SEPARATOR;
    }
    find_tokens(&model->unigram, NULL, &path, used);
    memset(path.best + 1 - used, 0, used * sizeof *path.best);
    for (size_t word = 0, from = 0; word < count; word++) {
        size_t to = from + sequences[word].ids[0];
        sum_paths(model->unigram.endings, &path, from, to);
        eq_sequence *sequence = sequences + word;
        sequence->count = write_path(model, &path, from, to, sequence->ids, sequence->count, false, false);
        from = to + 1;
    }
    return EQ_OK;
}

/* Returns the last position that no token spans, whatever follows these characters, or 0 if there is none. */
static size_t last_cut(const eq_token_finder *unigram, const eq_unigram_table *table, const lattice *path,
                       size_t count) {
    size_t cut = count + 1 > unigram->longest ? count + 1 - unigram->longest : 0;
    for (size_t at = count; at > cut; at--) {
        uint32_t found = path->found[at - 1];
        size_t length = has_integer_costs(table) ? eq_hit_length(table->costs.hits[found])
                                                 : eq_step_length(unigram->endings[found].steps[0]);
        if (at < cut + length) cut = length < at ? at - length : 0;
    }
    return cut;
}

/* Finds the best path up to position `cut`, and appends its ids. The text up to there has `size` bytes. */
static eq_status append_path(const eq_model *model, const eq_unigram_table *table, eq_stream *stream,
                             const lattice *path, size_t cut, size_t size, eq_buffer *ids, eq_error *error) {
    EQ_TRY(eq_buffer_reserve(ids, size * sizeof(uint32_t), error));
    uint32_t *output = (void *)(ids->data + ids->size);
    size_t written;
    if (has_integer_costs(table)) { /* nothing is rounded, so the sum so far cannot change the path */
        eq_integer_paths(&table->transitions, &table->costs, path->symbols, path->found, cut, path->memory,
                         path->lengths);
        written = write_integer_path(model, table, path, 0, cut, output, size, stream->after_unknown);
    } else {
        path->best[0] = stream->score;
        if (model->extras.rounds) choose_rounding(&model->unigram, path, cut);
        else sum_paths(model->unigram.endings, path, 0, cut);
        stream->score = *(path->best - cut);
        written = write_path(model, path, 0, cut, output, size, model->extras.rounds, stream->after_unknown);
    }
    if (written) stream->after_unknown = output[written - 1] == model->extras.unknown;
    ids->size += written * sizeof *output;
    return EQ_OK;
}

void eq_unigram_table_free(eq_unigram_table *table) {
    if (!table) return;
    eq_transitions_free(&table->transitions);
    eq_integer_costs_free(&table->costs);
    free(table);
}

/* Counts `size` more bytes, and returns the shared table or NULL. The thread whose text makes the table worth its cost
 * builds it. If that fails, the file's automaton goes on doing the work. */
static const eq_unigram_table *table_for(const eq_model *model, eq_word_cache *shared, size_t size) {
    eq_unigram_table *table = __atomic_load_n(&shared->unigram, __ATOMIC_ACQUIRE);
    if (table) return table;
    size_t pays = BYTES_THAT_PAY_FOR_A_STATE * (size_t)model->unigram.edges.count;
    size_t before = __atomic_fetch_add(&shared->unigram_bytes, size, __ATOMIC_RELAXED);
    if (before > pays || before + size <= pays || !(table = calloc(1, sizeof *table))) return NULL;
    if (eq_transitions_build(&model->vocabulary, &table->transitions, NULL) != EQ_OK) {
        free(table);
        return NULL;
    }
    eq_integer_costs_build(model, &table->transitions, &table->costs);
    __atomic_store_n(&shared->unigram, table, __ATOMIC_RELEASE);
    return table;
}

eq_status eq_best_path_feed(const eq_model *model, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                            eq_path_finder *finder, eq_buffer *ids, size_t *consumed, eq_error *error) {
    const eq_token_finder *unigram = &model->unigram;
    const eq_unigram_table *table = table_for(model, finder->shared, size);
    size_t at = 0;
    for (size_t block = BLOCK; at < size;) {
        size_t stop = size - at > block ? block : size - at;
        if (stop > INT32_MAX) return eq_fail(error, EQ_INVALID, "Tokens overlap for more than the limit of 2 GB.");
        while (at + stop < size && eq_continues(text[at + stop])) stop++;
        lattice path;
        EQ_TRY(make_lattice(unigram, stop, table != NULL, &finder->lattice, &path, error));
        size_t count = eq_decode_all(text + at, stop, path.codes), bytes = stop;
        find_tokens(unigram, table, &path, count);
        bool ends = at + stop == size;
        size_t cut = ends && last ? count : last_cut(unigram, table, &path, count);
        for (size_t rest = cut; rest < count; rest++) bytes -= size_of(path.codes[rest]);
        EQ_TRY(append_path(model, table, stream, &path, cut, bytes, ids, error));
        at += bytes;
        block = cut ? BLOCK : 2 * block;
        if (ends) break;
    }
    *consumed = at;
    return EQ_OK;
}

bool eq_best_path_takes_rows(const eq_model *model, eq_path_finder *finder, size_t size) {
    return eq_is_unsplit_unigram(model) && has_integer_costs(table_for(model, finder->shared, size));
}

/* Encodes `count` texts of `size` bytes in all, which start at `start`, in one lattice. */
static eq_status encode_rows(const eq_model *model, eq_path_finder *finder, const uint8_t *text, int64_t start,
                             size_t size, int64_t *offsets, size_t count, eq_buffer *ids, eq_error *error) {
    const eq_unigram_table *table = table_for(model, finder->shared, 0);
    lattice path;
    EQ_TRY(make_lattice(&model->unigram, size + count, true, &finder->lattice, &path, error));
    EQ_TRY(eq_buffer_reserve(ids, size * sizeof(uint32_t), error));
    size_t used = 0, row_ends[ROWS];
    for (size_t row = 0; row < count; row++) {
        int64_t from = row ? offsets[row - 1] : start;
        row_ends[row] = used += eq_decode_all(text + from, (size_t)(offsets[row] - from), path.codes + used);
        path.codes[used++] = EQ_SEPARATOR;
    }
    find_tokens(&model->unigram, table, &path, used);
    eq_integer_paths(&table->transitions, &table->costs, path.symbols, path.found, used, path.memory, path.lengths);
    for (size_t row = 0, from = 0; row < count; from = row_ends[row++] + 1) {
        size_t bytes = (size_t)(offsets[row] - start);
        uint32_t *output = (void *)(ids->data + ids->size);
        size_t written = write_integer_path(model, table, &path, from, row_ends[row], output, bytes, false);
        ids->size += written * sizeof *output;
        start = offsets[row];
        offsets[row] = (int64_t)(ids->size / sizeof *output);
    }
    return EQ_OK;
}

eq_status eq_best_path_rows(const eq_model *model, eq_path_finder *finder, const uint8_t *text, int64_t *offsets,
                            size_t count, eq_buffer *ids, eq_error *error) {
    int64_t start = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && end - first < ROWS && offsets[end - 1] - start < BLOCK) end++;
        int64_t stop = offsets[end - 1];
        size_t size = (size_t)(stop - start);
        EQ_TRY(encode_rows(model, finder, text, start, size, offsets + first, end - first, ids, error));
        start = stop;
    }
    return EQ_OK;
}
