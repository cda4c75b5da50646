#include "injector/watch/budget.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"

/* The ranks of a host share these two, since one that is slowed holds up the others. */
#define FIRST_CREDIT (600 * MILLISECOND)
enum { SHARE_OF_RUN = 2 }; /* half */

#define TRAP_TIME (12 * MICROSECOND)

enum {
    COUNTER_BITS = 14,
    FEWEST_TRAPS = 400,
    MOST_TRAPS = 8000,
    GRANT_SHARE = 4 /* of the credit, that one stretch of the program may use */
};

static _Atomic uint64_t spent;

/* On a busy host the clock would earn more than the rank gets to use. Asking is a system call, so
 * the answer is kept for a moment. */
static uint64_t processor_time_used(void)
{
    static _Atomic uint64_t first, latest, asked_at;
    struct timespec used;

    if (clock_now() - RELAXED(asked_at) > MILLISECOND) {
        asked_at = clock_now();
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
        latest = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
        first = first ? first : latest;
    }
    return first ? latest - first : 0;
}

static int64_t credit(void)
{
    int64_t ranks = record->head.local_size > 0 ? record->head.local_size : 1;

    return (int64_t)(FIRST_CREDIT + processor_time_used() / SHARE_OF_RUN) / ranks -
           (int64_t)RELAXED(spent);
}

void budget_spend(uint64_t time)
{
    spent += time;
}

void budget_spend_trap(void)
{
    budget_spend(TRAP_TIME);
}

bool budget_is_overdrawn(void)
{
    return credit() < -(int64_t)FIRST_CREDIT;
}

/* A site's first use is due, and so is each that doubles the count while the debt is small. */
static bool is_due(_Atomic uint32_t *counters, uint64_t site)
{
    uint32_t uses = ++counters[pointer_hash((void *)site, COUNTER_BITS)];

    return uses == 1 || ((uses & (uses - 1)) == 0 && !budget_is_overdrawn());
}

bool budget_affords_buffer(uint64_t site)
{
    static _Atomic uint32_t counters[1 << COUNTER_BITS];

    return is_due(counters, site) || credit() > 0;
}

uint32_t budget_grant_traps(uint64_t site)
{
    static _Atomic uint32_t counters[1 << COUNTER_BITS];
    int64_t traps = credit() / GRANT_SHARE / (int64_t)TRAP_TIME;
    uint32_t least = site && is_due(counters, site) ? FEWEST_TRAPS : 0;

    return traps < FEWEST_TRAPS ? least : traps < MOST_TRAPS ? (uint32_t)traps : MOST_TRAPS;
}
