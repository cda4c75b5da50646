#include "injector/watch/limits.h"

#include "injector/runtime/trial.h"
#include "protocol/journal.h"

void limits_note_watched(site_t *site)
{
    if (site) {
        __atomic_store_n(&site->note->was_watched, true, __ATOMIC_RELAXED);
    }
}

void limits_note_met(site_t *site, watch_limit_t limit)
{
    static atomic_bool is_reported[LIMIT_COUNT];

    if (site && !(__atomic_load_n(&site->note->watch_limits, __ATOMIC_RELAXED) >> limit & 1)) {
        __atomic_fetch_or(&site->note->watch_limits, 1U << limit, __ATOMIC_RELAXED);
    }
    /* What a lack of keys costs is said as the watching starts. */
    if (limit != LIMIT_MEANS && !RELAXED(is_reported[limit]) &&
        !atomic_exchange(&is_reported[limit], true)) {
        trial_report(NOTES_FILE, "watch_memory did not see every access: %s",
                     watch_limit_text(limit));
    }
}
