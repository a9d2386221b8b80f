#include "morfessor/cost.h"

/* The factorial is exact below 20 and Stirling's formula above, like the package's. */
eq_terms eq_terms_of(int64_t count) {
    static const double LOG_TWO_PI = 1.8378770664093453;
    const double log = eq_morfessor_log(count), n_log_n = (double)count * log;
    if (count >= 20) return (eq_terms){count, n_log_n, n_log_n - (double)count + 0.5 * (log + LOG_TWO_PI)};
    int64_t factorial = 1;
    for (int64_t n = count; n > 1; n--) factorial *= n;
    return (eq_terms){count, n_log_n, eq_morfessor_log(factorial)};
}

void eq_logs_start(eq_logs *logs) {
    for (int64_t count = 0; count < EQ_SMALL_COUNTS; count++) logs->small[count] = eq_terms_of(count).n_log_n;
}
