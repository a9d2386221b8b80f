/* Writes a Unigram model's automaton to the trie file, and reads it back. */
#include <stdlib.h>

#include "runtime/automaton.h"
#include "runtime/viterbi.h"

typedef struct {
    const eq_character_state *states;
    size_t state_count, token_count;
    const double *scores;
    uint32_t *edges, *found, *fails; /* edge e is a state and a character, and leads to state e + 1 */
    uint32_t *shorter;               /* by index in `endings`, the index of that token's longest suffix */
    eq_endings *endings;
} builder;

static void list_endings(builder *build, uint32_t id, uint32_t length, uint32_t shorter) {
    eq_endings *list = build->endings + id + 1;
    list->scores[0] = build->scores[id];
    list->steps[0] = length << EQ_ID_BITS | id;
    build->shorter[id + 1] = length == 1 ? id + 1 : shorter;
    uint32_t next = id + 1;
    for (int entry = 1; entry < EQ_ENDINGS; entry++) {
        next = build->shorter[next];
        list->scores[entry] = build->endings[next].scores[0];
        list->steps[entry] = build->endings[next].steps[0];
    }
    /* The list is padded with copies of the longest token. Copies of the shortest would each have to wait for the
     * previous position's sum. */
    while (length > 1 && eq_step_length(list->steps[EQ_ENDINGS - 2]) == 1) {
        memmove(list->scores + 1, list->scores, (EQ_ENDINGS - 1) * sizeof *list->scores);
        memmove(list->steps + 1, list->steps, (EQ_ENDINGS - 1) * sizeof *list->steps);
    }
    /* An index of 0 cannot say "go on with the unknown character", so the last token is listed again before it. */
    list->more = eq_step_length(list->steps[EQ_ENDINGS - 1]) == 1 ? 0 : next;
}

static eq_status build_image(builder *build, double unknown_score, eq_buffer *image, eq_error *error) {
    eq_endings unknown = {.more = 0};
    for (int entry = 0; entry < EQ_ENDINGS; entry++) {
        unknown.scores[entry] = unknown_score;
        unknown.steps[entry] = 1 << EQ_ID_BITS | EQ_MAX_TOKENS;
    }
    for (size_t index = 0; index <= build->token_count; index++) build->endings[index] = unknown;
    uint32_t longest = 1;
    for (size_t index = 1; index < build->state_count; index++) {
        eq_character_state state = build->states[index];
        if (state.length > EQ_MAX_STEP || index == EQ_MAX_TOKENS)
            return eq_fail(error, EQ_INVALID,
                           "A Unigram token has at most %d characters, and all tokens together at most %d prefixes.",
                           EQ_MAX_STEP, EQ_MAX_TOKENS);
        if (state.length > longest) longest = state.length;
        if (state.is_key) list_endings(build, state.key - 1, state.length, build->states[state.fail].key);
        build->edges[2 * index - 2] = state.parent;
        build->edges[2 * index - 1] = state.code;
        build->found[index - 1] = state.key;
        build->fails[index] = state.fail;
    }
    size_t unaligned = (image->size + 2 * sizeof(uint32_t)) % sizeof unknown;
    uint32_t head[2] = {longest, (uint32_t)((sizeof unknown - unaligned) % sizeof unknown / sizeof(uint32_t))};
    EQ_TRY(eq_buffer_append(image, head, sizeof head, error));
    EQ_TRY(eq_image_align(image, sizeof unknown, error));
    EQ_TRY(eq_buffer_append(image, build->endings, (build->token_count + 1) * sizeof unknown, error));
    EQ_TRY(eq_pairs_build(build->edges, build->found, build->state_count - 1, image, error));
    return eq_buffer_append(image, build->fails, build->state_count * sizeof *build->fails, error);
}

eq_status eq_token_finder_build(const eq_trie *trie, const double *scores, double unknown_score, eq_buffer *image,
                                eq_error *error) {
    eq_buffer states = {0};
    eq_status status = eq_character_states(trie, &states, error);
    size_t count = states.size / sizeof(eq_character_state);
    builder build = {
        .states = (const void *)states.data,
        .state_count = count,
        .token_count = trie->keys,
        .scores = scores,
        .edges = calloc(count + 1, 2 * sizeof *build.edges),
        .found = calloc(count + 1, sizeof *build.found),
        .fails = calloc(count + 1, sizeof *build.fails),
        .shorter = calloc(trie->keys + (size_t)1, sizeof *build.shorter),
        .endings = calloc(trie->keys + (size_t)1, sizeof *build.endings),
    };
    if (status == EQ_OK)
        status = build.edges && build.found && build.fails && build.shorter && build.endings
                     ? build_image(&build, unknown_score, image, error)
                     : eq_fail(error, EQ_NO_MEMORY, "no room for an automaton of %zu states", count);
    eq_buffer_free(&states);
    free(build.edges);
    free(build.found);
    free(build.fails);
    free(build.shorter);
    free(build.endings);
    return status;
}

void eq_token_finder_read(eq_token_finder *unigram, eq_cursor *cursor, uint32_t tokens) {
    uint32_t longest = unigram->longest = eq_cursor_word(cursor);
    eq_cursor_words(cursor, eq_cursor_word(cursor));
    cursor->failed |= (uintptr_t)cursor->at % 8 != 0 || longest - 1 >= EQ_MAX_STEP;
    const eq_endings *endings = unigram->endings =
        (const void *)eq_cursor_words(cursor, ((uint64_t)tokens + 1) * sizeof *endings / sizeof(uint32_t));
    eq_pairs_read(&unigram->edges, cursor, tokens + 1);
    const uint32_t *fails = unigram->fails = eq_cursor_words(cursor, (uint64_t)unigram->edges.count + 1);
    if (cursor->failed) return;
    /* Both kinds of link lead to something shorter, so no walk can go round in a circle. */
    unsigned wrong = fails[0] != 0 || unigram->edges.ties || unigram->edges.count >= EQ_MAX_TOKENS;
    for (uint32_t state = 1; state <= unigram->edges.count; state++) wrong |= fails[state] >= state;
    for (const eq_endings *list = endings; list <= endings + tokens; list++) {
        for (int entry = 0; entry < EQ_ENDINGS; entry++) {
            uint32_t step = list->steps[entry], id = eq_step_id(step);
            wrong |= (unsigned)((eq_step_length(step) - 1 >= longest) | ((id >= tokens) & (id != EQ_MAX_TOKENS)));
        }
        if (list->more)
            wrong |= list->more > tokens ||
                     eq_step_length(endings[list->more].steps[0]) >= eq_step_length(list->steps[0]);
    }
    cursor->failed = wrong != 0;
}
