/* The cheapest segmentation of any word, with the package's defaults: add-one smoothing, and morphs of up to 30
 * characters. Sums are taken in the package's order, so that ties fall the same way. */
#include <math.h>
#include <stdlib.h>

#include "morfessor/cost.h"
#include "morfessor/numbering.h"

enum { MAX = EQ_MORFESSOR_MAX_WORD, MAX_MORPH = 30 };

static const double SLACK = 1e-6; /* far more than rounding can move a bound */

struct eq_viterbi {
    eq_numbering alphabet, trie; /* an edge is its parent's number, then its letter's; the root is 0 */
    double *morph_costs;         /* by trie node; infinite where no morph ends */
    double *letter_logs;         /* by letter; 0 for letter 0, which is any other character */
    double spelling[MAX_MORPH + 1], log_tokens, new_type, weight, cost;
    double log_letters, per_nat, least_new; /* a new morph costs `least_new` or more, apart from its letters */
};

typedef struct {
    uint32_t letters[MAX], length;
    int64_t starts[MAX]; /* in `cuts` */
} word;

static eq_status no_memory(eq_error *error) { return eq_fail(error, EQ_NO_MEMORY, "no room for Morfessor's morphs"); }

/* `morph_costs` and `letter_logs` hold counts after this. */
static eq_status count_morphs(eq_viterbi *model, const eq_strings *morphs, const int64_t *counts,
                              eq_morph_totals *totals, eq_error *error) {
    for (size_t i = 0; i < morphs->count; i++) {
        uint32_t node = 0, letter;
        for (int64_t at = morphs->offsets[i], end = morphs->offsets[i + 1]; at < end; totals->letters++) {
            EQ_TRY(eq_numbering_add(&model->alphabet, eq_next_letter(morphs->data, &at, end), &letter, error));
            EQ_TRY(eq_numbering_add(&model->trie, (uint64_t)node << 32 | letter, &node, error));
            model->letter_logs[letter]++;
        }
        if (!node || model->morph_costs[node] > 0 || counts[i] < 1 ||
            counts[i] > MAX * EQ_MAX_WORD_TOKENS - totals->morph_tokens)
            return eq_fail(error, EQ_INVALID, "Morph %zu is empty, is listed twice or has an impossible count.", i + 1);
        model->morph_costs[node] = (double)counts[i];
        totals->morph_tokens += counts[i];
    }
    totals->morph_types = (int64_t)morphs->count;
    totals->letter_types = model->alphabet.count;
    return EQ_OK;
}

static void price(eq_viterbi *model, const eq_morph_totals *totals) {
    double morph_sum = 0, letter_sum = 0;
    model->log_tokens = eq_morfessor_log(totals->morph_tokens + totals->word_tokens + 1);
    for (uint32_t node = 0; node <= model->trie.count; node++) {
        int64_t count = (int64_t)model->morph_costs[node];
        morph_sum += eq_n_log_n(NULL, count);
        model->morph_costs[node] = count ? model->log_tokens - eq_morfessor_log(count + 1) : INFINITY;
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
    made->morph_costs = calloc(bound, sizeof *made->morph_costs);
    made->letter_logs = calloc(bound, sizeof *made->letter_logs);
    made->weight = corpus_weight;
    eq_morph_totals totals = {.word_tokens = word_tokens};
    eq_status status = made->morph_costs && made->letter_logs ? count_morphs(made, morphs, counts, &totals, error)
                                                              : no_memory(error);
    if (status != EQ_OK) {
        eq_viterbi_free(made);
        return status;
    }
    price(made, &totals);
    *model = made;
    return EQ_OK;
}

void eq_viterbi_free(eq_viterbi *model) {
    if (!model) return;
    eq_numbering_free(&model->alphabet);
    eq_numbering_free(&model->trie);
    free(model->morph_costs);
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

/* The cheapest ways to each position of a word. Of equal ones, that with the longest last morph stands. */
typedef struct {
    double best[MAX + 1];
    uint32_t from[MAX + 1];
    double bounds[MAX + 1]; /* running sums: two differ by at most what the letters between cost in a new morph */
} lattice;

/* A known morph is cheaper than the same one spelt out, so these need not be told from new ones. */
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

static void try_known_morphs(const eq_viterbi *model, const word *text, lattice *paths, uint32_t start) {
    const uint32_t last = text->length - start < MAX_MORPH ? text->length : start + MAX_MORPH;
    for (uint32_t end = start + 1, node = 0; end <= last; end++) {
        if (!(node = eq_numbering_find(&model->trie, (uint64_t)node << 32 | text->letters[end - 1]))) return;
        const double cost = paths->best[start] + model->morph_costs[node], old = paths->best[end];
        paths->from[end] += (start - paths->from[end]) & -(uint32_t)(cost < old);
        paths->best[end] = cost < old ? cost : old;
    }
}

static void cut(const eq_viterbi *model, const word *text, uint8_t *cuts) {
    if (text->length < 2 || text->length > MAX || !model->trie.count) return;
    lattice paths;
    paths.best[0] = paths.bounds[0] = 0;
    for (uint32_t i = 0; i < text->length; i++) {
        const double letter = model->log_letters - model->letter_logs[text->letters[i]];
        paths.bounds[i + 1] = paths.bounds[i] + letter * model->per_nat;
        paths.best[i + 1] = INFINITY;
        paths.from[i + 1] = 0;
    }
    double cheapest_start = 0; /* for a new morph, which this rules out at most positions */
    for (uint32_t end = 1; end <= text->length; end++) {
        try_known_morphs(model, text, &paths, end - 1);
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
