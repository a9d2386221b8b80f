/* Each step of a walk waits for memory, and whether it takes an edge or a failure link cannot be predicted. So the text
 * is divided among several walks, which take steps in rotation. Each step is free of branches, and prefetches what the
 * same walk will need in the next round. */
#include "runtime/walks.h"

enum { WALKS = 32 };

typedef struct {
    size_t at;
    union {
        struct {
            const uint64_t *slot; /* in the hash table: where the next edge is, if it exists */
            uint64_t key;
        };
        struct {
            uint32_t next, fail; /* in the double array: the next state if the edge exists, and if it does not */
        };
    };
} walk;

/* A copy of all that a step reads, so that the compiler knows that a step's stores do not change it. */
typedef struct {
    eq_token_finder finder;
    const eq_cell *cells;
    const uint32_t *text; /* code points for `finder`, or symbols for `cells` */
    uint32_t *found;
} search;

static inline void enter_state(const search *in, bool in_table, walk *walker, uint32_t state, size_t at) {
    walker->at = at;
    if (in_table) {
        uint64_t links = in->cells[state].links;
        walker->fail = eq_cell_fail(links);
        __builtin_prefetch(in->cells + (walker->next = eq_cell_base(links) + in->text[at]));
    } else {
        uint64_t key = walker->key = eq_pair_key(state, in->text[at]);
        __builtin_prefetch(in->finder.fails + state);
        __builtin_prefetch(walker->slot = in->finder.edges.slots + eq_pairs_find(&in->finder.edges, key));
    }
}

/* Takes an edge, or else a failure link. In that case what it writes to `found` is overwritten by a later step. */
static inline void advance(const search *in, bool in_table, walk *walker) {
    size_t at = walker->at;
    if (in_table) {
        uint32_t next = walker->next;
        bool hit = eq_cell_symbol(in->cells[next].links) == in->text[at];
        in->found[at] = next;
        enter_state(in, true, walker, (uint32_t)eq_select(hit, next, walker->fail), at + hit);
    } else {
        uint64_t edge = *walker->slot ^ walker->key << EQ_RANK_BITS;
        uint32_t state = (uint32_t)(walker->key >> EQ_ID_BITS);
        uint32_t hit = edge < EQ_NO_RANK, child = in->found[at] = ((uint32_t)edge + 1) & -hit;
        enter_state(in, false, walker, child | (in->finder.fails[state] & (hit - 1)), at + (hit | !state));
    }
}

/* A state depends only on the last `longest` characters. So each walk starts that many characters before its share, and
 * is in the right state when it gets there. The previous walk later overwrites what it wrote on the way. */
static inline __attribute__((always_inline)) void walk_all(const search *in, bool in_table, size_t longest,
                                                           size_t count) {
    size_t ends[WALKS], active = count / (2 * longest);
    active = active > WALKS ? WALKS : active ? active : 1;
    walk walks[WALKS];
    for (size_t index = 0; index < active; index++) {
        enter_state(in, in_table, walks + index, 0, index ? ends[index - 1] - longest : 0);
        ends[index] = count * (index + 1) / active;
    }
    while (active) {
        size_t rounds = SIZE_MAX, kept = 0;
        for (size_t index = 0; index < active; index++)
            if (ends[index] - walks[index].at < rounds) rounds = ends[index] - walks[index].at;
        while (rounds--)
            for (walk *walker = walks; walker < walks + active; walker++) advance(in, in_table, walker);
        for (size_t index = 0; index < active; index++) {
            walks[kept] = walks[index];
            ends[kept] = ends[index];
            kept += walks[index].at < ends[index];
        }
        active = kept;
    }
}

void eq_walk_file(const eq_token_finder *finder, uint32_t *codes, size_t count, uint32_t *endings) {
    codes[count] = EQ_SEPARATOR; /* a walk looks one character past its end */
    walk_all(&(search){.finder = *finder, .text = codes, .found = endings}, false, finder->longest, count);
    for (size_t at = 0; at < count; at++) endings[at] = endings[at] ? finder->edges.made[endings[at] - 1] : 0;
}

void eq_walk_table(const eq_transitions *table, const uint32_t *codes, size_t count, uint32_t *symbols,
                   uint32_t *states) {
    const eq_transitions own = *table;
    for (size_t at = 0; at < count; at++) symbols[at] = eq_symbol_of(&own, codes[at]);
    symbols[count] = EQ_OTHER_SYMBOL;
    walk_all(&(search){.cells = own.cells, .text = symbols, .found = states}, true, own.longest, count);
}
