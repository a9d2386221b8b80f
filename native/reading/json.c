/* One field out of each JSON record. The grammar is that of Python's json module, so NaN and Infinity pass, and so
 * do control characters in strings. A lone surrogate comes out as invalid UTF-8, for the caller to find. */
#include "reading/spans.h"

typedef struct {
    const uint8_t *at, *end;
    const uint8_t *value, *value_end; /* the wanted field's JSON; the last one wins */
    uint8_t *scratch;                 /* as long as the record */
    bool too_deep;
} parser;

static long hex4(const uint8_t *at, const uint8_t *end) {
    if (end - at < 4) return -1;
    long code = 0;
    for (int i = 0; i < 4; i++) {
        unsigned digit = (unsigned)at[i] - '0', letter = ((unsigned)at[i] | 32) - 'a';
        if (digit > 9 && letter > 5) return -1;
        code = code * 16 + (long)(digit <= 9 ? digit : letter + 10);
    }
    return code;
}

static uint8_t *put_utf8(uint8_t *out, long code) {
    static const uint8_t lead[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (uint8_t)(lead[more] | code >> 6 * more);
    while (more--) *out++ = (uint8_t)(0x80 | (code >> 6 * more & 63));
    return out;
}

/* Reads the escape whose backslash is just before `*at`. Returns its character, or -1. */
static long read_escape(const uint8_t **at, const uint8_t *end) {
    if (*at == end) return -1;
    uint8_t letter = *(*at)++;
    if (letter != 'u') {
        static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
        const char *found = memchr(letters, letter, sizeof letters - 1);
        return found ? meanings[found - letters] : -1;
    }
    long code = hex4(*at, end);
    if (code < 0) return -1;
    *at += 4;
    if (code >> 10 != 0xD800 >> 10 || end - *at < 6 || (*at)[0] != '\\' || (*at)[1] != 'u') return code;
    long low = hex4(*at + 2, end);
    if (low < 0xDC00 || low > 0xDFFF) return code;
    *at += 6;
    return 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
}

/* Decodes the string that starts at the parser's quote into `out`. Returns the end of the output, or NULL. */
static uint8_t *read_string(parser *p, uint8_t *out) {
    const uint8_t *at = p->at + 1, *quote = find_byte(at, p->end, '"');
    while (quote < p->end) {
        const uint8_t *stop = *at == '\\' ? at : find_byte(at, quote, '\\');
        if (stop > at) memcpy(out, at, (size_t)(stop - at));
        out += stop - at;
        at = stop + 1;
        if (stop == quote) {
            p->at = at;
            return out;
        }
        long code = read_escape(&at, p->end);
        if (code < 0) return NULL;
        out = put_utf8(out, code);
        if (at > quote) quote = find_byte(at, p->end, '"');
    }
    return NULL;
}

static bool take(parser *p, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(p->end - p->at) < size || memcmp(p->at, word, size) != 0) return false;
    p->at += size;
    return true;
}

static bool take_mark(parser *p, const char *mark) {
    p->at = skip_blanks(p->at, p->end);
    return take(p, mark);
}

static bool take_digits(parser *p) {
    const uint8_t *start = p->at;
    while (p->at < p->end && *p->at >= '0' && *p->at <= '9') p->at++;
    return p->at > start;
}

static bool read_scalar(parser *p) {
    if (take(p, "true") || take(p, "false") || take(p, "null") || take(p, "NaN")) return true;
    take(p, "-");
    if (take(p, "Infinity")) return true;
    if (!take(p, "0") && !take_digits(p)) return false;
    if (take(p, ".") && !take_digits(p)) return false;
    if (!take(p, "e") && !take(p, "E")) return true;
    if (!take(p, "+")) take(p, "-");
    return take_digits(p);
}

static bool read_value(parser *p, const char *name, int depth);

static bool read_member(parser *p, const char *name, int depth) {
    p->at = skip_blanks(p->at, p->end);
    const uint8_t *key_end = p->at < p->end && *p->at == '"' ? read_string(p, p->scratch) : NULL;
    if (!key_end || !take_mark(p, ":")) return false;
    size_t size = (size_t)(key_end - p->scratch);
    const char *rest = name && strlen(name) >= size && memcmp(name, p->scratch, size) == 0 ? name + size : NULL;
    const uint8_t *value = skip_blanks(p->at, p->end);
    if (!read_value(p, rest && *rest == '.' ? rest + 1 : NULL, depth)) return false;
    if (rest && !*rest) p->value = value, p->value_end = p->at;
    return true;
}

/* Looks for the field `name` in the value, unless that is NULL. */
static bool read_value(parser *p, const char *name, int depth) {
    bool object = take_mark(p, "{");
    if (!object && p->at < p->end && *p->at == '"') return read_string(p, p->scratch) != NULL;
    if (!object && !take(p, "[")) return read_scalar(p);
    if (depth == EQ_JSON_MAX_DEPTH) {
        p->too_deep = true;
        return false;
    }
    const char *close = object ? "}" : "]";
    if (take_mark(p, close)) return true;
    do {
        if (!(object ? read_member(p, name, depth + 1) : read_value(p, NULL, depth + 1))) return false;
    } while (take_mark(p, ","));
    return take_mark(p, close);
}

static eq_field_fault read_field(const uint8_t *start, const uint8_t *end, const char *name, uint8_t **out) {
    start = skip_blanks(skip_marks(start, end), end);
    if (start == end) return EQ_FIELD_BLANK;
    parser p = {start, end, *start == '"' ? start : NULL, end, *out, false};
    if (!read_value(&p, name, 0)) return p.too_deep ? EQ_FIELD_TOO_DEEP : EQ_FIELD_BAD_JSON;
    take_mark(&p, ",");
    if (skip_blanks(p.at, end) < end) return *start == '{' ? EQ_FIELD_SECOND_VALUE : EQ_FIELD_BAD_JSON;
    if (!p.value) return EQ_FIELD_MISSING;
    if (*p.value == '"') {
        p.at = p.value;
        *out = read_string(&p, *out);
        return EQ_FIELD_OK;
    }
    memcpy(*out, p.value, (size_t)(p.value_end - p.value));
    *out += p.value_end - p.value;
    return EQ_FIELD_NOT_TEXT;
}

eq_status eq_json_field(const eq_records *records, const char *name, eq_buffer *values, int64_t *offsets,
                        uint8_t *faults, eq_error *error) {
    EQ_TRY(reserve_records(values, records, error));
    uint8_t *out = values->data + values->size;
    offsets[0] = (int64_t)values->size;
    for (size_t i = 0; i < records->count; i++) {
        faults[i] = (uint8_t)read_field(record_start(records, i), record_end(records, i), name, &out);
        offsets[i + 1] = out - values->data;
    }
    values->size = (size_t)(out - values->data);
    return EQ_OK;
}

static bool is_between_values(uint8_t byte) { return is_blank(byte) || byte == ',' || byte == '[' || byte == ']'; }

/* Matches only braces and quotes. A line end closes a string too, so that one lost quote spoils little. */
static const uint8_t *value_end(const uint8_t *at, const uint8_t *end) {
    size_t depth = 0;
    for (; at < end && (depth || !is_between_values(*at)); at++) {
        if (*at == '"') {
            for (at++; at < end && *at != '"' && *at != '\n'; at++) at += *at == '\\' && at + 1 < end;
            if (at == end) break;
        } else if (*at == '{') {
            depth++;
        } else if (*at == '}' && depth && !--depth) {
            return at + 1;
        }
    }
    return at;
}

eq_status eq_cut_json(const eq_block *block, eq_buffer *spans, size_t *used, eq_error *error) {
    const uint8_t *at = block->data, *end = at + block->size;
    while ((at = skip_marks(at, end)) < end) {
        if (is_between_values(*at)) {
            at++;
            continue;
        }
        const uint8_t *stop = value_end(at, end);
        if (stop == end && !block->last) break;
        EQ_TRY(add_span(spans, block, at, stop, error));
        at = stop;
    }
    *used = (size_t)(at - block->data);
    return EQ_OK;
}
