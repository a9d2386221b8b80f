/* Sums the uses and losses of the tokens on each window's shortest path, and lists the pairs among them. */
#include <stdlib.h>

#include "unigram/lattice.h"

typedef struct {
    uint32_t start, end, loss, token;
} use;

typedef struct {
    const eq_unigram *vocabulary;
    const int64_t *weights;
    eq_unigram_usage *usage;
    int64_t *tokens;
    const eq_unigram_candidates *candidates;
    use path[EQ_UNIGRAM_WINDOW_BYTES];
    uint8_t seen[]; /* a bit for each token: whether the current window has used it */
} search;

/* Lists the tokens of the shortest path, last first, and returns how many. Characters that fall back to bytes are not
 * listed, but their bytes are added to `*fallback_bytes`. */
static uint32_t trace_path(search *paths, const eq_lattice *lattice, int64_t *fallback_bytes) {
    uint32_t count = 0;
    for (uint32_t end = lattice->size, start; end; end = start) {
        eq_last_arc arc = lattice->last[end];
        uint32_t bytes = eq_lattice_bytes(lattice, start = end - arc.length, end);
        /* A token can always be replaced by its bytes, which caps its loss. */
        if (eq_lattice_is_token(lattice, start, end))
            paths->path[count++] = (use){start, end, arc.loss < bytes ? arc.loss : bytes - 1, 0};
        else
            *fallback_bytes += bytes;
    }
    return count;
}

/* The first loop prefetches for the second, since `usage` does not fit the processor's cache. */
static void add_uses(search *paths, const eq_lattice *lattice, uint32_t count, int64_t weight) {
    for (use *at = paths->path; at < paths->path + count; at++) {
        uint32_t hit = eq_hit_within(&paths->vocabulary->table, lattice->hits[at->end], at->end - at->start);
        at->token = eq_hit_key(hit) - 1;
        __builtin_prefetch(&paths->usage[at->token], 1);
    }
    for (const use *at = paths->path; at < paths->path + count; at++) {
        eq_unigram_usage *usage = paths->usage + at->token;
        uint8_t *seen = paths->seen + at->token / 8, bit = (uint8_t)(1 << at->token % 8);
        usage->uses += weight;
        usage->windows += *seen & bit ? 0 : weight;
        usage->loss += weight * at->loss;
        *seen |= bit;
    }
    for (const use *at = paths->path; at < paths->path + count; at++) paths->seen[at->token / 8] = 0;
}

static eq_status propose(const search *paths, const eq_lattice *lattice, uint32_t count, int64_t weight,
                         eq_error *error) {
    uint32_t position = lattice->size, following = 0; /* the length of the token that starts there */
    for (uint32_t i = 0;; i++) {
        use next = i < count ? paths->path[i] : (use){0, 0, 0, 0};
        for (; position > next.end; position--, following = 0) {
            int64_t saved = weight * (eq_lattice_bytes(lattice, position - 1, position) - 1);
            if (saved) EQ_TRY(eq_lattice_propose(lattice, position - 1, position, saved, paths->candidates, error));
        }
        if (i == count) return EQ_OK;
        if (following && next.end - next.start + following <= EQ_UNIGRAM_MAX_CHARS)
            EQ_TRY(eq_lattice_propose(lattice, next.start, next.end + following, weight, paths->candidates, error));
        position = next.start;
        following = next.end - next.start;
    }
}

static eq_status count_window(void *context, const eq_lattice *lattice, eq_error *error) {
    search *paths = context;
    int64_t weight = paths->weights[lattice->row], fallback_bytes = 0;
    uint32_t count = trace_path(paths, lattice, &fallback_bytes);
    *paths->tokens += weight * (count + fallback_bytes);
    add_uses(paths, lattice, count, weight);
    return paths->candidates ? propose(paths, lattice, count, weight, error) : EQ_OK;
}

eq_status eq_unigram_count(const eq_unigram *vocabulary, const eq_strings *windows, const int64_t *weights,
                           eq_unigram_usage *usage, int64_t *tokens, const eq_unigram_candidates *candidates,
                           eq_error *error) {
    search *paths = calloc(1, sizeof *paths + vocabulary->token_count / 8 + 1);
    if (!paths) return eq_fail(error, EQ_NO_MEMORY, "no room for a search");
    paths->vocabulary = vocabulary;
    paths->weights = weights;
    paths->usage = usage;
    paths->tokens = tokens;
    paths->candidates = candidates;
    eq_status status = eq_lattice_each(vocabulary, windows, true, count_window, paths, error);
    free(paths);
    return status;
}
