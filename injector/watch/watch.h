/* Watches the program's own loads, stores and frees in memory that MPI owns or exposes, by the best
 * means that the machine has. This is the one header for other folders. Any thread may call these.
 */
#ifndef CHAOS_WATCH_WATCH_H
#define CHAOS_WATCH_WATCH_H

#include "injector/watch/budget.h"
#include "injector/watch/freed_sends.h"
#include "injector/watch/guard.h"
#include "injector/watch/limits.h"
#include "injector/watch/peers.h"
#include "injector/watch/regions.h"
#include "protocol/board.h"

extern __attribute__((visibility("hidden"))) bool watch_planned;

/* As the library loads, or before a thread starts, whichever comes first. */
void watch_start(const plan_t *plan);

static inline bool watch_is_planned(void)
{
    return watch_planned;
}

/* Does this rank close pages, for lack of keys? Then so do its peers on this host. */
bool watch_closes_pages(void);

/* Do the audits that use the trace spare this site? */
bool watch_spares(uint64_t site);

/* These three are for inside a call of MPI. The first takes over the runs, and may give NULL, which
 * the second takes. The third is for memory of which only the start is known. */
region_t *watch_add(region_t region);
void watch_remove(region_t *region);
void watch_free(const void *memory, const char *call, uint64_t site);

typedef struct {
    bool was_outside;
    uint64_t site;
} watch_pause_t;

static inline void watch_resume(const watch_pause_t *pause)
{
    if (pause->was_outside) {
        guard_restore(pause->site);
    }
}

/* The thread is not watched for the rest of this block, which is a call made at `site`. */
#define UNWATCHED(site)                                                                            \
    __attribute__((cleanup(watch_resume), unused))                                                 \
    const watch_pause_t watch_pause = {watch_planned && guard_lift(), site}

static inline void watch_charge(const uint64_t *since)
{
    budget_spend(clock_now() - *since);
}

/* The rest of this block counts as watching. */
#define CHARGED                                                                                    \
    __attribute__((cleanup(watch_charge), unused)) const uint64_t charged_since = clock_now()

#endif
