#include "injector/watch/freed_sends.h"

#include "injector/watch/watch.h"
#include "injector/watch/watchpoints.h"

#include <pthread.h>

/* Well below what one site may have, so that its pending buffers still find room. */
enum { MOST_KEPT = 32 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static region_t *kept[MOST_KEPT];
static size_t oldest;

void freed_sends_keep(region_t *region, uint32_t send)
{
    watchpoints_clear(region); /* there are too few of them to spare */
    regions_mark_freed_send(region, send);

    pthread_mutex_lock(&lock);
    if (kept[oldest] && !regions_is_void(kept[oldest])) {
        limits_note_met(kept[oldest]->asker, LIMIT_FREED_SENDS);
    }
    watch_remove(kept[oldest]);
    kept[oldest] = region;
    oldest = (oldest + 1) % MOST_KEPT;
    pthread_mutex_unlock(&lock);
}

void freed_sends_drop(void)
{
    for (size_t i = 0; i < MOST_KEPT; i++) {
        watch_remove(kept[i]);
        kept[i] = NULL;
    }
}
