/* The morfessor package tries a split by changing the model and undoing it. Here a split is priced from
 * what it would add. */
#include "morfessor/resplit.h"

enum { MAX = EQ_MORFESSOR_MAX_WORD };

/* The prefixes or the suffixes of a spelling, by the position that bounds them. */
typedef struct {
    uint64_t keys[MAX + 1];
    double letter_sums[MAX + 1]; /* what the part adds to the letters' sum of n ln n, if it becomes a morph */
} parts;

/* The morphs at the leaves of the trees of a split's known parts. */
typedef struct {
    uint32_t nodes[MAX], uses[MAX], count;
} leaves;

static double count_letter(eq_forest *forest, eq_logs *logs, uint32_t letter) {
    int64_t before = forest->letter_counts[letter]++;
    return eq_n_log_n(logs, before + 1) - eq_n_log_n(logs, before);
}

static void measure_parts(eq_forest *forest, eq_logs *logs, const eq_split_node *node, parts *heads, parts *tails) {
    const uint32_t *text = forest->text + node->start;
    uint64_t sum = 0, power = 1;
    heads->letter_sums[0] = tails->letter_sums[node->length] = 0;
    for (uint32_t i = 0; i < node->length; i++) {
        sum = sum * forest->base + text[i];
        __builtin_prefetch(eq_forest_home(forest, heads->keys[i + 1] = sum));
        heads->letter_sums[i + 1] = heads->letter_sums[i] + count_letter(forest, logs, text[i]);
    }
    for (uint32_t i = 0; i < node->length; i++) forest->letter_counts[text[i]]--;
    sum = 0;
    for (uint32_t i = node->length; i-- > 0; power *= forest->base) {
        sum += text[i] * power;
        __builtin_prefetch(eq_forest_home(forest, tails->keys[i] = sum));
        tails->letter_sums[i] = tails->letter_sums[i + 1] + count_letter(forest, logs, text[i]);
    }
    for (uint32_t i = 0; i < node->length; i++) forest->letter_counts[text[i]]--;
}

static void gather(const eq_forest *forest, uint32_t node, leaves *found) {
    for (; forest->nodes[node].left; node = forest->nodes[node].right) gather(forest, forest->nodes[node].left, found);
    for (uint32_t i = 0; i < found->count; i++) {
        if (found->nodes[i] != node) continue;
        found->uses[i]++;
        return;
    }
    found->nodes[found->count] = node;
    found->uses[found->count++] = 1;
}

/* Returns where to split a node, or 0 to keep it whole. Its `count` has already been taken out of the model. */
static uint32_t best_split(eq_forest *forest, eq_logs *logs, double weight, const eq_split_node *node, int64_t count) {
    parts heads, tails;
    measure_parts(forest, logs, node, &heads, &tails);
    uint32_t length = node->length, best = 0;
    const uint32_t *text = forest->text + node->start;
    double new_morph = eq_n_log_n(logs, count);

    eq_morph_totals totals = forest->totals;
    totals.morph_tokens += count;
    totals.morph_types++;
    totals.letters += length;
    double lowest = eq_morph_cost(logs, &totals, weight, new_morph, heads.letter_sums[length]);

    /* All splits into two different new morphs cost the same, and the last of equal splits wins. */
    uint32_t known[MAX][2], places[MAX], place_count = 0, both_new = 0;
    for (uint32_t at = 1; at < length; at++) {
        known[at][0] = eq_forest_find(forest, node->start, at, heads.keys[at]);
        known[at][1] = eq_forest_find(forest, node->start + at, length - at, tails.keys[at]);
        const bool special = known[at][0] | known[at][1] | (heads.keys[at] == tails.keys[at]);
        places[place_count] = at;
        place_count += special;
        both_new = special ? both_new : at;
    }
    places[place_count] = both_new;
    place_count += both_new != 0;
    for (uint32_t place = 0; place < place_count; place++) {
        const uint32_t at = places[place], head = known[at][0], tail = known[at][1];
        const bool twice = 2 * at == length && !head && !memcmp(text, text + at, at * sizeof *text);
        const int fresh = !head + !tail;
        totals = forest->totals;
        totals.morph_tokens += fresh * count;
        totals.morph_types += fresh - twice;
        totals.letters += (head ? 0 : at) + (tail || twice ? 0 : length - at);
        double morph_sum = twice ? eq_n_log_n(logs, 2 * count) : fresh * new_morph, letter_sum = 0;
        if (!head)
            letter_sum = heads.letter_sums[tail || twice ? at : length];
        else if (!tail)
            letter_sum = tails.letter_sums[at];

        leaves found;
        found.count = 0;
        if (head) gather(forest, head, &found);
        if (tail) gather(forest, tail, &found);
        for (uint32_t i = 0; i < found.count; i++) {
            int64_t before = forest->nodes[found.nodes[i]].count, added = found.uses[i] * count;
            totals.morph_tokens += added;
            morph_sum += eq_n_log_n(logs, before + added) - eq_n_log_n(logs, before);
        }
        double cost = eq_morph_cost(logs, &totals, weight, morph_sum, letter_sum);
        if (cost < lowest || (cost == lowest && at > best)) {
            lowest = cost;
            best = at;
        }
    }
    return best;
}

static inline void prefetch_part(const eq_forest *forest, uint64_t key, bool node) {
    if (node) __builtin_prefetch(&forest->nodes[eq_forest_guess(forest, key)]);
    else __builtin_prefetch(eq_forest_home(forest, key));
}

void eq_forest_prefetch(const eq_forest *forest, uint32_t node, bool nodes) {
    const eq_split_node *tree = &forest->nodes[node];
    const uint32_t *first = forest->text + tree->start, *last = first + tree->length - 1;
    __builtin_prefetch(&forest->nodes[tree->left]);
    __builtin_prefetch(&forest->nodes[tree->right]);
    uint64_t head = 0, tail = 0, power = 1;
    for (uint32_t i = 0; i + 1 < tree->length; i++, power *= forest->base) {
        head = head * forest->base + first[i];
        tail += *(last - i) * power;
        prefetch_part(forest, head, nodes);
        prefetch_part(forest, tail, nodes);
    }
}

eq_status eq_forest_resplit(eq_forest *forest, eq_logs *logs, double corpus_weight, uint32_t node, eq_error *error) {
    const eq_split_node old = forest->nodes[node];
    if (old.length == 1 || (forest->skips && old.epoch == forest->epoch)) return EQ_OK;
    forest->nodes[node].epoch = forest->epoch;
    eq_forest_add(forest, node, -old.count);
    uint32_t at = best_split(forest, logs, corpus_weight, &old, old.count), left = 0, right = 0;
    if (at) {
        EQ_TRY(eq_forest_intern(forest, old.start, at, &left, error));
        EQ_TRY(eq_forest_intern(forest, old.start + at, old.length - at, &right, error));
    }
    forest->nodes[node].left = left;
    forest->nodes[node].right = right;
    eq_forest_add(forest, node, old.count);
    if (left) EQ_TRY(eq_forest_resplit(forest, logs, corpus_weight, left, error));
    if (right != left) EQ_TRY(eq_forest_resplit(forest, logs, corpus_weight, right, error));
    return EQ_OK;
}
