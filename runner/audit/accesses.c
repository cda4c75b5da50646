#include "runner/audit/accesses.h"

#include "runner/audit/epochs.h"
#include "runner/audit/locks.h"
#include "runner/audit/signatures.h"

#include <inttypes.h>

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
                         .locking = locks_held(play->member, event->peer),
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

bool accesses_play_touch(const play_t *play, const part_t *part, breach_report_t *report)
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
        play_observe(play, part, access);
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
    for (int64_t i = 0; i < count && play->windows->runs <= MOST_RUNS; i++) {
        EACH (run, type->runs) {
            int64_t start = base + i * type->extent + (*run)->start;

            if (add_run(play, part, access, start, start + (int64_t)(*run)->size, report)) {
                return true;
            }
        }
    }
    return false;
}

bool accesses_play_call(const play_t *play, part_t *part, breach_report_t *report)
{
    const trace_event_t *event = play->act.event;
    const datatype_t *type = signatures_find(play->act.trace, event->type);
    const basic_run_t *basic = type && type->signature.count ? type->signature.items : NULL;
    access_t *access = access_of(play);

    epochs_add(play, part, access);
    access->sort = basic ? basic->sort : 0;
    access->item = basic ? basic->item : (uint32_t)event->size;

    bool collides = add_runs(play, part, access, type, report);
    signal_if_flag(play, part, access);
    if (event->flags & TRACED_ALONE) {
        g_hash_table_insert(play->windows->processes[play->trace].alone, (void *)event,
                            g_rc_box_acquire(access));
    } else if (event->flags & TRACED_READS && access->is_atomic && access->is_passive) {
        epochs_add_looker(play, access);
    }
    access_release(access);
    return collides;
}

void accesses_play_done(windows_t *windows, act_t done)
{
    play_t play = play_of(windows, (act_t){done.trace, trace_event(done.trace, done.event->link)});
    access_t *access = g_hash_table_lookup(windows->processes[play.trace].alone, play.act.event);

    if (access) {
        access->done = vector_clock_now(*play.clock, play.trace);
        if (access->is_atomic) {
            play_observe(&play, play_part(&play, play.act.event->peer), access);
        }
        locks_take_again(&play);
        g_hash_table_remove(windows->processes[play.trace].alone, play.act.event);
    }
}
