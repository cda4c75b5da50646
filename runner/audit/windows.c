#include "runner/audit/windows.h"

#include "protocol/calls.h"
#include "protocol/hash.h"
#include "runner/audit/signatures.h"

#include <inttypes.h>

enum { MOST_RUNS = 1 << 23 };

/* Whoever takes a lock learns what those knew whom it had to wait for. */
typedef struct {
    vector_clock_t *exclusive, *shared;
} lock_t;

/* One rank's part of a window. */
typedef struct {
    uint32_t trace;
    int64_t unit;
    shadow_t *shadow;
    lock_t lock;
} part_t;

/* What one origin has under way at one target, in one context. */
typedef struct {
    part_t *part;
    epoch_t *updates, *fetches;
    LIST_OF(access_t *) lookers; /* reads that may see a flag */
} traffic_t;

/* One rank's use of a window. */
typedef struct {
    int32_t rank;
    bool is_shared, needs_no_epoch;
    GHashTable *locks;   /* a locking_t by target, which may be TRACE_ANY */
    GHashTable *traffic; /* by target and context */
} member_t;

typedef struct {
    LIST_OF(access_t *) flags; /* written to its memory since it last looked */
    GHashTable *alone;         /* accesses that a TRACE_DONE will complete, by their event */
    LIST_OF(uint64_t) shared_windows;
    /* A load is traced before it is made, so it may see what was written until the next event. */
    const part_t *polled;
    int64_t polled_start, polled_end;
    bool has_looked; /* its latest event was a TRACE_LOOK */
} process_t;

struct windows {
    traces_t *traces;
    vector_clock_t **clocks;
    process_t *processes;
    GHashTable *parts, *members, *other_locks; /* by the window and one more number */
    uint64_t runs;
};

/* One event, with what it is about. */
typedef struct {
    windows_t *windows;
    act_t act;
    uint32_t trace;
    vector_clock_t **clock;
    member_t *member;
} play_t;

/* The other locks: OpenSHMEM's by their address, and these two of each window. */
enum { LOCK_OF_ALL = 0, LOCK_OF_SYNC = 2 };

static void *key_of(uint64_t window, int64_t number)
{
    return (void *)hash_mix(window, (uint64_t)number);
}

static void clear_lock(lock_t *lock)
{
    vector_clock_release(lock->exclusive);
    vector_clock_release(lock->shared);
}

static void free_lock(void *lock)
{
    clear_lock(lock);
    g_free(lock);
}

static void free_part(void *part)
{
    g_tree_unref(((part_t *)part)->shadow);
    clear_lock(&((part_t *)part)->lock);
    g_free(part);
}

static void free_traffic(void *value)
{
    traffic_t *traffic = value;

    epoch_release(traffic->updates);
    epoch_release(traffic->fetches);
    EACH (looker, traffic->lookers) {
        access_release(*looker);
    }
    g_free(traffic->lookers.items);
    g_free(traffic);
}

static void free_member(void *member)
{
    g_hash_table_unref(((member_t *)member)->locks);
    g_hash_table_unref(((member_t *)member)->traffic);
    g_free(member);
}

static void add_window(windows_t *windows, uint32_t trace, const trace_event_t *event)
{
    part_t part = {trace, (int64_t)event->size, shadow_create(), {0}};
    member_t member = {event->rank, event->flags & TRACED_SHARED, event->flags & TRACED_PASSIVE,
                       g_hash_table_new(NULL, NULL),
                       g_hash_table_new_full(NULL, NULL, NULL, free_traffic)};

    g_hash_table_insert(windows->parts, key_of(event->object, event->rank),
                        g_memdup2(&part, sizeof(part)));
    g_hash_table_insert(windows->members, key_of(event->object, trace),
                        g_memdup2(&member, sizeof(member)));
}

windows_t *windows_create(traces_t *traces, vector_clock_t **clocks)
{
    windows_t *windows = g_new(windows_t, 1);

    *windows = (windows_t){traces,
                           clocks,
                           g_new0(process_t, traces->count),
                           g_hash_table_new_full(NULL, NULL, NULL, free_part),
                           g_hash_table_new_full(NULL, NULL, NULL, free_member),
                           g_hash_table_new_full(NULL, NULL, NULL, free_lock),
                           0};
    for (uint32_t i = 0; i < traces->count; i++) {
        windows->processes[i].alone = g_hash_table_new_full(NULL, NULL, NULL, access_release);
        EACH_EVENT(event, &traces->items[i])
        {
            if (event->kind == TRACE_WINDOW) {
                add_window(windows, i, event);
            }
        }
    }
    if (g_hash_table_size(windows->parts) == 0) {
        g_clear_pointer(&windows, windows_free);
    }
    return windows;
}

void windows_free(windows_t *windows)
{
    for (process_t *process = windows->processes;
         process < windows->processes + windows->traces->count; process++) {
        EACH (flag, process->flags) {
            access_release(*flag);
        }
        g_free(process->flags.items);
        g_free(process->shared_windows.items);
        g_hash_table_unref(process->alone);
    }
    g_hash_table_unref(windows->parts);
    g_hash_table_unref(windows->members);
    g_hash_table_unref(windows->other_locks);
    g_free(windows->processes);
    g_free(windows);
}

bool windows_are_overwhelmed(const windows_t *windows)
{
    return windows->runs > MOST_RUNS;
}

static play_t play_of(windows_t *windows, act_t act)
{
    uint32_t trace = (uint32_t)(act.trace - windows->traces->items);

    return (play_t){windows, act, trace, &windows->clocks[trace],
                    g_hash_table_lookup(windows->members, key_of(act.event->object, trace))};
}

static part_t *part_of(const play_t *play, int32_t target)
{
    return g_hash_table_lookup(play->windows->parts, key_of(play->act.event->object, target));
}

static lock_t *other_lock(const play_t *play, uint64_t window, int64_t number)
{
    lock_t *lock = g_hash_table_lookup(play->windows->other_locks, key_of(window, number));

    if (!lock) {
        g_hash_table_insert(play->windows->other_locks, key_of(window, number),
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

static locking_t locking_at(const member_t *member, int32_t target)
{
    return MAX(GPOINTER_TO_UINT(g_hash_table_lookup(member->locks, GINT_TO_POINTER(target))),
               GPOINTER_TO_UINT(g_hash_table_lookup(member->locks, GINT_TO_POINTER(TRACE_ANY))));
}

/* MPI may take a lock late, so this is done again whenever an access under it completes. The lock
 * of all has, as exclusive, what any exclusive lock in the window has given. */
static void acquire(void *target, void *locking, void *context)
{
    const play_t *play = context;
    const lock_t *all = other_lock(play, play->act.event->object, LOCK_OF_ALL);
    const part_t *part = part_of(play, GPOINTER_TO_INT(target));

    vector_clock_join(play->clock, part ? part->lock.exclusive : all->exclusive);
    if (part && GPOINTER_TO_UINT(locking) == UNDER_EXCLUSIVE_LOCK) {
        vector_clock_join(play->clock, part->lock.shared);
        vector_clock_join(play->clock, all->shared);
    }
}

static void release(const play_t *play)
{
    const trace_event_t *event = play->act.event;
    lock_t *all = other_lock(play, event->object, LOCK_OF_ALL);
    part_t *part = part_of(play, event->peer);

    if (part && locking_at(play->member, event->peer) == UNDER_EXCLUSIVE_LOCK) {
        vector_clock_join(&all->exclusive, *play->clock);
        publish_to(play, &part->lock.exclusive);
    } else {
        publish_to(play, part ? &part->lock.shared : &all->shared);
    }
}

static void *traffic_key(int32_t target, int32_t context)
{
    return (void *)((uint64_t)(uint32_t)context << 32 | (uint32_t)target);
}

static void observe(const play_t *play, const part_t *part, const access_t *looker)
{
    shadow_observe(part->shadow, looker->start, looker->end, play->clock, play->trace);
}

/* Returns whether nothing of it is left. */
static gboolean synchronise(void *key, void *value, void *context)
{
    const play_t *play = context;
    const trace_event_t *event = play->act.event;
    traffic_t *traffic = value;
    instant_t now = vector_clock_now(*play->clock, play->trace);

    if ((uint64_t)key >> 32 != (uint32_t)event->tag) {
        return false;
    }
    if (event->kind == TRACE_ORDER) {
        if (traffic->updates && traffic->updates->holders > 1) {
            traffic->updates->is_fenced = true;
            traffic->updates =
                g_memdup2(&(epoch_t){.fenced = traffic->updates, .holders = 1}, sizeof(epoch_t));
        }
        return false;
    }
    epoch_complete(traffic->fetches, now);
    g_clear_pointer(&traffic->fetches, epoch_release);
    if (event->kind == TRACE_UNLOCK || !(event->flags & TRACED_LOCAL)) {
        epoch_complete(traffic->updates, now);
        g_clear_pointer(&traffic->updates, epoch_release);
    }
    for (; event->kind == TRACE_FLUSH && traffic->lookers.count; traffic->lookers.count--) {
        observe(play, traffic->part, traffic->lookers.items[traffic->lookers.count - 1]);
        access_release(traffic->lookers.items[traffic->lookers.count - 1]);
    }
    return !traffic->updates && !traffic->lookers.count;
}

static void synchronise_targets(const play_t *play)
{
    void *key = traffic_key(play->act.event->peer, play->act.event->tag);
    traffic_t *traffic = g_hash_table_lookup(play->member->traffic, key);

    if (play->act.event->peer == TRACE_ANY) {
        g_hash_table_foreach_remove(play->member->traffic, synchronise, (void *)play);
    } else if (traffic && synchronise(key, traffic, (void *)play)) {
        g_hash_table_remove(play->member->traffic, key);
    }
}

epoch_t *windows_hand_over(windows_t *windows, act_t act)
{
    play_t play = play_of(windows, act);
    traffic_t *traffic =
        play.member ? g_hash_table_lookup(play.member->traffic, traffic_key(act.event->peer, 0))
                    : NULL;

    if (!traffic) {
        return NULL;
    }
    epoch_complete(traffic->fetches, vector_clock_now(*play.clock, play.trace));
    g_clear_pointer(&traffic->fetches, epoch_release);
    return g_steal_pointer(&traffic->updates);
}

/* A rank that looks at its memory may see any flag there. In a shared window, it may see whatever
 * another has stored before that one looked. */
static void look(const play_t *play)
{
    process_t *process = &play->windows->processes[play->trace];

    EACH (flag, process->flags) {
        access_observe(*flag, play->clock, play->trace);
        access_release(*flag);
    }
    process->flags.count = 0;
    EACH (window, process->shared_windows) {
        const member_t *member =
            g_hash_table_lookup(play->windows->members, key_of(*window, play->trace));
        lock_t *lock = other_lock(play, *window, LOCK_OF_SYNC);

        if (member && g_hash_table_size(member->locks)) {
            vector_clock_join(play->clock, lock->shared);
            publish_to(play, &lock->shared);
        }
    }
}

/* The report is the same whichever of the two came first. Code keeps its place within a page. */
static void describe(const access_t *a, const access_t *b, int64_t byte, breach_report_t *report)
{
    enum { PAGE = 4096 };
    bool is_turned = a->is_touch != b->is_touch
                         ? a->is_touch
                         : a->act.event->site % PAGE < b->act.event->site % PAGE;
    const access_t *first = is_turned ? b : a, *second = is_turned ? a : b;

    *report = (breach_report_t){
        first->act,
        second->act,
        g_strdup_printf("%s%s conflicts with %s%s", first->is_touch ? "a " : "",
                        trace_name_of(first->act.event), second->is_touch ? "a " : "",
                        trace_name_of(second->act.event)),
        g_strdup_printf("at byte %" PRId64 " of the window of rank %d", byte, a->act.event->peer),
        "nothing orders them, so the standard leaves the outcome undefined",
        a->is_atomic && b->is_atomic
            ? "atomics on the same bytes need one operation, one basic type and one alignment"
        : a->act.trace == b->act.trace
            ? "complete the first by a flush or a fence before the second"
            : "complete the first, and then let the other rank know by a fence, a barrier or a "
              "message; or make both atomic"};
}

static bool add_run(const play_t *play, const part_t *part, access_t *access, int64_t start,
                    int64_t end, breach_report_t *report)
{
    int64_t byte;
    const access_t *other = ++play->windows->runs > MOST_RUNS
                                ? NULL
                                : shadow_add(part->shadow, access, start, end, *play->clock, &byte);

    if (other) {
        describe(other, access, byte, report);
    }
    return other != NULL;
}

static access_t *access_of(const play_t *play)
{
    const trace_event_t *event = play->act.event;
    access_t *access = g_rc_box_new0(access_t);

    *access = (access_t){.act = play->act,
                         .writes = event->flags & TRACED_WRITES,
                         .is_atomic = event->flags & TRACED_ATOMIC,
                         .is_touch = event->kind == TRACE_TOUCH,
                         .locking = locking_at(play->member, event->peer),
                         .operation = event->link};
    access->is_passive = access->locking || play->member->needs_no_epoch;
    return access;
}

/* After its conflicts have been looked for, since its rank's clock goes on. */
static void signal_if_flag(const play_t *play, const part_t *part, access_t *access)
{
    if (access->writes && access->is_passive &&
        (access->end - access->start <= LARGEST_FLAG || access->is_atomic)) {
        access->signal = vector_clock_publish(*play->clock, play->trace);
        if (part->trace != play->trace) {
            *PUSH(play->windows->processes[part->trace].flags) = g_rc_box_acquire(access);
        }
    }
}

static bool play_touch(const play_t *play, const part_t *part, breach_report_t *report)
{
    const trace_event_t *event = play->act.event;
    memory_use_t use = trace_memory_use(play->act.trace, event);
    access_t *access = access_of(play);

    access->start = event->start;
    access->end = event->start + (event->flags & TRACED_COUNT ? (int64_t)event->size : use.size);
    access->is_atomic = use.is_atomic;
    access->polls =
        !access->writes && (use.is_tested || play->windows->processes[play->trace].has_looked);
    if (access->polls || access->is_atomic) {
        process_t *process = &play->windows->processes[play->trace];

        process->polled = part;
        process->polled_start = access->start;
        process->polled_end = access->end;
        observe(play, part, access);
    }
    access->done = vector_clock_now(*play->clock, play->trace);

    bool collides = (access->writes || !use.may_be_idle) &&
                    add_run(play, part, access, access->start, access->end, report);
    if (play->member->is_shared) {
        signal_if_flag(play, part, access);
    }
    access_release(access);
    return collides;
}

static bool add_runs(const play_t *play, const part_t *part, access_t *access,
                     const datatype_t *type, breach_report_t *report)
{
    const trace_event_t *event = play->act.event;
    const trace_event_t *first = type && type->runs.count ? *type->runs.items : NULL;
    int64_t base = event->start * part->unit, count = (int64_t)event->size;
    bool is_dense =
        !first || (type->runs.count == 1 && (count == 1 || (int64_t)first->size == type->extent));

    access->start = base + (first ? first->start : 0);
    access->end = access->start + count * (first ? (int64_t)type->size : 1);
    if (is_dense) {
        return add_run(play, part, access, access->start, access->end, report);
    }
    for (int64_t i = 0; i < count && !windows_are_overwhelmed(play->windows); i++) {
        EACH (run, type->runs) {
            int64_t start = base + i * type->extent + (*run)->start;

            if (add_run(play, part, access, start, start + (int64_t)(*run)->size, report)) {
                return true;
            }
        }
    }
    return false;
}

static bool play_access(const play_t *play, part_t *part, breach_report_t *report)
{
    const trace_event_t *event = play->act.event;
    const datatype_t *type = signatures_find(play->act.trace, event->type);
    const basic_run_t *basic = type && type->signature.count ? type->signature.items : NULL;
    traffic_t *traffic =
        g_hash_table_lookup(play->member->traffic, traffic_key(event->peer, event->tag));
    access_t *access = access_of(play);

    if (!traffic) {
        g_hash_table_insert(play->member->traffic, traffic_key(event->peer, event->tag),
                            traffic = g_memdup2(&(traffic_t){.part = part}, sizeof(*traffic)));
    }

    epoch_t **epoch = event->flags & TRACED_READS ? &traffic->fetches : &traffic->updates;
    *epoch = *epoch ? *epoch : g_memdup2(&(epoch_t){.holders = 1}, sizeof(epoch_t));
    (access->epoch = *epoch)->holders++;
    access->follows = traffic->updates ? traffic->updates->fenced : NULL;
    if (access->follows) {
        access->follows->holders++;
    }
    access->sort = basic ? basic->sort : 0;
    access->item = basic ? basic->item : (uint32_t)event->size;

    bool collides = add_runs(play, part, access, type, report);
    signal_if_flag(play, part, access);
    if (event->flags & TRACED_ALONE) {
        g_hash_table_insert(play->windows->processes[play->trace].alone, (void *)event,
                            g_rc_box_acquire(access));
    } else if (event->flags & TRACED_READS && access->is_atomic && access->is_passive) {
        *PUSH(traffic->lookers) = g_rc_box_acquire(access);
    }
    access_release(access);
    return collides;
}

static void play_done(windows_t *windows, act_t done)
{
    play_t play = play_of(windows, (act_t){done.trace, trace_event(done.trace, done.event->link)});
    access_t *access = g_hash_table_lookup(windows->processes[play.trace].alone, play.act.event);

    if (access) {
        access->done = vector_clock_now(*play.clock, play.trace);
        if (access->is_atomic) {
            observe(&play, part_of(&play, play.act.event->peer), access);
        }
        g_hash_table_foreach(play.member->locks, acquire, &play);
        g_hash_table_remove(windows->processes[play.trace].alone, play.act.event);
    }
}

static void play_synchronisation(const play_t *play)
{
    const trace_event_t *event = play->act.event;
    void *target = GINT_TO_POINTER(event->peer);
    lock_t *named = event->start ? other_lock(play, event->object, event->start) : NULL;

    if (named && event->kind == TRACE_LOCK) {
        vector_clock_join(play->clock, named->exclusive);
    } else if (named) {
        publish_to(play, &named->exclusive);
    } else if (event->kind == TRACE_LOCK) {
        void *locking = GUINT_TO_POINTER(event->flags & TRACED_EXCLUSIVE ? UNDER_EXCLUSIVE_LOCK
                                                                         : UNDER_SHARED_LOCK);

        g_hash_table_insert(play->member->locks, target, locking);
        acquire(target, locking, (void *)play);
    } else {
        synchronise_targets(play);
    }
    if (!named && event->kind == TRACE_UNLOCK) {
        release(play);
    } else if (event->kind == TRACE_FLUSH) {
        g_hash_table_foreach(play->member->locks, acquire, (void *)play);
        if (call_form(event->call) == FORM_CLOSE) {
            g_hash_table_remove(play->member->locks, target);
        }
    }
}

bool windows_play(windows_t *windows, act_t act, breach_report_t *report)
{
    const trace_event_t *event = act.event;
    play_t play = play_of(windows, act);
    process_t *process = &windows->processes[play.trace];
    part_t *part = play.member ? part_of(&play, event->peer) : NULL;
    bool collides = false;

    if (process->polled) {
        shadow_observe(process->polled->shadow, process->polled_start, process->polled_end,
                       play.clock, play.trace);
        process->polled = NULL;
    }
    if (event->flags & TRACED_BLIND || event->kind == TRACE_LOOK) {
        look(&play);
    }
    if (event->kind == TRACE_DONE) {
        play_done(windows, act);
    } else if (event->kind == TRACE_WINDOW && event->flags & TRACED_SHARED) {
        *PUSH(process->shared_windows) = event->object;
    } else if (part && (event->kind == TRACE_TOUCH || event->kind == TRACE_ACCESS)) {
        collides = event->kind == TRACE_TOUCH ? play_touch(&play, part, report)
                                              : play_access(&play, part, report);
    } else if (play.member && event->kind >= TRACE_FLUSH && event->kind <= TRACE_UNLOCK) {
        play_synchronisation(&play);
    }
    process->has_looked = event->kind == TRACE_LOOK;
    return collides;
}
