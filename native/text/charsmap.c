/* SentencePiece's compiled normalisation rules: a darts-clone double array whose values point at replacements. */
#include "base/base.h"
#include "text/search.h"
#include "text/unicode.h"

/* `tokenizers` looks a grapheme cluster up as a whole only if it is shorter than this. */
enum { WHOLE_CLUSTER = 6 };

typedef struct {
    size_t size; /* 0 if no rule matches */
    uint32_t replacement;
} rule;

static inline uint32_t unit_at(const eq_charsmap *map, size_t node) { return node < map->count ? map->units[node] : 0; }

static inline size_t offset_of(uint32_t unit) { return (size_t)(unit >> 10) << ((unit & 512) >> 6); }

/* Moves `base` along a byte, and returns the unit that it reaches, or 0. */
static inline uint32_t follow(const eq_charsmap *map, size_t *base, uint8_t byte) {
    uint32_t unit = unit_at(map, *base ^ byte);
    if (!byte || (unit & 0x800000FF) != byte) return 0;
    *base ^= byte ^ offset_of(unit);
    return unit;
}

static inline bool ends_rule(uint32_t unit) { return unit & 256; }

/* The longest or the shortest rule that `text` starts with. */
static inline rule match(const eq_charsmap *map, const uint8_t *text, size_t size, bool longest) {
    rule found = {0, 0};
    size_t base = offset_of(unit_at(map, 0));
    for (size_t at = 0; at < size && (longest || !found.size); at++) {
        uint32_t unit = follow(map, &base, text[at]);
        if (!unit) break;
        if (ends_rule(unit)) found = (rule){at + 1, unit_at(map, base) & 0x7FFFFFFF};
    }
    return found;
}

/* A place in the rules, part of the way through their first or `second` character. */
typedef struct {
    size_t base;
    uint32_t code, missing; /* the bits of that character so far, and how many bytes it still lacks */
    bool second;
} prefix;

/* Rules are searched for by their trigger: the only character, or else the second, since the first is often common. */
static void add_triggers(eq_charsmap *map, prefix before, size_t *budget) {
    map->everywhere |= !--*budget;
    for (unsigned byte = 1; byte < 0xF8 && !map->everywhere; byte++) {
        prefix next = {before.base, before.code << 6 | (byte & 63), before.missing - 1, before.second};
        bool fits = eq_continues((uint8_t)byte) == (before.missing != 0);
        uint32_t unit = fits ? follow(map, &next.base, (uint8_t)byte) : 0;
        if (!unit) continue;
        if (!before.missing) {
            next.missing = (uint32_t)(byte >= 0xC0) + (byte >= 0xE0);
            next.code = next.missing ? byte & (63u >> next.missing) : byte;
        }
        if (byte >= 0xF0) eq_set_bit(map->triggers.first_bytes, byte);
        else if (next.missing && ends_rule(unit)) map->everywhere = true;
        else if (next.missing) add_triggers(map, next, budget);
        else if (next.second || ends_rule(unit)) eq_char_set_add(&map->triggers, next.code);
        else add_triggers(map, (prefix){next.base, 0, 0, true}, budget);
    }
}

void eq_charsmap_prepare(eq_charsmap *map) {
    size_t budget = 1 << 16; /* many times what real rules take */
    map->everywhere = false;
    memset(&map->triggers, 0, sizeof map->triggers);
    add_triggers(map, (prefix){offset_of(unit_at(map, 0)), 0, 0, false}, &budget);
}

/* Whether two characters are in one grapheme cluster (UAX 29), by the rules that clusters of under 6 bytes meet. */
static bool one_cluster(uint32_t before, uint32_t after) {
    eq_grapheme left = eq_grapheme_of(before), right = eq_grapheme_of(after);
    if (left == EQ_CONTROL || right == EQ_CONTROL) return before == '\r' && after == '\n';
    return right == EQ_EXTEND || left == EQ_PREPEND;
}

/* As in `tokenizers`, the shortest rule that starts a short cluster replaces all of it. Others go letter by letter. */
static rule match_cluster(const eq_charsmap *map, const uint8_t *text, size_t size, size_t at) {
    rule found = match(map, text + at, size - at < WHOLE_CLUSTER ? size - at : WHOLE_CLUSTER - 1, false);
    if (!found.size) return found;
    eq_char first = eq_decode(text, size, at), last = first, next;
    size_t end = at + first.size, previous = at ? at - 1 : 0;
    while (previous && eq_continues(text[previous])) previous--;
    for (; end < size && end - at < WHOLE_CLUSTER && one_cluster(last.code, (next = eq_decode(text, size, end)).code);
         last = next)
        end += next.size;
    bool whole = end - at < WHOLE_CLUSTER && !(at && one_cluster(eq_decode(text, size, previous).code, first.code));
    size_t replaced = whole ? end - at : first.size;
    return (rule){found.size <= replaced ? replaced : 0, found.replacement};
}

/* The state of the search in one text. It has found all rules up to `at`. */
typedef struct {
    const eq_charsmap *map;
    const uint8_t *text;
    size_t size, at;
    int64_t offset;
    eq_buffer *edits;
    eq_error *error;
} finding;

/* Tries the rules at each character, from the one before `from` up to `end`. */
static eq_status find_between(finding *run, size_t from, size_t end) {
    if (from > run->at) from--;
    while (from > run->at && eq_continues(run->text[from])) from--;
    size_t at = from > run->at ? from : run->at;
    while (at < end) {
        rule found = run->map->longest ? match(run->map, run->text + at, run->size - at, true)
                                       : match_cluster(run->map, run->text, run->size, at);
        eq_edit edit = {run->offset + (int64_t)at, run->offset + (int64_t)(at + found.size), found.replacement};
        if (found.size) EQ_TRY(eq_buffer_append(run->edits, &edit, sizeof edit, run->error));
        at += found.size ? found.size : eq_decode(run->text, run->size, at).size;
    }
    run->at = at;
    return EQ_OK;
}

static eq_status find_in_text(finding *run, eq_simd simd, size_t readable) {
    size_t searched = run->map->everywhere || readable < EQ_SEARCH_SLACK ? 0 : readable - EQ_SEARCH_SLACK;
    if (searched > run->size) searched = run->size;
    uint16_t places[EQ_SEARCH_PLACES];
    for (size_t window = 0; window < searched; window += EQ_SEARCH_WINDOW) {
        size_t size = searched - window < EQ_SEARCH_WINDOW ? searched - window : EQ_SEARCH_WINDOW;
        size_t count = eq_find_members(&run->map->triggers, simd, run->text + window, size, places);
        for (size_t index = 0; index < count; index++)
            EQ_TRY(find_between(run, window + places[index], window + places[index] + 1));
    }
    return searched < run->size ? find_between(run, searched, run->size) : EQ_OK;
}

eq_status eq_charsmap_find(const eq_charsmap *map, eq_simd simd, const eq_strings *texts, eq_buffer *edits,
                           eq_error *error) {
    for (size_t i = 0; i < texts->count; i++) {
        finding run = {map, eq_text_of(texts, i), eq_size_of(texts, i), 0, texts->offsets[i], edits, error};
        EQ_TRY(find_in_text(&run, simd, (size_t)(texts->offsets[texts->count] - texts->offsets[i])));
    }
    return EQ_OK;
}
