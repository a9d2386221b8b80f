/* Takes one field out of JSON records, without building their other values. It accepts only standard JSON, except that
 * strings may hold control characters. A record with anything unusual is left to the caller's full parser. */
#include "base/base.h"
#include "equitok/reading.h"

enum { DEEPEST = 64 };

typedef struct {
    const uint8_t *at, *end;
    uint8_t *out; /* where the field's next byte goes */
    bool is_number, is_found;
} parser;

/* The part of the field's dotted name that is still to be matched. It is NULL inside a value that cannot hold it. */
typedef struct {
    const uint8_t *data;
    size_t size;
} path;

static bool take(parser *p, uint8_t byte) {
    if (p->at == p->end || *p->at != byte) return false;
    p->at++;
    return true;
}

static void skip_space(parser *p) {
    while (take(p, ' ') || take(p, '\n') || take(p, '\t') || take(p, '\r')) {}
}

static bool take_token(parser *p, uint8_t byte) {
    skip_space(p);
    return take(p, byte);
}

static inline bool take_word(parser *p, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(p->end - p->at) < size || memcmp(p->at, word, size)) return false;
    p->at += size;
    return true;
}

static bool take_digits(parser *p) {
    const uint8_t *start = p->at;
    while (p->at < p->end && *p->at >= '0' && *p->at <= '9') p->at++;
    return p->at > start;
}

static bool take_number(parser *p) {
    take(p, '-');
    if (!take(p, '0') && !take_digits(p)) return false;
    if (take(p, '.') && !take_digits(p)) return false;
    if (!take(p, 'e') && !take(p, 'E')) return true;
    if (!take(p, '+')) take(p, '-');
    return take_digits(p);
}

/* Reads the four hexadecimal digits of a \u escape. Returns -1 if they are not there. */
static inline int32_t take_code_unit(parser *p) {
    /* One more than each digit's value, so that 0 marks the other bytes. */
    static const uint8_t VALUES[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    if (p->end - p->at < 4) return -1;
    int32_t a = VALUES[p->at[0]] - 1, b = VALUES[p->at[1]] - 1, c = VALUES[p->at[2]] - 1, d = VALUES[p->at[3]] - 1;
    p->at += 4;
    return (a | b | c | d) < 0 ? -1 : a << 12 | b << 8 | c << 4 | d;
}

/* Reads what follows a backslash. Returns the code point, or -1 for a bad escape or a lone surrogate. */
static inline int32_t take_escape(parser *p) {
    static const uint8_t MEANINGS[256] = {
        ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t',
    };
    if (!take(p, 'u')) return p->at < p->end && MEANINGS[*p->at] ? MEANINGS[*p->at++] : -1;
    int32_t high = take_code_unit(p);
    if (high < 0xD800 || high > 0xDFFF) return high;
    int32_t low = high < 0xDC00 && take_word(p, "\\u") ? take_code_unit(p) : -1;
    return low >= 0xDC00 && low <= 0xDFFF ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00) : -1;
}

static uint8_t *put_utf8(uint8_t *out, int32_t point) {
    if (point < 0x80) {
        *out = (uint8_t)point;
        return out + 1;
    }
    if (point < 0x800) {
        *out++ = (uint8_t)(0xC0 | point >> 6);
    } else {
        *out++ = (uint8_t)(point < 0x10000 ? 0xE0 | point >> 12 : 0xF0 | point >> 18);
        if (point >= 0x10000) *out++ = (uint8_t)(0x80 | (point >> 12 & 0x3F));
        *out++ = (uint8_t)(0x80 | (point >> 6 & 0x3F));
    }
    *out++ = (uint8_t)(0x80 | (point & 0x3F));
    return out;
}

/* Returns how many of eight bytes come before the first quote or backslash. The processor is little-endian. */
static size_t plain_bytes(const uint8_t *at) {
    const uint64_t ones = 0x0101010101010101;
    uint64_t bytes;
    memcpy(&bytes, at, 8);
    uint64_t quotes = bytes ^ ones * '"', backslashes = bytes ^ ones * '\\';
    uint64_t zeros = (((quotes - ones) & ~quotes) | ((backslashes - ones) & ~backslashes)) & ones * 0x80;
    return zeros ? (size_t)__builtin_ctzll(zeros) / 8 : 8;
}

/* Reads the rest of a string whose opening quote is taken. Its characters are written at `out`, which moves past them
 * only with `keep`. The output never gets ahead of the input, so there is room for whole steps of eight bytes. */
static bool take_string(parser *whole, bool keep) {
    parser local = *whole, *p = &local; /* a copy that the output cannot overlap stays in registers */
    while (!take(p, '"')) {
        if (take(p, '\\')) {
            int32_t point = take_escape(p);
            if (point < 0) return false;
            p->out = put_utf8(p->out, point);
        } else if (p->end - p->at >= 8) {
            size_t size;
            while ((size = plain_bytes(p->at)) == 8 && p->end - p->at >= 16) {
                memcpy(p->out, p->at, 8);
                p->out += 8, p->at += 8;
            }
            memcpy(p->out, p->at, 8);
            p->out += size, p->at += size;
        } else if (p->at < p->end) {
            *p->out++ = *p->at++;
        } else {
            return false;
        }
    }
    whole->at = p->at;
    if (keep) whole->out = p->out;
    return true;
}

static bool take_field(parser *p) {
    p->is_found = true;
    if (take_token(p, '"')) return take_string(p, true);
    const uint8_t *start = p->at;
    if (!p->is_number || !take_number(p)) return false;
    p->out = (uint8_t *)memcpy(p->out, start, (size_t)(p->at - start)) + (p->at - start);
    return true;
}

static bool take_value(parser *p, path wanted, int depth);

static bool take_member(parser *p, path wanted, int depth) {
    if (!take_token(p, '"')) return false;
    const uint8_t *key = p->at;
    if (!take_string(p, false)) return false;
    size_t size = (size_t)(p->at - 1 - key);
    if (!take_token(p, ':') || (wanted.data && memchr(key, '\\', size))) return false;
    bool leads_to_field = wanted.data && size <= wanted.size && !memcmp(key, wanted.data, size) &&
                          (size == wanted.size || wanted.data[size] == '.');
    if (!leads_to_field) return take_value(p, (path){0}, depth);
    if (p->is_found) return false; /* the key is repeated */
    if (size == wanted.size) return take_field(p);
    return take_value(p, (path){wanted.data + size + 1, wanted.size - size - 1}, depth);
}

static bool take_value(parser *p, path wanted, int depth) {
    if (take_token(p, '"')) return take_string(p, false);
    bool is_object = take(p, '{');
    if (!is_object && !take(p, '[')) {
        return take_word(p, "null") || take_word(p, "true") || take_word(p, "false") || take_number(p);
    }
    if (depth == DEEPEST) return false;
    uint8_t closer = is_object ? '}' : ']';
    if (take_token(p, closer)) return true;
    do {
        if (!(is_object ? take_member(p, wanted, depth + 1) : take_value(p, (path){0}, depth + 1))) return false;
    } while (take_token(p, ','));
    return take(p, closer);
}

eq_status eq_json_field(const eq_records *records, const uint8_t *name, size_t name_size, bool is_number,
                        eq_buffer *values, int64_t *offsets, uint8_t *found, eq_error *error) {
    const int64_t *spans = records->spans;
    size_t size = 1; /* no value is longer than its record */
    for (size_t i = 0; i < records->count; i++) size += (size_t)(spans[2 * i + 1] - spans[2 * i]);
    EQ_TRY(eq_buffer_reserve(values, size, error));
    offsets[0] = (int64_t)values->size;
    for (size_t i = 0; i < records->count; i++) {
        parser p = {records->data + spans[2 * i], records->data + spans[2 * i + 1], values->data + offsets[i],
                    is_number, false};
        bool is_valid = take_value(&p, (path){name, name_size}, 0);
        skip_space(&p);
        found[i] = is_valid && p.is_found && p.at == p.end;
        offsets[i + 1] = found[i] ? p.out - values->data : offsets[i];
    }
    values->size = (size_t)offsets[records->count];
    return EQ_OK;
}
