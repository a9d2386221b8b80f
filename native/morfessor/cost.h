/* The cost of a model, as the morfessor package defines it, and a memory of recent logarithms. */
#ifndef EQ_MORFESSOR_COST_H
#define EQ_MORFESSOR_COST_H

#include "equitok/morfessor.h"

/* A word yields at most EQ_MORFESSOR_MAX_WORD morphs, so below this every total fits an int64. */
#define EQ_MAX_WORD_TOKENS (INT64_C(1) << 55)

enum { EQ_LOG_SLOTS = 8192, EQ_SMALL_COUNTS = 1 << 15 };

/* What the cost needs of one count. */
typedef struct {
    int64_t count;
    double n_log_n, log_factorial;
} eq_terms;

eq_terms eq_terms_of(int64_t count);

/* The totals change little from word to word, so nearly all their terms are found here. */
typedef struct {
    eq_terms recent[EQ_LOG_SLOTS];
    double small[EQ_SMALL_COUNTS]; /* n ln n, for the counts of letters and morphs */
} eq_logs;

/* `logs` starts as all zeros. */
void eq_logs_start(eq_logs *logs);

typedef struct {
    int64_t word_tokens, morph_tokens, morph_types;
    int64_t letters, letter_types; /* of the morph types, each spelt once */
} eq_morph_totals;

/* `logs` may be NULL. */
static inline eq_terms eq_total_terms(eq_logs *logs, int64_t count) {
    if (!logs) return eq_terms_of(count);
    eq_terms *slot = &logs->recent[(size_t)count % EQ_LOG_SLOTS];
    if (__builtin_expect(slot->count != count, 0)) *slot = eq_terms_of(count);
    return *slot;
}

static inline double eq_n_log_n(eq_logs *logs, int64_t n) {
    return logs && n < EQ_SMALL_COUNTS ? logs->small[n] : eq_total_terms(logs, n).n_log_n;
}

static inline double eq_log_choose(eq_logs *logs, int64_t n, int64_t k) {
    return eq_total_terms(logs, n).log_factorial - eq_total_terms(logs, k).log_factorial -
           eq_total_terms(logs, n - k).log_factorial;
}

/* `morph_sum` and `letter_sum` add up n ln n over the counts of the morphs and of the lexicon's letters. */
static inline double eq_morph_cost(eq_logs *logs, const eq_morph_totals *totals, double corpus_weight,
                                   double morph_sum, double letter_sum) {
    int64_t words = totals->word_tokens, tokens = totals->morph_tokens, types = totals->morph_types;
    if (!types) return 0;
    int64_t spelt = totals->letters + types;
    double corpus = corpus_weight * (eq_n_log_n(logs, tokens + words) - eq_n_log_n(logs, words) - morph_sum) +
                    eq_log_choose(logs, tokens - 1, types - 1);
    double lexicon = eq_n_log_n(logs, spelt) - eq_n_log_n(logs, types) - letter_sum -
                     eq_total_terms(logs, types).log_factorial + eq_log_choose(logs, spelt - 1, totals->letter_types);
    return corpus + lexicon;
}

#endif
