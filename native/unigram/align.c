/* Measures how well the encoder's path through a word agrees with its morphemes, and what each token adds to that. */
#include <stdlib.h>

#include "unigram/lattice.h"

enum { POSITIONS = EQ_UNIGRAM_WORD_CHARS + 1, MOST_ARCS = POSITIONS * EQ_UNIGRAM_MAX_CHARS };

/* A cost packs three numbers, from the highest bits down: the number of tokens, the agreement if it counts, and the sum
 * of the ties. None can overflow into the one above it. */
#define TOKEN_COST (INT64_C(1) << 32)
#define AGREEMENT_COST (-(INT64_C(1) << 16))

#define NO_TOKEN UINT32_MAX

typedef struct {
    uint32_t start, end, token; /* NO_TOKEN stands for a character that falls back to bytes */
    int64_t cost;
} arc;

/* The best path between a position and one end of the word. */
typedef struct {
    int64_t cost;
    int32_t agreement; /* summed over the cuts strictly between the two */
    uint32_t arc;      /* the index of the path's arc that touches this position */
} path;

typedef struct {
    const eq_unigram *vocabulary;
    const uint8_t *ties, *boundaries;
    const eq_strings *words;
    const int64_t *weights;
    eq_unigram_agreement *agreement;
    eq_unigram_overlap *overlap;
    const eq_unigram_candidates *candidates;
    uint32_t size, arc_count;
    int32_t cut[POSITIONS]; /* the agreement of a cut at each position: 0 at the word's ends */
    arc arcs[MOST_ARCS];    /* by end, and then by start */
    path before[POSITIONS], after[POSITIONS], ideal[POSITIONS];
} alignment;

static void list_arcs(alignment *word, const eq_lattice *lattice) {
    const uint8_t *boundaries = word->boundaries + (word->words->offsets[lattice->row] - word->words->offsets[0]);
    word->size = lattice->size;
    word->arc_count = 0;
    word->cut[0] = word->cut[word->size] = 0;
    for (uint32_t end = 1; end <= word->size; end++) {
        if (end < word->size)
            word->cut[end] = boundaries[lattice->offsets[end]] ? EQ_UNIGRAM_AT_BOUNDARY : EQ_UNIGRAM_OFF_BOUNDARY;
        for (uint32_t hit = lattice->hits[end]; hit; hit = word->vocabulary->table.shorter[eq_hit_key(hit)]) {
            uint32_t token = eq_hit_key(hit) - 1;
            word->arcs[word->arc_count++] = (arc){end - eq_hit_length(hit), end, token, TOKEN_COST + word->ties[token]};
        }
        if (!eq_lattice_is_token(lattice, end - 1, end)) {
            int64_t cost = TOKEN_COST * eq_lattice_bytes(lattice, end - 1, end);
            word->arcs[word->arc_count++] = (arc){end - 1, end, NO_TOKEN, cost};
        }
    }
}

static inline void relax(path *best, path from, int64_t cost, int32_t cut, uint32_t index) {
    if (from.cost + cost < best->cost) *best = (path){from.cost + cost, from.agreement + cut, index};
}

static void find_paths(alignment *word) {
    for (uint32_t at = 0; at <= word->size; at++)
        word->before[at] = word->after[at] = word->ideal[at] = (path){INT64_MAX, 0, 0};
    word->before[0].cost = word->ideal[0].cost = word->after[word->size].cost = 0;
    for (uint32_t i = 0; i < word->arc_count; i++) {
        arc next = word->arcs[i];
        int32_t cut = word->cut[next.start];
        relax(&word->before[next.end], word->before[next.start], next.cost, cut, i);
        relax(&word->ideal[next.end], word->ideal[next.start], next.cost + AGREEMENT_COST * cut, cut, i);
    }
    for (uint32_t i = word->arc_count; i--;) {
        arc next = word->arcs[i];
        relax(&word->after[next.start], word->after[next.end], next.cost, word->cut[next.end], i);
    }
}

/* The agreement of the best path that has a token from `start` to `end`. */
static inline int32_t agreement_through(const alignment *word, uint32_t start, uint32_t end) {
    return word->before[start].agreement + word->cut[start] + word->cut[end] + word->after[end].agreement;
}

/* Every path has exactly one arc over the last character of the arc `used`, so the best other such arc decides. */
static int32_t agreement_without(const alignment *word, uint32_t used) {
    uint32_t end = word->arcs[used].end, first = used;
    int32_t agreement = word->before[word->size].agreement;
    int64_t best = INT64_MAX;
    while (first && word->arcs[first - 1].end == end) first--;
    for (uint32_t i = first; i < word->arc_count; i++) {
        arc other = word->arcs[i];
        if (other.start >= end || i == used) continue;
        int64_t cost = word->before[other.start].cost + other.cost + word->after[other.end].cost;
        if (cost < best) best = cost, agreement = agreement_through(word, other.start, other.end);
    }
    return agreement;
}

static eq_status propose_morphemes(const alignment *word, const eq_lattice *lattice, int64_t weight, eq_error *error) {
    path best = word->before[word->size];
    for (uint32_t start = 0; start < word->size; start++) {
        if (word->cut[start] < 0) continue;
        for (uint32_t end = start + 2; end <= word->size && end - start <= EQ_UNIGRAM_MAX_CHARS; end++) {
            if (word->cut[end] < 0 || end - start == word->size || eq_lattice_is_token(lattice, start, end)) continue;
            int64_t tokens = (word->before[start].cost + word->after[end].cost) / TOKEN_COST + 1;
            int32_t gain = agreement_through(word, start, end) - best.agreement;
            if (gain > 0 && tokens <= best.cost / TOKEN_COST)
                EQ_TRY(eq_lattice_propose(lattice, start, end, weight * gain, word->candidates, error));
        }
    }
    return EQ_OK;
}

static eq_status align_word(void *context, const eq_lattice *lattice, eq_error *error) {
    alignment *word = context;
    if (lattice->size > EQ_UNIGRAM_WORD_CHARS) return EQ_OK;
    list_arcs(word, lattice);
    find_paths(word);
    int64_t weight = word->weights[lattice->row];
    for (uint32_t at = 1; at < word->size; at++) word->overlap->boundaries += word->cut[at] > 0 ? weight : 0;
    for (uint32_t end = word->size; end; end = word->arcs[word->before[end].arc].start) {
        uint32_t used = word->before[end].arc, token = word->arcs[used].token;
        word->overlap->cuts += end < word->size ? weight : 0;
        word->overlap->shared += word->cut[end] > 0 ? weight : 0;
        if (token == NO_TOKEN) continue;
        word->agreement[token].uses += weight;
        word->agreement[token].loss += weight * (word->before[word->size].agreement - agreement_without(word, used));
    }
    for (uint32_t end = word->size; end; end = word->arcs[word->ideal[end].arc].start) {
        uint32_t token = word->arcs[word->ideal[end].arc].token;
        if (token != NO_TOKEN) word->agreement[token].wanted += weight;
    }
    return word->candidates ? propose_morphemes(word, lattice, weight, error) : EQ_OK;
}

eq_status eq_unigram_align(const eq_unigram *vocabulary, const uint8_t *ties, const eq_strings *words,
                           const int64_t *weights, const uint8_t *boundaries, eq_unigram_agreement *agreement,
                           eq_unigram_overlap *overlap, const eq_unigram_candidates *candidates, eq_error *error) {
    alignment *word = malloc(sizeof *word);
    if (!word) return eq_fail(error, EQ_NO_MEMORY, "no room for a search");
    word->vocabulary = vocabulary;
    word->ties = ties;
    word->boundaries = boundaries;
    word->words = words;
    word->weights = weights;
    word->agreement = agreement;
    word->overlap = overlap;
    word->candidates = candidates;
    eq_status status = eq_lattice_each(vocabulary, words, false, align_word, word, error);
    free(word);
    return status;
}
