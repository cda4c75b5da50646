#include "injector/shmem/puts.h"

#include "injector/runtime/point.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/gate.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define HOLD_TIME (5 * MILLISECOND)
/* A job may have one chance to go wrong, and on a busy host its target may be late for it. */
#define FIRST_GAP (160 * MILLISECOND)
/* After this, a PE that makes no further call has its puts sent for it. */
#define OVERDUE (200 * MILLISECOND)

/* Only the first holds take time, so that a long job is not made endless. */
enum { MOST_HELD = 256, MOST_BYTES = 1 << 20, SLOW_RELEASES = 100 };

typedef struct held {
    struct held *earlier;
    shmem_call_t call;
    _Alignas(16) char data[];
} held_put_t;

void shmem_quiet(void);
int opal_progress_register(int (*callback)(void));

/* It is held while puts go to the library, so that no fence can pass them. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static held_put_t *_Atomic latest;
static _Atomic uint64_t due;
static atomic_bool is_overtaken; /* by a put that was not held */
static unsigned count, releases;
static uint64_t gap = FIRST_GAP; /* between the last put, which lands first, and the others */
static gate_t gate;

/* Lets the target see what has been sent so far, and nothing of what is still held. */
static void leave_gap(void)
{
    REAL(shmem_quiet)();
    rest_announce_delay(gap);
    rest_briefly(gap);
    gap = gap / 4 > HOLD_TIME ? gap / 4 : HOLD_TIME;
}

static void release_locked(void)
{
    bool is_slow = count > 0 && releases < SLOW_RELEASES;
    bool was_overtaken = atomic_exchange(&is_overtaken, false);

    releases += count > 0;
    if (is_slow && was_overtaken) {
        leave_gap();
    }
    for (held_put_t *put; (put = latest); is_slow = false) {
        shmem_make(&put->call);
        if (is_slow && put->earlier) {
            leave_gap();
        }
        latest = put->earlier;
        free(put);
    }
    count = 0;
    record->head.flags &= ~(uint32_t)RANK_HOLDS_PUT;
}

static void release(void)
{
    pthread_mutex_lock(&lock);
    release_locked();
    pthread_mutex_unlock(&lock);
}

/* The library calls it while it waits, also for a put that is being released. */
static int release_if_due(void)
{
    if (latest && clock_now() >= due && pthread_mutex_trylock(&lock) == 0) {
        release_locked();
        pthread_mutex_unlock(&lock);
    }
    return 0;
}

static void *release_overdue(void *unused)
{
    for (;;) {
        clock_sleep(OVERDUE);
        if (latest && clock_now() >= due + OVERDUE && gate_seize(&gate)) {
            release_if_due();
            gate_release(&gate);
        }
    }
    return unused;
}

/* It runs before the library's own handler, which finalizes. */
static void release_at_exit(void)
{
    INSIDE_GATE(&gate);
    release();
}

static void start(void)
{
    REAL(opal_progress_register)(release_if_due);
    atexit(release_at_exit);
    thread_start_own(release_overdue, "chaos-puts");
}

/* A block is copied, and sent by a blocking put of the same context. */
static void keep_data(held_put_t *put, uint64_t bytes)
{
    static void *_Atomic put_block[2];
    size_t has_context = put->call.row.argument - 3U;
    uint64_t *words = put->call.words + has_context;
    void *real = RELAXED(put_block[has_context]);

    words[1] = (uintptr_t)memcpy(put->data, (const void *)words[1], bytes);
    words[2] = bytes;
    put->call.real = real ? real
                          : symbol_need(has_context ? "shmem_ctx_putmem" : "shmem_putmem",
                                        &put_block[has_context]);
}

static bool hold(const shmem_call_t *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool is_block = call->row.role == ROLE_PUT;
    hit_t hit = {.point = POINT_SHMEM_PUT,
                 .peer = (int32_t)call->words[call->row.argument] + rank_first,
                 .size = call->row.size * (is_block ? call->words[call->row.argument - 1] : 1),
                 .site = call->site,
                 .call = call_name(call->row.call)};
    firing_t firing;

    /* Another thread, or MPI, could be in the library while we send, and a context may be private.
     */
    hit.unable = threads_compete || record->head.flags & RANK_USES_MPI || count >= MOST_HELD ||
                         hit.size > MOST_BYTES
                     ? CAN(POSTPONE)
                     : 0;
    if (!point_is_armed(hit.point) || !point_hit(&hit, &firing)) {
        return false;
    }
    pthread_once(&once, start);

    held_put_t *put = allocate(sizeof(*put) + hit.size);
    put->call = *call;
    if (is_block) {
        keep_data(put, hit.size);
    }
    pthread_mutex_lock(&lock);
    due = count++ ? due : clock_after(releases < SLOW_RELEASES ? HOLD_TIME : 0);
    put->earlier = latest;
    latest = put;
    rank_set_flag(RANK_HOLDS_PUT);
    pthread_mutex_unlock(&lock);
    return true;
}

static shmem_result_t overtake(const shmem_call_t *call)
{
    shmem_result_t result = shmem_make(call);

    if (latest) {
        is_overtaken = true;
    }
    return result;
}

shmem_result_t puts_vary(const shmem_call_t *call)
{
    INSIDE_GATE(point_is_armed(POINT_SHMEM_PUT) ? &gate : NULL);

    if (call->row.role == ROLE_PUT || call->row.role == ROLE_PUT_VALUE) {
        return hold(call) ? (shmem_result_t){0} : overtake(call);
    }
    if (latest && call->row.role >= ROLE_ORDER) {
        release();
    }
    release_if_due();
    return shmem_make(call);
}
