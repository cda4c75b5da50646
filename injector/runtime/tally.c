#include "injector/runtime/tally.h"

#include "injector/runtime/rank.h"
#include "injector/runtime/visit.h"

#include <pthread.h>
#include <string.h>

/* For entries of several words. No thread rests while it holds this. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void tally_pool(const char *name)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MAX_POOLS; i++) {
        pool_entry_t *pool = &record->survey.pools[i];
        if (!pool->name[0]) {
            strncpy(pool->name, name, sizeof(pool->name) - 1);
        }
        if (strncmp(pool->name, name, sizeof(pool->name) - 1) == 0) {
            pool->grown++;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

void tally_hit(const hit_t *hit)
{
    site_point_t *at_site = site_point(site_visited(), hit->point);

    __atomic_fetch_add(&record->survey.hits[hit->point], 1, __ATOMIC_RELAXED);
    if (at_site) {
        (void)SHARED_ADD(at_site->hits, 1);
    }
    if (hit->point == POINT_MPOOL_GROW && hit->name) {
        tally_pool(hit->name);
    }
}

void tally_firing(const plan_t *plan, uint32_t index, const hit_t *hit, uint64_t number)
{
    /* The first half keeps the earliest firings; the second, the latest. */
    uint64_t half = MAX_FIRINGS / 2, now = clock_now();

    pthread_mutex_lock(&lock);
    uint64_t position = record->head.firing_count++;
    record->firings[position < half ? position : half + position % half] =
        (firing_entry_t){now, number, hit->peer, (uint16_t)index, (uint16_t)hit->point};
    if (plan->survey) {
        site_point_t *at_site = site_point(site_visited(), hit->point);

        point_set_add(&record->survey.fired, hit->point);
        if (at_site) {
            at_site->has_fired = true;
        }
    }
    if (fault_at(plan->specs[index].fault)->action == ACTION_FAIL) {
        record->head.last_failure = now;
    }
    pthread_mutex_unlock(&lock);
}
