/* A logarithm from the four exactly rounded operations. It carries enough extra bits to round correctly nearly
 * always, so that paths of equal cost tie as they do in the morfessor package. */
#include <string.h>

#include "equitok/morfessor.h"

static const double LN2_HIGH = 0x1.62e42fee00000p-1, LN2_LOW = 0x1.a39ef35793c76p-33;

/* The leading 26 bits: products of two such halves are exact (Dekker). */
static double high_half(double x) {
    double scaled = x * 134217729.0;
    return scaled - (scaled - x);
}

static double product_error(double a, double b, double product) {
    double a_high = high_half(a), a_low = a - a_high, b_high = high_half(b), b_low = b - b_high;
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low;
}

double eq_morfessor_log(int64_t count) {
    if (count < 2) return 0;

    /* count = 2^exponent * m, with m between the square roots of 1/2 and 2. */
    double m = (double)count;
    uint64_t bits;
    memcpy(&bits, &m, sizeof bits);
    uint64_t exponent = (bits - 0x3fe6a09e667f3bcdu) >> 52;
    bits -= exponent << 52;
    memcpy(&m, &bits, sizeof m);

    /* ln m = 2 (s + s^3/3 + s^5/5 + ...), where s = (m - 1) / (m + 1) is kept as two doubles. */
    double above = m - 1, below = m + 1, s = above / below, product = s * below;
    double s_low = ((above - product) - product_error(s, below, product)) / below;
    static const double INVERSE_ODDS[] = {1.0 / 25, 1.0 / 23, 1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15,
                                          1.0 / 13, 1.0 / 11, 1.0 / 9,  1.0 / 7,  1.0 / 5,  1.0 / 3};
    double square = s * s, series = 0;
    for (size_t i = 0; i < sizeof INVERSE_ODDS / sizeof *INVERSE_ODDS; i++)
        series = (series + INVERSE_ODDS[i]) * square;

    double whole = (double)exponent * LN2_HIGH, sum = whole + 2 * s, lost = (whole - sum) + 2 * s;
    return sum + (2 * (s * series + s_low * (1 + square)) + ((double)exponent * LN2_LOW + lost));
}
