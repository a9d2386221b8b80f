/* The cheapest segmentation of any word, with the morfessor package's defaults: add-one smoothing, and morphs of up to
 * 30 characters. Sums are taken in the package's order, so that ties fall the same way. */
#include <math.h>
#include <stdlib.h>

#include "morfessor/cost.h"
#include "morfessor/morph_trie.h"

enum { MAX = EQ_MORFESSOR_MAX_WORD, MAX_MORPH = 30 };

static const double SLACK = 1e-6; /* far more than rounding can move a bound */

struct eq_viterbi {
    eq_numbering alphabet;
    eq_morph_cell *cells; /* the trie of the morphs, or NULL if there are none */
    double *letter_logs;  /* by letter; 0 for letter 0, which is any other character */
    double spelling[MAX_MORPH + 1], log_tokens, new_type, weight, cost;
    double log_letters, per_nat, least_new; /* a new morph costs `least_new` or more, apart from its letters */
};

typedef struct {
    uint32_t letters[MAX], length;
    int64_t starts[MAX]; /* in `cuts` */
} word;

static eq_status no_memory(eq_error *error) { return eq_fail(error, EQ_NO_MEMORY, "no room for Morfessor's morphs"); }

/* The morphs' trie while it is being built. */
typedef struct {
    eq_numbering edges;
    double *costs; /* by node; infinite where no morph ends */
} draft;

/* Builds the trie, and leaves counts in its `costs` and in the model's `letter_logs`. */
static eq_status count_morphs(eq_viterbi *model, draft *trie, const eq_strings *morphs, const int64_t *counts,
                              eq_morph_totals *totals, eq_error *error) {
    for (size_t i = 0; i < morphs->count; i++) {
        uint32_t node = 0, letter;
        for (int64_t at = morphs->offsets[i], end = morphs->offsets[i + 1]; at < end; totals->letters++) {
            EQ_TRY(eq_numbering_add(&model->alphabet, eq_next_letter(morphs->data, &at, end), &letter, error));
            EQ_TRY(eq_numbering_add(&trie->edges, eq_morph_edge(node, letter), &node, error));
            model->letter_logs[letter]++;
        }
        if (!node || trie->costs[node] > 0 || counts[i] < 1 ||
            counts[i] > MAX * EQ_MAX_WORD_TOKENS - totals->morph_tokens)
            return eq_fail(error, EQ_INVALID, "Morph %zu is empty, is listed twice or has an impossible count.", i + 1);
        trie->costs[node] = (double)counts[i];
        totals->morph_tokens += counts[i];
    }
    totals->morph_types = (int64_t)morphs->count;
    totals->letter_types = model->alphabet.count;
    return EQ_OK;
}

/* Turns the counts into costs. */
static void price(eq_viterbi *model, draft *trie, const eq_morph_totals *totals) {
    double morph_sum = 0, letter_sum = 0;
    model->log_tokens = eq_morfessor_log(totals->morph_tokens + totals->word_tokens + 1);
    for (uint32_t node = 0; node <= trie->edges.count; node++) {
        int64_t count = (int64_t)trie->costs[node];
        morph_sum += eq_n_log_n(NULL, count);
        trie->costs[node] = count ? model->log_tokens - eq_morfessor_log(count + 1) : INFINITY;
    }
    for (uint32_t letter = 1; letter <= model->alphabet.count; letter++) {
        int64_t count = (int64_t)model->letter_logs[letter];
        letter_sum += eq_n_log_n(NULL, count);
        model->letter_logs[letter] = eq_morfessor_log(count);
    }
    int64_t types = totals->morph_types;
    model->new_type = eq_n_log_n(NULL, types + 1) - eq_n_log_n(NULL, types);
    for (int length = 1; length <= MAX_MORPH; length++)
        model->spelling[length] =
            (length + 1) * eq_morfessor_log(totals->letters + length + 1) - eq_morfessor_log(types + 1);
    model->log_letters = eq_morfessor_log(totals->letters + 2);
    model->per_nat = 1 / model->weight;
    const double least_spelling = model->new_type + model->log_letters - eq_morfessor_log(types + 1);
    model->least_new = model->log_tokens - SLACK + (least_spelling - SLACK) * model->per_nat;
    model->cost = eq_morph_cost(NULL, totals, model->weight, morph_sum, letter_sum);
}

eq_status eq_viterbi_new(const eq_strings *morphs, const int64_t *counts, int64_t word_tokens, double corpus_weight,
                         eq_viterbi **model, eq_error *error) {
    *model = NULL;
    if (word_tokens < 0 || word_tokens > EQ_MAX_WORD_TOKENS || !(corpus_weight > 0))
        return eq_fail(error, EQ_INVALID, "A Morfessor model needs a count of words and a positive corpus weight.");
    eq_viterbi *made = calloc(1, sizeof *made);
    if (!made) return no_memory(error);
    size_t bound = (size_t)(morphs->offsets[morphs->count] - morphs->offsets[0]) + 1;
    draft trie = {.costs = calloc(bound, sizeof *trie.costs)};
    made->letter_logs = calloc(bound, sizeof *made->letter_logs);
    made->weight = corpus_weight;
    eq_morph_totals totals = {.word_tokens = word_tokens};
    eq_status status = trie.costs && made->letter_logs ? count_morphs(made, &trie, morphs, counts, &totals, error)
                                                       : no_memory(error);
    if (status == EQ_OK) price(made, &trie, &totals);
    if (status == EQ_OK && trie.edges.count)
        status = eq_morph_trie_pack(&trie.edges, trie.costs, made->alphabet.count + 1, MAX_MORPH, &made->cells, error);
    eq_numbering_free(&trie.edges);
    free(trie.costs);
    if (status == EQ_OK) *model = made;
    else eq_viterbi_free(made);
    return status;
}

void eq_viterbi_free(eq_viterbi *model) {
    if (!model) return;
    eq_numbering_free(&model->alphabet);
    free(model->cells);
    free(model->letter_logs);
    free(model);
}

double eq_viterbi_model_cost(const eq_viterbi *model) { return model->cost; }

/* A morph that the model lacks pays for its own spelling. */
static double new_morph_cost(const eq_viterbi *model, const uint32_t *letters, uint32_t length) {
    double spelling = model->spelling[length];
    for (uint32_t i = 0; i < length; i++) spelling -= model->letter_logs[letters[i]];
    return model->log_tokens + (model->new_type + spelling) / model->weight;
}

/* The cheapest segmentation up to each position of a word. Of equal ones, the one with the longest last morph wins. */
typedef struct {
    double best[MAX + 1];
    uint32_t from[MAX + 1];
    double bounds[MAX + 1]; /* running sums: two differ by at most what the letters between cost in a new morph */
} lattice;

/* Tries each stretch that ends at `end` as a new morph. A known morph may be among them: it is cheaper as itself. */
static void try_new_morphs(const eq_viterbi *model, const word *text, lattice *paths, uint32_t end) {
    for (uint32_t start = end > MAX_MORPH ? end - MAX_MORPH : 0; start < end; start++) {
        const double least = paths->best[start] - paths->bounds[start] + paths->bounds[end] + model->least_new;
        if (least > paths->best[end]) continue;
        const double cost = paths->best[start] + new_morph_cost(model, text->letters + start, end - start);
        if (cost < paths->best[end] || (cost == paths->best[end] && start < paths->from[end])) {
            paths->best[end] = cost;
            paths->from[end] = start;
        }
    }
}

/* A walk down the trie, along the letters from `start` on. */
typedef struct {
    uint32_t base, start;
} walk;

/* Moves each of `count` walks on by the letter before `end`, and returns how many go on. The walks are in the order of
 * their starts. None waits for another and no step branches, so their memory reads overlap. */
static uint32_t try_known_morphs(const eq_morph_cell *cells, uint32_t letter, walk *walks, uint32_t count,
                                 lattice *paths, uint32_t end) {
    static const double UNLESS_FOUND[] = {INFINITY, 0};
    double best = INFINITY;
    uint32_t from = 0, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        const walk own = walks[i];
        const eq_morph_cell cell = cells[own.base + letter];
        const bool found = cell.letter == letter;
        const double cost = paths->best[own.start] + (cell.cost + UNLESS_FOUND[found]);
        from += (own.start - from) & -(uint32_t)(cost < best);
        best = cost < best ? cost : best;
        walks[kept] = (walk){cell.base, own.start};
        kept += found;
    }
    paths->best[end] = best;
    paths->from[end] = from;
    return kept;
}

static void cut(const eq_viterbi *model, const word *text, uint8_t *cuts) {
    if (text->length < 2 || text->length > MAX || !model->cells) return;
    lattice paths;
    paths.best[0] = paths.bounds[0] = 0;
    walk walks[MAX];
    double cheapest_start = 0; /* a lower bound, which rules out a new morph at most positions */
    for (uint32_t end = 1, count = 0; end <= text->length; end++) {
        const uint32_t letter = text->letters[end - 1];
        paths.bounds[end] = paths.bounds[end - 1] + (model->log_letters - model->letter_logs[letter]) * model->per_nat;
        walks[count] = (walk){0, end - 1};
        count = try_known_morphs(model->cells, letter, walks, count + 1, &paths, end);
        if (!(cheapest_start + paths.bounds[end] + model->least_new > paths.best[end]))
            try_new_morphs(model, text, &paths, end);
        const double start = paths.best[end] - paths.bounds[end];
        cheapest_start = start < cheapest_start ? start : cheapest_start;
    }
    for (uint32_t at = paths.from[text->length]; at; at = paths.from[at]) cuts[text->starts[at]] = 1;
}

static void cut_strings(const eq_viterbi *model, const eq_strings *strings, bool by_runs, uint8_t *cuts) {
    word current;
    for (size_t i = 0; i < strings->count; i++) {
        current.length = 0;
        for (int64_t at = strings->offsets[i], end = strings->offsets[i + 1]; at < end;) {
            int64_t start = at - strings->offsets[0];
            uint32_t letter = eq_numbering_find(&model->alphabet, eq_next_letter(strings->data, &at, end));
            if (by_runs && !letter) {
                cut(model, &current, cuts);
                current.length = 0;
            } else if (current.length < MAX) {
                current.starts[current.length] = start;
                current.letters[current.length++] = letter;
            } else {
                current.length = MAX + 1;
            }
        }
        cut(model, &current, cuts);
    }
}

eq_status eq_viterbi_cut_words(const eq_viterbi *model, const eq_strings *words, uint8_t *cuts, eq_error *error) {
    (void)error;
    cut_strings(model, words, false, cuts);
    return EQ_OK;
}

eq_status eq_viterbi_cut_text(const eq_viterbi *model, const eq_strings *texts, uint8_t *cuts, eq_error *error) {
    (void)error;
    cut_strings(model, texts, true, cuts);
    return EQ_OK;
}
