#include "runner/sweep/rates.h"

#include <math.h>

#define SIGNIFICANCE 0.02

enum { MOST_RUNS_NEEDED = 20 };

static double log_choices(int32_t all, int32_t chosen)
{
    return lgamma(all + 1) - lgamma(chosen + 1) - lgamma(all - chosen + 1);
}

bool rate_is_raised(int32_t failures, int32_t runs, int32_t control_failures, int32_t control_runs)
{
    int32_t all_failures = failures + control_failures;
    double chance = 0;

    for (int32_t ours = failures; ours <= runs && ours <= all_failures; ours++) {
        chance += exp(log_choices(runs, ours) + log_choices(control_runs, all_failures - ours) -
                      log_choices(runs + control_runs, all_failures));
    }
    return chance <= SIGNIFICANCE;
}

int32_t rate_runs_needed(int32_t control_failures, int32_t control_runs, double chance)
{
    /* A rate from few runs may be too low, so it gets one more of each kind. */
    double rate = (control_failures + 1.0) / (control_runs + 2.0);

    return (int32_t)fmin(ceil(log(chance) / log(rate)), MOST_RUNS_NEEDED);
}
