#include "text/steps.h"

#include "base/base.h"
#include "text/unicode.h"

/* One step on one text. The output is begun at the first replacement, so a step with nothing to do copies nothing. */
typedef struct {
    const eq_normalizer_step *step;
    uint8_t *text;
    size_t size;
    size_t copied; /* the text before this offset has been written to the output */
    size_t seen;   /* places before this one are already handled */
    eq_buffer *output, *changes;
    eq_composer *composer;
    eq_error *error;
} pass;

/* Most stretches are short, so they are copied in whole strides, for which the text has slack. */
static inline eq_status copy_until(pass *run, size_t end) {
    enum { STRIDE = 64 };
    size_t size = end - run->copied;
    EQ_TRY(eq_buffer_reserve(run->output, size + STRIDE, run->error));
    uint8_t *output = run->output->data + run->output->size;
    memcpy(output, run->text + run->copied, STRIDE);
    if (size > STRIDE) memcpy(output, run->text + run->copied, size);
    run->output->size += size;
    return EQ_OK;
}

static eq_status note_change(pass *run, size_t start, size_t end, size_t size) {
    run->copied = run->seen = end;
    if (!run->changes) return EQ_OK;
    const int64_t change[3] = {(int64_t)start, (int64_t)end, (int64_t)size};
    return eq_buffer_append(run->changes, change, sizeof change, run->error);
}

static inline eq_status replace(pass *run, size_t start, size_t end, const void *bytes, size_t size) {
    EQ_TRY(copy_until(run, start));
    EQ_TRY(eq_buffer_append(run->output, bytes, size, run->error));
    return note_change(run, start, end, size);
}

static eq_status drop(pass *run, size_t start, size_t end) { return replace(run, start, end, "", 0); }

static inline eq_char char_at(const pass *run, size_t at) { return eq_decode(run->text, run->size, at); }

/* The start of the character that the byte at `at` is in. */
static inline size_t char_start(const pass *run, size_t at) {
    while (at > run->copied && eq_continues(run->text[at])) at--;
    return at;
}

/* A finer case of EQ_MAY_JOIN: the character may join the one before it, but never changes when it stands alone. */
enum { ONLY_JOINS = 'o' };

/* Refines the shared table, which covers NFC and NFKC together, for one of those forms. */
static int stability_under(eq_normalizing kind, uint32_t code) {
    eq_stability stability = eq_stability_of(code);
    if (kind == EQ_SHIELDED_NFKC && (code == 0x0587 || code == 0x2024)) return EQ_INERT;
    if (stability == EQ_INERT || stability == EQ_MAY_MOVE || eq_decomposes(code, kind != EQ_NFC)) return (int)stability;
    if (stability == EQ_MAY_JOIN) return ONLY_JOINS;
    return eq_starts_composition(code) ? EQ_BASE : EQ_INERT;
}

static inline int stability_in(const pass *run, uint32_t code) {
    return code < EQ_LISTED_CODES ? run->step->stabilities[code] : (int)eq_stability_of(code);
}

static inline bool is_mark(int stability) {
    return stability == EQ_MAY_MOVE || stability == EQ_MAY_JOIN || stability == ONLY_JOINS;
}

/* The stability of the character before `at`, whose start goes into `start`. */
static inline int stability_before(const pass *run, size_t at, size_t *start) {
    if (at <= run->copied) return EQ_INERT;
    *start = char_start(run, at - 1);
    return stability_in(run, char_at(run, *start).code);
}

/* Normalises the character at `start` and the marks after it, together with the base or mark that they follow.
 * As in Unicode's quick check, a single mark that can only be reordered is left as it is. */
static eq_status put_in_normal_form(pass *run, size_t start) {
    eq_normalizing kind = run->step->kind;
    eq_char first = char_at(run, start);
    int stability = stability_in(run, first.code);
    size_t end = start + first.size, before = start;
    for (eq_char next; end < run->size && is_mark(stability_in(run, (next = char_at(run, end)).code));)
        end += next.size;
    run->seen = end;
    /* The search passes over a mark that follows an inert letter, so the previous character may be a mark too. */
    int previous = is_mark(stability) ? stability_before(run, start, &before) : EQ_INERT;
    bool is_alone = end == start + first.size && !is_mark(previous);
    if (is_alone && stability != EQ_MAY_CHANGE && stability != EQ_MAY_JOIN)
        if (stability != ONLY_JOINS || previous != EQ_BASE) return EQ_OK;
    if (previous == EQ_BASE || is_mark(previous)) start = before;
    EQ_TRY(copy_until(run, start));
    size_t written = run->output->size;
    EQ_TRY(eq_compose(run->composer, kind != EQ_NFC, run->text + start, end - start, run->output, run->error));
    return note_change(run, start, end, run->output->size - written);
}

static bool in_domain(uint8_t byte) {
    return (unsigned)((byte | 0x20) - 'a') < 26 || (unsigned)(byte - '0') < 10 || byte == '-';
}

static bool in_mailbox(uint8_t byte) {
    return in_domain(byte) || byte == '.' || byte == '_' || byte == '%' || byte == '+';
}

static bool is_whitespace(uint32_t code) { return eq_class_of(code) == EQ_SPACE; }

/* The length of `prefix` if the text has it, in either case, just before `end`. Otherwise 0. */
static size_t prefix_before(const pass *run, size_t end, const char *prefix) {
    size_t length = strlen(prefix);
    if (end > run->size || end - run->copied < length) return 0;
    for (size_t at = 0; at < length; at++)
        if ((run->text[end - length + at] | (prefix[at] >= 'a' ? 0x20 : 0)) != prefix[at]) return 0;
    return length;
}

/* `at` is the // of a scheme, or the start of www. */
static eq_status remove_url(pass *run, size_t at) {
    bool scheme = run->text[at] == '/', inside = at && (in_mailbox(run->text[at - 1]) || run->text[at - 1] == '@');
    size_t rest = at + (scheme ? 2 : 4), end = rest, length = 0;
    if (scheme) length = prefix_before(run, rest, "http://") + prefix_before(run, rest, "https://");
    else if (!inside) length = prefix_before(run, rest, "www.");
    if (!length) return EQ_OK;
    for (eq_char next; end < run->size && !is_whitespace((next = char_at(run, end)).code);) end += next.size;
    return end > rest ? drop(run, rest - length, end) : EQ_OK;
}

static eq_status remove_email(pass *run, size_t sign) {
    const uint8_t *text = run->text;
    size_t start = sign, end = sign, labels = 0;
    while (start && in_mailbox(text[start - 1])) start--;
    for (; end + 1 < run->size && (!labels || text[end] == '.') && in_domain(text[end + 1]); labels++)
        for (end++; end < run->size && in_domain(text[end]);) end++;
    return start >= run->copied && start < sign && labels > 1 ? drop(run, start, end) : EQ_OK;
}

static inline const uint8_t *folded_at(const pass *run, size_t at) {
    return run->step->folds[(run->text[at] & 31) << 6 | (run->text[at + 1] & 63)];
}

static inline eq_status fold(pass *run, size_t at) {
    if (run->size - at < 2) return EQ_OK;
    const uint8_t *folded = folded_at(run, at);
    return run->changes && folded[0] ? replace(run, at, at + 2, folded, 2) : drop(run, at, at + 2);
}

/* Letters to fold are common, so they are replaced in place and without a branch. Leaves in `places` only those of
 * the characters to be removed, and returns their number. */
static size_t fold_in_place(const pass *shared, size_t window, uint16_t *places, size_t count) {
    const pass run = *shared; /* a copy, which the stores below cannot alias */
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        size_t at = window + (places[kept] = places[index]);
        const uint8_t *folded = folded_at(&run, at);
        kept += !folded[0];
        memcpy(run.text + at, folded, 2);
    }
    return kept;
}

static eq_status remove_repeats(pass *run, size_t last_byte) {
    size_t start = char_start(run, last_byte), end = start, times = 0;
    eq_char first = char_at(run, start);
    for (eq_char next; end < run->size && (next = char_at(run, end)).code == first.code; times++) end += next.size;
    run->seen = end;
    return times > 2 && eq_class_of(first.code) != EQ_DIGIT ? drop(run, start + first.size, end) : EQ_OK;
}

static bool is_foreign(uint32_t code) {
    return !((code >= 0x1200 && code <= 0x139F) || (code >= 0x2D80 && code <= 0x2DDF) ||
             (code >= 0xAB00 && code <= 0xAB2F) || (code >= 0x1E7E0 && code <= 0x1E7FF));
}

/* The search passes over one space alone, so the run may have begun with that. */
static inline eq_status collapse_run(pass *run, size_t at, bool blank(uint32_t)) {
    size_t start = at - (at > run->copied && run->text[at - 1] == ' '), end = at;
    for (eq_char next; end < run->size && blank((next = char_at(run, end)).code);) end += next.size;
    return end - start > (size_t)(run->text[start] == ' ') ? replace(run, start, end, " ", 1) : EQ_OK;
}

static eq_status collapse_whitespace(pass *run, size_t at) { return collapse_run(run, at, is_whitespace); }

static eq_status collapse_foreign(pass *run, size_t at) { return collapse_run(run, at, is_foreign); }

static eq_status trim(pass *run) {
    if (run->size && run->text[0] == ' ') EQ_TRY(drop(run, 0, 1));
    return run->size > run->copied && run->text[run->size - 1] == ' ' ? drop(run, run->size - 1, run->size) : EQ_OK;
}

static inline __attribute__((always_inline)) eq_status at_each_place(pass *run, eq_simd simd,
                                                                     eq_status change(pass *, size_t)) {
    uint16_t places[EQ_SEARCH_PLACES];
    for (size_t window = 0; window < run->size; window += EQ_SEARCH_WINDOW) {
        size_t size = run->size - window < EQ_SEARCH_WINDOW ? run->size - window : EQ_SEARCH_WINDOW;
        size_t count = run->step->kind == EQ_REMOVE_REPEATS
                           ? eq_find_triples(simd, run->text + window, size, places)
                           : eq_find_members(&run->step->wanted, simd, run->text + window, size, places);
        if (change == fold && !run->changes) count = fold_in_place(run, window, places, count);
        for (size_t index = 0; index < count; index++)
            if (window + places[index] >= run->seen) EQ_TRY(change(run, window + places[index]));
    }
    return EQ_OK;
}

static eq_status change_all(pass *run, eq_simd simd) {
    switch (run->step->kind) {
        case EQ_REMOVE_URLS: return at_each_place(run, simd, remove_url);
        case EQ_REMOVE_EMAILS:
            return memchr(run->text, '@', run->size) ? at_each_place(run, simd, remove_email) : EQ_OK;
        case EQ_FOLD: return at_each_place(run, simd, fold);
        case EQ_REMOVE_REPEATS: return at_each_place(run, simd, remove_repeats);
        case EQ_COLLAPSE_BLANKS: return at_each_place(run, simd, collapse_whitespace);
        case EQ_KEEP_ETHIOPIC: return at_each_place(run, simd, collapse_foreign);
        case EQ_TRIM: return trim(run);
        default: return at_each_place(run, simd, put_in_normal_form);
    }
}

eq_status eq_step_take(const eq_normalizer_step *step, eq_simd simd, eq_draft *draft, eq_buffer *changes,
                       eq_error *error) {
    EQ_TRY(eq_buffer_reserve(&draft->text, EQ_SEARCH_SLACK, error));
    memset(draft->text.data + draft->text.size, 0, EQ_SEARCH_SLACK);
    draft->spare.size = 0;
    pass run = {step, draft->text.data, draft->text.size, 0, 0, &draft->spare, changes, &draft->composer, error};
    EQ_TRY(change_all(&run, simd));
    if (!run.copied) return EQ_OK;
    EQ_TRY(copy_until(&run, run.size));
    eq_buffer changed = draft->spare;
    draft->spare = draft->text;
    draft->text = changed;
    return EQ_OK;
}

static bool is_wanted(const eq_normalizer_step *step, uint32_t code) {
    eq_normalizing kind = step->kind;
    if (kind == EQ_COLLAPSE_BLANKS) return code != ' ' && is_whitespace(code);
    if (kind == EQ_KEEP_ETHIOPIC) return code != ' ' && is_foreign(code);
    return step->stabilities[code] != EQ_INERT && step->stabilities[code] != EQ_BASE;
}

void eq_step_prepare(eq_normalizer_step *step, eq_normalizing kind, const uint32_t *folds, size_t fold_count) {
    eq_char_set *wanted = &step->wanted;
    bool collapses = kind == EQ_COLLAPSE_BLANKS || kind == EQ_KEEP_ETHIOPIC;
    step->kind = kind;
    for (const char *byte = kind == EQ_REMOVE_URLS ? "/wW" : collapses ? " " : ""; *byte; byte++)
        eq_set_bit(wanted->paired, (uint8_t)*byte);
    if (kind == EQ_REMOVE_EMAILS) eq_char_set_add(wanted, '@');
    for (size_t index = 0; kind == EQ_FOLD && index < fold_count; index++) {
        uint32_t code = folds[2 * index], folded = folds[2 * index + 1];
        eq_char_set_add(wanted, code);
        step->folds[code][0] = (uint8_t)(folded ? 0xC0 | folded >> 6 : 0);
        step->folds[code][1] = (uint8_t)(folded ? 0x80 | (folded & 63) : 0);
    }
    if (!collapses && kind > EQ_SHIELDED_NFKC) return;
    for (uint32_t code = 0; code < EQ_LISTED_CODES; code++) {
        if (!collapses) step->stabilities[code] = (uint8_t)stability_under(kind, code);
        if (is_wanted(step, code)) eq_char_set_add(wanted, code);
        int stability = step->stabilities[code];
        bool quiet = stability == EQ_INERT || stability == EQ_MAY_MOVE || stability == ONLY_JOINS;
        if (quiet) eq_set_bit(wanted->quiet, code);
    }
    wanted->has_quiet = !collapses;
    for (uint32_t lead = 0xF0; lead <= 0xF4 && kind != EQ_COLLAPSE_BLANKS; lead++)
        eq_set_bit(wanted->first_bytes, lead);
}

void eq_draft_free(eq_draft *draft) {
    eq_buffer_free(&draft->text);
    eq_buffer_free(&draft->spare);
    eq_buffer_free(&draft->composer.characters);
}
