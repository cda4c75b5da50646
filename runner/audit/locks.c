#include "runner/audit/locks.h"

/* The other locks: OpenSHMEM's by their address, and these two of each window. */
enum { LOCK_OF_ALL = 0, LOCK_OF_SYNC = 2 };

void lock_clear(lock_t *lock)
{
    vector_clock_release(lock->exclusive);
    vector_clock_release(lock->shared);
}

void lock_free(void *lock)
{
    lock_clear(lock);
    g_free(lock);
}

static lock_t *other_lock(const play_t *play, uint64_t window, int64_t number)
{
    lock_t *lock = g_hash_table_lookup(play->windows->other_locks, window_key(window, number));

    if (!lock) {
        g_hash_table_insert(play->windows->other_locks, window_key(window, number),
                            lock = g_new0(lock_t, 1));
    }
    return lock;
}

static void publish_to(const play_t *play, vector_clock_t **clock)
{
    vector_clock_t *own = *play->clock;

    g_assert(own);
    vector_clock_join(clock, own);
    own->ticks[play->trace]++;
}

locking_t locks_held(const member_t *member, int32_t target)
{
    return MAX(GPOINTER_TO_UINT(g_hash_table_lookup(member->locks, GINT_TO_POINTER(target))),
               GPOINTER_TO_UINT(g_hash_table_lookup(member->locks, GINT_TO_POINTER(TRACE_ANY))));
}

/* The lock of all has, as exclusive, what any exclusive lock in the window has given. */
static void acquire(void *target, void *locking, void *context)
{
    const play_t *play = context;
    const lock_t *all = other_lock(play, play->act.event->object, LOCK_OF_ALL);
    const part_t *part = play_part(play, GPOINTER_TO_INT(target));

    vector_clock_join(play->clock, part ? part->lock.exclusive : all->exclusive);
    if (part && GPOINTER_TO_UINT(locking) == UNDER_EXCLUSIVE_LOCK) {
        vector_clock_join(play->clock, part->lock.shared);
        vector_clock_join(play->clock, all->shared);
    }
}

void locks_take(const play_t *play)
{
    const trace_event_t *event = play->act.event;
    void *target = GINT_TO_POINTER(event->peer);
    void *locking = GUINT_TO_POINTER(event->flags & TRACED_EXCLUSIVE ? UNDER_EXCLUSIVE_LOCK
                                                                     : UNDER_SHARED_LOCK);

    if (event->start) {
        vector_clock_join(play->clock, other_lock(play, event->object, event->start)->exclusive);
    } else {
        g_hash_table_insert(play->member->locks, target, locking);
        acquire(target, locking, (void *)play);
    }
}

void locks_take_again(const play_t *play)
{
    g_hash_table_foreach(play->member->locks, acquire, (void *)play);
}

void locks_give_back(const play_t *play)
{
    const trace_event_t *event = play->act.event;
    lock_t *all = other_lock(play, event->object, LOCK_OF_ALL);
    part_t *part = play_part(play, event->peer);

    if (event->start) {
        publish_to(play, &other_lock(play, event->object, event->start)->exclusive);
    } else if (part && locks_held(play->member, event->peer) == UNDER_EXCLUSIVE_LOCK) {
        vector_clock_join(&all->exclusive, *play->clock);
        publish_to(play, &part->lock.exclusive);
    } else {
        publish_to(play, part ? &part->lock.shared : &all->shared);
    }
}

void locks_synchronise(const play_t *play, uint64_t window)
{
    const member_t *member =
        g_hash_table_lookup(play->windows->members, window_key(window, play->trace));
    lock_t *lock = other_lock(play, window, LOCK_OF_SYNC);

    if (member && g_hash_table_size(member->locks)) {
        vector_clock_join(play->clock, lock->shared);
        publish_to(play, &lock->shared);
    }
}
