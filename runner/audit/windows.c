#include "runner/audit/windows.h"

#include "protocol/calls.h"
#include "runner/audit/accesses.h"
#include "runner/audit/epochs.h"
#include "runner/audit/locks.h"

static void free_part(void *part)
{
    g_tree_unref(((part_t *)part)->shadow);
    lock_clear(&((part_t *)part)->lock);
    g_free(part);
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
                       g_hash_table_new(NULL, NULL), epochs_create()};

    g_hash_table_insert(windows->parts, window_key(event->object, event->rank),
                        g_memdup2(&part, sizeof(part)));
    g_hash_table_insert(windows->members, window_key(event->object, trace),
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
                           g_hash_table_new_full(NULL, NULL, NULL, lock_free),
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

epoch_t *windows_hand_over(windows_t *windows, act_t act)
{
    play_t play = play_of(windows, act);

    return play.member ? epochs_hand_over(&play) : NULL;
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
        locks_synchronise(play, *window);
    }
}

static void play_synchronisation(const play_t *play)
{
    const trace_event_t *event = play->act.event;

    if (event->kind == TRACE_LOCK) {
        locks_take(play);
        return;
    }
    /* OpenSHMEM's locks, which have an address, belong to no epoch. */
    if (!event->start) {
        epochs_synchronise(play);
    }
    if (event->kind == TRACE_UNLOCK) {
        locks_give_back(play);
    } else if (event->kind == TRACE_FLUSH) {
        locks_take_again(play);
        if (call_form(event->call) == FORM_CLOSE) {
            g_hash_table_remove(play->member->locks, GINT_TO_POINTER(event->peer));
        }
    }
}

bool windows_play(windows_t *windows, act_t act, breach_report_t *report)
{
    const trace_event_t *event = act.event;
    play_t play = play_of(windows, act);
    process_t *process = &windows->processes[play.trace];
    part_t *part = play.member ? play_part(&play, event->peer) : NULL;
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
        accesses_play_done(windows, act);
    } else if (event->kind == TRACE_WINDOW && event->flags & TRACED_SHARED) {
        *PUSH(process->shared_windows) = event->object;
    } else if (part && (event->kind == TRACE_TOUCH || event->kind == TRACE_ACCESS)) {
        collides = event->kind == TRACE_TOUCH ? accesses_play_touch(&play, part, report)
                                              : accesses_play_call(&play, part, report);
    } else if (play.member && event->kind >= TRACE_FLUSH && event->kind <= TRACE_UNLOCK) {
        play_synchronisation(&play);
    }
    process->has_looked = event->kind == TRACE_LOOK;
    return collides;
}
