#include "runtime/viterbi.h"

#include "text/unicode.h"

/* A block's arrays stay in the processor's cache. SEPARATOR, between two words, is in no token. */
enum { BLOCK = 8192, LANES = 32, PREFETCH = 24, SEPARATOR = EQ_CODE_POINTS };
enum { CHARACTERS_THAT_PAY_FOR_A_STATE = 24 };

/* SentencePiece brings its 32-bit sums back to zero when they pass this. */
#define RESET_ABOVE 100000.0

/* Position p lies after p characters. The arrays but `best` speak of the character that starts there. */
typedef struct {
    /* best[-p] is the highest sum up to position p, so that a token's length is an index from its end. `longest` more
     * may be read after best[0]. */
    double *best;
    uint32_t *codes, *symbols;
    uint32_t *found; /* first a state, and then an index of endings */
} lattice;

static eq_status make_lattice(const eq_token_finder *unigram, size_t most, bool with_symbols, eq_buffer *scratch,
                              lattice *made, eq_error *error) {
    most += PREFETCH + 1;
    size_t size = (unigram->longest + most) * sizeof(double) + (2 + (size_t)with_symbols) * most * sizeof(uint32_t);
    EQ_TRY(eq_buffer_reserve(scratch, size, error));
    made->best = (double *)(void *)scratch->data + most - 1;
    memset(made->best + 1, 0, unigram->longest * sizeof(double));
    made->codes = (void *)(made->best + 1 + unigram->longest);
    made->found = made->codes + most;
    made->symbols = made->found + most;
    return EQ_OK;
}

/* Decodes the characters that start before `stop`, and returns how many there are. */
static size_t decode(const uint8_t *text, size_t size, size_t stop, uint32_t *codes) {
    size_t count = 0;
    for (size_t at = 0; at < stop;) {
        uint64_t eight = UINT64_MAX;
        if (stop - at >= sizeof eight) memcpy(&eight, text + at, sizeof eight);
        if (!(eight & UINT64_MAX / 255 * 128)) {
            for (size_t byte = 0; byte < sizeof eight; byte++) codes[count + byte] = (uint8_t)(eight >> 8 * byte);
            count += sizeof eight, at += sizeof eight;
            continue;
        }
        eq_char next = eq_decode(text, size, at);
        codes[count++] = next.code;
        at += next.size;
    }
    return count;
}

static inline size_t size_of(uint32_t code) { return (size_t)1 + (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF); }

/* A walk through the file's automaton, or through its double array. What it needs next is asked for a turn ahead. */
typedef struct {
    size_t at;
    union {
        struct {
            const uint64_t *slot; /* where its next edge would be */
            uint64_t key;
        };
        struct {
            uint32_t next, fail; /* the cells of its next state, if there is an edge and if not */
        };
    };
} walk;

/* A copy of all that a step reads, which its stores cannot alias. */
typedef struct {
    eq_token_finder finder;
    const eq_state *states; /* NULL for the file's automaton */
    const uint32_t *text;   /* code points, or with `states` symbols */
    uint32_t *found;
} search;

static inline void enter_state(const search *in, walk *walker, uint32_t state, size_t at) {
    walker->at = at;
    if (in->states) {
        eq_state entered = in->states[state];
        walker->fail = entered.fail;
        __builtin_prefetch(in->states + (walker->next = entered.base + in->text[at]));
    } else {
        uint64_t key = walker->key = eq_pair_key(state, in->text[at]);
        __builtin_prefetch(in->finder.fails + state);
        __builtin_prefetch(walker->slot = in->finder.edges.slots + eq_pairs_find(&in->finder.edges, key));
    }
}

/* Takes an edge or else a failure link, without a branch. */
static inline void advance(const search *in, walk *walker) {
    size_t at = walker->at;
    if (in->states) {
        uint32_t next = walker->next, fail = walker->fail, hit = in->states[next].symbol == in->text[at];
        in->found[at] = in->states[next].endings;
        enter_state(in, walker, fail ^ ((fail ^ next) & -hit), at + hit);
    } else {
        uint64_t edge = *walker->slot ^ walker->key << EQ_RANK_BITS;
        uint32_t state = (uint32_t)(walker->key >> EQ_ID_BITS);
        uint32_t hit = edge < EQ_NO_RANK, child = in->found[at] = ((uint32_t)edge + 1) & -hit;
        enter_state(in, walker, child | (in->finder.fails[state] & (hit - 1)), at + (hit | !state));
    }
}

/* Each step waits for memory, so walks start at several places and take turns. One starts a token's length early, to
 * be in the right state when its share begins; what it writes until then, the walk before it corrects later. */
static inline __attribute__((always_inline)) void walk_all(const search *in, size_t count) {
    size_t ends[LANES], longest = in->finder.longest, lanes = count / (2 * longest);
    lanes = lanes > LANES ? LANES : lanes ? lanes : 1;
    walk walks[LANES];
    for (size_t lane = 0; lane < lanes; lane++) {
        enter_state(in, walks + lane, 0, lane ? ends[lane - 1] - longest : 0);
        ends[lane] = count * (lane + 1) / lanes;
    }
    while (lanes) {
        size_t turns = SIZE_MAX, kept = 0;
        for (size_t lane = 0; lane < lanes; lane++)
            if (ends[lane] - walks[lane].at < turns) turns = ends[lane] - walks[lane].at;
        while (turns--)
            for (walk *walker = walks; walker < walks + lanes; walker++) advance(in, walker);
        for (size_t lane = 0; lane < lanes; lane++) {
            walks[kept] = walks[lane];
            ends[kept] = ends[lane];
            kept += walks[lane].at < ends[lane];
        }
        lanes = kept;
    }
    memset(in->found + count, 0, PREFETCH * sizeof *in->found);
}

static void find_endings(const eq_token_finder *finder, const lattice *path, size_t count) {
    uint32_t *found = path->found;
    path->codes[count] = SEPARATOR; /* a walk looks one character past its end */
    walk_all(&(search){*finder, NULL, path->codes, found}, count);
    for (size_t at = 0; at < count; at++) found[at] = found[at] ? finder->edges.made[found[at] - 1] : 0;
}

/* The same by the double array, which has been built. */
static void find_endings_in(const eq_token_finder *finder, eq_transitions table, const lattice *path, size_t count) {
    const uint32_t *codes = path->codes;
    uint32_t *symbols = path->symbols;
    for (size_t at = 0; at < count; at++)
        symbols[at] = table.symbols[codes[at] < table.last_code ? codes[at] : table.last_code];
    symbols[count] = EQ_OTHER_SYMBOL;
    walk_all(&(search){*finder, table.states, symbols, path->found}, count);
}

static inline double larger(double a, double b) { return b > a ? b : a; }

/* The highest sum at `here` through any entry but the last. */
static inline double longer_sum(const eq_endings *list, const double *here) {
    double most = here[eq_step_length(list->steps[0])] + list->scores[0];
    for (int entry = 1; entry < EQ_ENDINGS - 1; entry++)
        most = larger(most, here[eq_step_length(list->steps[entry])] + list->scores[entry]);
    return most;
}

/* Only the sums are kept: `last_step` finds the token again at the few places that the best path touches. */
static void sum_paths(const eq_endings *endings, const lattice *path, size_t from, size_t to) {
    double *best = path->best;
    const uint32_t *found = path->found;
    double before = *(best - from); /* waiting for the store of this one would set the pace */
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
        if (!list->more) return list->steps[0]; /* only for a score that is no number */
    }
}

/* SentencePiece's arithmetic, where rounding can decide. It shifts the sums that it has begun when it resets, so those
 * of tokens that span a reset are rounded first and shifted afterwards. Leaves each position's step in `found`. */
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

/* Follows the best path back, and writes its ids to `ids`, which has room for `size`: one for each byte. */
static size_t write_path(const eq_model *model, const lattice *path, size_t from, size_t to, uint32_t *ids, size_t size,
                         bool rounded, bool after_unknown) {
    uint32_t *first = ids + size;
    while (to > from) {
        uint32_t step = rounded ? path->found[to - 1] : last_step(model->unigram.endings, path, to);
        if (eq_step_id(step) == EQ_MAX_TOKENS) first = write_unknown(model, path->codes[to - 1], first);
        else *--first = eq_step_id(step);
        to -= eq_step_length(step) < to - from ? eq_step_length(step) : to - from;
    }
    size_t count = 0;
    for (uint32_t unknown = model->extras.fuses ? model->extras.unknown : EQ_NO_ID; first < ids + size; first++) {
        bool is_unknown = (ids[count] = *first) == unknown;
        count += !(is_unknown & after_unknown);
        after_unknown = is_unknown;
    }
    return count;
}

eq_status eq_best_path_words(const eq_model *model, const uint8_t *const *words, eq_sequence *sequences, size_t count,
                             eq_buffer *scratch, eq_error *error) {
    size_t most = count, used = 0;
    for (size_t word = 0; word < count; word++) most += sequences[word].count;
    if (most > INT32_MAX) return eq_fail(error, EQ_INVALID, "A word of %zu bytes is over the limit of 2 GB.", most);
    lattice path;
    EQ_TRY(make_lattice(&model->unigram, most, false, scratch, &path, error));
    for (size_t word = 0; word < count; word++) {
        size_t length = decode(words[word], sequences[word].count, sequences[word].count, path.codes + used);
        sequences[word].ids[0] = (uint32_t)length;
        used += length;
        path.codes[used++] = SEPARATOR;
    }
    find_endings(&model->unigram, &path, used);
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

/* The last position, or 0, that no token spans, whatever follows these characters. */
static size_t last_cut(const eq_token_finder *unigram, const lattice *path, size_t count) {
    size_t reach = count + 1 > unigram->longest ? count + 1 - unigram->longest : 0;
    for (size_t at = count; at > reach; at--) {
        size_t length = eq_step_length(unigram->endings[path->found[at - 1]].steps[0]);
        if (at < reach + length) reach = length < at ? at - length : 0;
    }
    return reach;
}

eq_status eq_best_path_feed(const eq_model *model, eq_stream *stream, const uint8_t *text, size_t size, bool last,
                            eq_path_finder *finder, eq_buffer *ids, size_t *consumed, eq_error *error) {
    const eq_token_finder *unigram = &model->unigram;
    size_t at = 0;
    for (size_t block = BLOCK; at < size;) {
        size_t stop = size - at > block ? block : size - at;
        if (stop > INT32_MAX) return eq_fail(error, EQ_INVALID, "Tokens overlap for more than the limit of 2 GB.");
        while (at + stop < size && eq_continues(text[at + stop])) stop++;
        lattice path;
        EQ_TRY(make_lattice(unigram, stop, finder->table.states != NULL, &finder->lattice, &path, error));
        size_t count = decode(text + at, size - at, stop, path.codes), bytes = stop;
        if (finder->table.states) find_endings_in(unigram, finder->table, &path, count);
        else find_endings(unigram, &path, count);
        size_t pays = CHARACTERS_THAT_PAY_FOR_A_STATE * (size_t)unigram->edges.count;
        if (finder->characters <= pays && (finder->characters += count) > pays)
            eq_transitions_build(unigram, &finder->table);
        bool ends = at + stop == size;
        size_t cut = ends && last ? count : last_cut(unigram, &path, count);
        for (size_t rest = cut; rest < count; rest++) bytes -= size_of(path.codes[rest]);
        path.best[0] = stream->score;
        if (model->extras.rounds) choose_rounding(unigram, &path, cut);
        else sum_paths(unigram->endings, &path, 0, cut);
        stream->score = *(path.best - cut);
        EQ_TRY(eq_buffer_reserve(ids, bytes * sizeof(uint32_t), error));
        uint32_t *output = (void *)(ids->data + ids->size);
        size_t written = write_path(model, &path, 0, cut, output, bytes, model->extras.rounds, stream->after_unknown);
        if (written) stream->after_unknown = output[written - 1] == model->extras.unknown;
        ids->size += written * sizeof *output;
        at += bytes;
        block = cut ? BLOCK : 2 * block;
        if (ends) break;
    }
    *consumed = at;
    return EQ_OK;
}

void eq_path_finder_free(eq_path_finder *finder) {
    eq_buffer_free(&finder->lattice);
    eq_transitions_free(&finder->table);
}
