/* Decodes a whole text, and finds where its last complete character ends. */
#include <string.h>

#include "text/unicode.h"

enum { GROUP = 16 };

/* Decodes the characters that start in GROUP bytes, of which none has four bytes, and returns how many. Reads two bytes
 * more. A branch on each character's size would be mispredicted at every space in Arabic or Russian, so this decodes at
 * every byte, in a loop that compilers vectorise, and then keeps the results that belong to a character's start. */
static inline size_t decode_group(const uint8_t *bytes, uint32_t *codes) {
    uint16_t decoded[GROUP];
    uint8_t starts[GROUP];
#pragma GCC unroll 1
    for (size_t at = 0; at < GROUP; at++) {
        uint16_t lead = bytes[at], two = (uint16_t)((lead & 31) << 6 | (bytes[at + 1] & 63));
        uint16_t three = (uint16_t)(two << 6 | (bytes[at + 2] & 63));
        uint16_t is_one = (uint16_t)-(lead < 0x80), is_three = (uint16_t)-(lead >= 0xE0);
        decoded[at] = (uint16_t)((lead & is_one) | (three & is_three) | (two & ~(is_one | is_three)));
        starts[at] = !eq_continues(bytes[at]);
    }
    size_t count = 0;
    for (size_t at = 0; at < GROUP; count += starts[at++]) codes[count] = decoded[at];
    return count;
}

size_t eq_decode_all(const uint8_t *text, size_t size, uint32_t *codes) {
    const uint64_t high_bits = UINT64_MAX / 255 * 128;
    size_t count = 0;
    for (size_t at = 0; at < size; at += GROUP) {
        uint64_t halves[2] = {UINT64_MAX, 0}, leads_of_four = 0;
        if (size - at >= GROUP + 2) memcpy(halves, text + at, sizeof halves);
        for (int half = 0; half < 2; half++)
            leads_of_four |= halves[half] & halves[half] << 1 & halves[half] << 2 & halves[half] << 3 & high_bits;
        if (!((halves[0] | halves[1]) & high_bits)) {
            uint8_t ascii[GROUP];
            memcpy(ascii, halves, sizeof ascii);
            for (size_t byte = 0; byte < GROUP; byte++) codes[count + byte] = ascii[byte];
            count += GROUP;
        } else if (!leads_of_four) {
            count += decode_group(text + at, codes + count);
        } else {
            for (size_t byte = at; byte < size && byte < at + GROUP; byte++)
                if (!eq_continues(text[byte])) codes[count++] = eq_decode(text, size, byte).code;
        }
    }
    return count;
}

size_t eq_utf8_whole(const uint8_t *text, size_t size) {
    for (size_t back = 1; back <= 3 && back <= size; back++) {
        uint8_t byte = text[size - back];
        if (eq_continues(byte)) continue;
        size_t needed = byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
        return needed > back ? size - back : size;
    }
    return size;
}
