/* The cost of a model, as the morfessor package defines it, and a memory of recent logarithms. */
#ifndef EQ_MORFESSOR_COST_H
#define EQ_MORFESSOR_COST_H

#include "equitok/morfessor.h"

/* A word yields at most EQ_MORFESSOR_MAX_WORD morphs, so below this every total fits an int64. */
#define EQ_MAX_WORD_TOKENS (INT64_C(1) << 55)

enum { EQ_LOG_SLOTS = 4096 };

/* Starts as all zeros. The totals change little from word to word, so nearly every logarithm is found here. */
typedef struct {
    struct {
        int64_t count;
        double log;
    } slots[EQ_LOG_SLOTS];
} eq_logs;

typedef struct {
    int64_t word_tokens, morph_tokens, morph_types;
    int64_t letters, letter_types; /* of the morph types, each spelt once */
} eq_morph_totals;

/* `logs` may be NULL. */
static inline double eq_log(eq_logs *logs, int64_t count) {
    if (!logs) return eq_morfessor_log(count);
    size_t slot = (size_t)count % EQ_LOG_SLOTS;
    if (logs->slots[slot].count != count) {
        logs->slots[slot].count = count;
        logs->slots[slot].log = eq_morfessor_log(count);
    }
    return logs->slots[slot].log;
}

static inline double eq_n_log_n(eq_logs *logs, int64_t n) { return (double)n * eq_log(logs, n); }

/* Exact below 20 and Stirling's formula above, like the package. */
static inline double eq_log_factorial(eq_logs *logs, int64_t n) {
    static const double LOG_TWO_PI = 1.8378770664093453;
    if (n < 20) {
        int64_t factorial = 1;
        for (; n > 1; n--) factorial *= n;
        return eq_log(logs, factorial);
    }
    double log = eq_log(logs, n);
    return (double)n * log - (double)n + 0.5 * (log + LOG_TWO_PI);
}

static inline double eq_log_choose(eq_logs *logs, int64_t n, int64_t k) {
    return eq_log_factorial(logs, n) - eq_log_factorial(logs, k) - eq_log_factorial(logs, n - k);
}

/* `morph_sum` and `letter_sum` add up n ln n over the counts of the morphs and of the lexicon's letters. */
static inline double eq_morph_cost(eq_logs *logs, const eq_morph_totals *totals, double corpus_weight,
                                   double morph_sum, double letter_sum) {
    int64_t words = totals->word_tokens, tokens = totals->morph_tokens, types = totals->morph_types;
    if (!types) return 0;
    int64_t spelt = totals->letters + types;
    double corpus = corpus_weight * (eq_n_log_n(logs, tokens + words) - eq_n_log_n(logs, words) - morph_sum) +
                    eq_log_choose(logs, tokens - 1, types - 1);
    double lexicon = eq_n_log_n(logs, spelt) - eq_n_log_n(logs, types) - letter_sum - eq_log_factorial(logs, types) +
                     eq_log_choose(logs, spelt - 1, totals->letter_types);
    return corpus + lexicon;
}

#endif
