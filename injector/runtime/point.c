#include "injector/runtime/point.h"

#include "injector/runtime/ending.h"
#include "injector/runtime/fiu.h"
#include "injector/runtime/outage.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/tally.h"
#include "injector/runtime/thread.h"
#include "injector/runtime/visit.h"
#include "protocol/hash.h"

#include <errno.h>
#include <string.h>

enum { MAX_MIRRORS = 64 };

_Atomic uint8_t point_gates[POINT_MAX];
atomic_bool point_needs_sites, point_needs_files;

static const plan_t *_Atomic active_plan;
static void (*_Atomic refresh_record)(void);
static _Atomic action_set_t planned_actions, sited_actions;
static _Atomic uint32_t visitors;
/* Do SPECs act at the point, or wait for it? A survey opens every gate, and most have neither. */
static atomic_bool is_planned[POINT_MAX];
static atomic_bool needs_queues;
static _Atomic uint64_t failing_until[MAX_SPECS];
static atomic_bool has_begun[MAX_SPECS];

static struct {
    volatile uint8_t *gate;
    point_t point, also;
} mirrors[MAX_MIRRORS];
static size_t mirror_count;

static void update_mirrors(void)
{
    for (size_t i = 0; i < mirror_count; i++) {
        *mirrors[i].gate = point_gates[mirrors[i].point] | point_gates[mirrors[i].also];
    }
}

void point_mirror(volatile uint8_t *gate, point_t point, point_t also)
{
    if (mirror_count < MAX_MIRRORS) {
        mirrors[mirror_count].gate = gate;
        mirrors[mirror_count].point = point;
        mirrors[mirror_count++].also = also;
        update_mirrors();
    }
}

/* A stalled rank has to stop before it handles anything more. */
static bool point_obeys_stall(point_t point)
{
    return point == point_of_enter(API_PROGRESS) ||
           (point >= POINT_FIRST_RECV && point < POINT_FIRST_ENTER);
}

static bool point_is_arrival(point_t point)
{
    return point >= POINT_FIRST_RECV && point < POINT_FIRST_ENTER &&
           point != point_of_recv(MESSAGE_WIREUP);
}

/* A silence is kept by the code at these points, on every rank. */
static bool point_keeps_silence(point_t point)
{
    return point == POINT_SOCKET_READ || point == POINT_SOCKET_WRITE ||
           (point < POINT_FIRST_ADDED && point_info(point)->flags & POINT_QUEUED);
}

static bool plan_uses(const plan_t *plan, point_t point)
{
    bool uses = false;

    for (uint32_t i = 0; i < plan->spec_count && !uses; i++) {
        const spec_t *spec = &plan->specs[i];
        uses = (point_set_has(&spec->points, point) && rank_set_has(&spec->ranks, rank_self)) ||
               point_set_has(&spec->until_points, point) ||
               point_set_has(&spec->since_points, point) ||
               (fault_at(spec->fault)->passes && point_is_arrival(point)) ||
               (fault_at(spec->fault)->action == ACTION_SILENCE && point_keeps_silence(point)) ||
               /* A race anywhere may end in a double return, seen there. */
               (fault_at(spec->fault)->action == ACTION_RACE && point == POINT_MPOOL_WINDOW) ||
               (fault_at(spec->fault)->action == ACTION_STALL_PEER && point_obeys_stall(point));
    }
    return uses;
}

void point_activate(const plan_t *plan, void (*refresh)(void))
{
    action_set_t actions = 0, sited = 0;
    bool holds_at_files =
        false; /* then the other ranks note where they meet the one that is held */

    refresh_record = refresh;

    active_plan = NULL;
    for (uint32_t i = 0; plan && i < plan->spec_count; i++) {
        record->counters[i].reached = record->counters[i].fired = 0;
        failing_until[i] = 0;
        has_begun[i] = point_set_is_empty(&plan->specs[i].since_points);
        actions |= ACTION_BIT(fault_at(plan->specs[i].fault)->action);
        holds_at_files = holds_at_files ||
                         point_set_has(&plan->specs[i].points, POINT_FILE_ENTER) ||
                         point_set_has(&plan->specs[i].points, POINT_FILE_LEAVE);
        sited |= (action_set_t)(*plan->specs[i].sites || *plan->specs[i].spared)
                 << fault_at(plan->specs[i].fault)->action;
    }
    if (plan && plan->survey) {
        memset(&record->survey, 0, sizeof(record->survey));
    }
    planned_actions = actions;
    sited_actions = sited;
    visits_forget_plan();
    active_plan = plan;
    point_list_added(record->added_points);
    /* A survey also opens the gates of points that the program has yet to name. */
    for (point_t point = 0; point < POINT_NONE; point++) {
        is_planned[point] = plan && plan_uses(plan, point);

        bool open = plan && (plan->survey || is_planned[point]);
        point_gates[point] = open;
        if (open && point < point_count() && (point_info(point)->flags & POINT_QUEUED)) {
            needs_queues = true;
        }
    }
    point_needs_sites = sited || point_gates[POINT_CLOCK_READ] || point_gates[POINT_CALL_ENTER] ||
                        point_gates[POINT_CALL_LEAVE];
    point_needs_files = holds_at_files | point_gates[POINT_FILE_ENTER] |
                        point_gates[POINT_FILE_LEAVE] | point_gates[POINT_FILE_WRITE] |
                        point_gates[POINT_FILE_SYNC] | point_gates[POINT_FILE_RENAME] |
                        point_gates[POINT_HOST_START];
    if (point_gates[POINT_WIREUP_PROGRESS]) {
        point_gates[point_of_enter(API_PROGRESS)] = 1;
    }
    update_mirrors();
}

bool point_has_visitors(void)
{
    return visitors > 0;
}

const plan_t *point_plan(void)
{
    return active_plan;
}

bool point_plan_has(action_t action)
{
    return planned_actions & ACTION_BIT(action);
}

bool point_plan_names_sites(action_t action)
{
    return RELAXED(sited_actions) & ACTION_BIT(action);
}

bool point_plan_admits(point_t point, site_t *site)
{
    bool admits = false;

    visitors++;
    const plan_t *plan = active_plan;

    for (uint32_t i = 0; plan && i < plan->spec_count && !admits; i++) {
        admits = point_set_has(&plan->specs[i].points, point) &&
                 spec_set_has(site_admitted(site, plan), i);
    }
    visitors--;
    return admits;
}

void point_retract(const effect_t *effect)
{
    record->counters[effect->spec].fired--;
}

bool point_plan_has_any(void)
{
    return planned_actions != 0;
}

bool point_needs_queues(void)
{
    return needs_queues;
}

static bool claim_firing(counter_t *counter, uint64_t limit)
{
    uint64_t fired = counter->fired;
    do {
        if (limit && fired >= limit) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&counter->fired, &fired, fired + 1));
    return true;
}

/* Returns the hit's number if the SPEC fires, and 0 if not. */
static uint64_t decide(const plan_t *plan, uint32_t index, const hit_t *hit)
{
    const spec_t *spec = &plan->specs[index];
    counter_t *counter = &record->counters[index];

    /* Asking for its number makes a thread one of MPI's callers, which it may never be. */
    int32_t thread = spec->thread == ANY_THREAD ? ANY_THREAD : thread_self()->number;

    if (!has_begun[index] || !trigger_accepts(spec, hit, rank_self, thread) ||
        (plan->fiu && !fiu_bridge_is_armed(spec)) ||
        ((spec->life > 1 || fault_at(spec->fault)->class != CLASS_LEGAL) &&
         !outage_is_life(plan, spec->life))) {
        return 0;
    }
    uint64_t number = ++counter->reached;
    if (hit->joint_number) {
        number = hit->joint_number;
        if (!trigger_selects(spec, plan->seed, 0, hit->point, number) ||
            (spec->times && !spec->nth.count &&
             (number - spec->after) / (spec->every ? spec->every : 1) > spec->times)) {
            return 0;
        }
        counter->fired++;
        return number;
    }
    if (failing_until[index] && clock_now() < failing_until[index]) {
        counter->fired++;
        return number;
    }
    if (!trigger_selects(spec, plan->seed, rank_self, hit->point, number) ||
        !claim_firing(counter, spec->times)) {
        return 0;
    }
    if (spec->duration && fault_at(spec->fault)->action == ACTION_FAIL) {
        failing_until[index] = clock_after(spec->duration);
        rest_announce_delay(spec->duration);
    }
    return number;
}

static void signal_waiters(const plan_t *plan, point_t point)
{
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        const spec_t *spec = &plan->specs[i];
        if (point_set_has(&spec->since_points, point)) {
            has_begun[i] = true;
        }
        if (point_set_has(&spec->until_points, point) &&
            (spec->until_rank == ANY_RANK || spec->until_rank == rank_self) &&
            (spec->until_thread == ANY_THREAD || spec->until_thread == thread_self()->number)) {
            board->reached[i]++;
        }
    }
}

static void act(const plan_t *plan, uint32_t index, const hit_t *hit, uint64_t number,
                firing_t *firing)
{
    const spec_t *spec = &plan->specs[index];
    action_t action = fault_at(spec->fault)->action;

    /* A wildcard is remarked on only if it then matches otherwise. */
    if (hit->site && fault_at(spec->fault)->assumption && action != ACTION_STEER) {
        remark_write(REMARK_FREEDOM, hit->call, hit->site, index, "%s", hit->path ? hit->path : "");
    }
    if (fault_at(spec->fault)->passes) {
        outage_begin(plan, index);
    }
    switch (action) {
    case ACTION_PAUSE:
        firing->has_paused = true;
        rest_pause(spec, index, hit->point, refresh_record);
        return;
    case ACTION_FREEZE:
        rest_freeze(spec->duration ? spec->duration : FOREVER, refresh_record);
        return;
    case ACTION_SILENCE:
        return;
    case ACTION_KILL:
        ending_by_fault();
        return;
    case ACTION_STALL_PEER:
        rest_ask_stall(hit->peer, index);
        return;
    case ACTION_RACE:
        rest_pause(spec, index, hit->point, refresh_record);
        break;
    default:
        break;
    }
    firing->actions |= ACTION_BIT(action);
    firing->effects[action] = (effect_t){action == ACTION_SKEW ? spec->jump : spec->duration,
                                         spec->amount,
                                         spec->error_number,
                                         (uint16_t)index,
                                         spec->until_quiet,
                                         trigger_sender(spec, number)};
}

static void apply(const plan_t *plan, const hit_t *hit, firing_t *firing)
{
    const spec_set_t *admitted = site_admitted(site_visited(), plan);

    if (hit->step != STEP_BEFORE_PACK) {
        signal_waiters(plan, hit->point);
        if (point_is_arrival(hit->point)) {
            outage_note_message();
        }
        if (point_obeys_stall(hit->point)) {
            rest_obey_stall(plan, hit->point, refresh_record);
        }
    }
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        /* An audit starts with its library. Its sites say only which violations count. */
        uint64_t number = spec_set_has(admitted, i) || hit->point == POINT_MPI_INIT ||
                                  hit->point == POINT_UCP_OWN_WORKER
                              ? decide(plan, i, hit)
                              : 0;

        if (number) {
            tally_firing(plan, i, hit, number);
            firing->random = hash_mix(
                trigger_random(&plan->specs[i], plan->seed, rank_self, hit->point, number), 1);
            act(plan, i, hit, number, firing);
        }
    }
}

bool point_hit(const hit_t *hit, firing_t *firing)
{
    int saved_errno = errno;

    firing->actions = 0;
    firing->has_paused = false;
    visitors++; /* before the plan is read */

    const plan_t *plan = active_plan;

    if (plan && plan->survey && hit->step != STEP_BEFORE_PACK) {
        tally_hit(hit);
    }
    if (plan && RELAXED(is_planned[hit->point])) {
        apply(plan, hit, firing);
    }
    visitors--;
    errno = saved_errno;
    return firing->actions != 0;
}

void point_pass(point_t point, int32_t peer, uint64_t size)
{
    firing_t firing;
    point_hit(&(hit_t){.point = point, .peer = peer, .size = size}, &firing);
}

bool point_fails(point_t point, uint64_t size)
{
    firing_t firing;
    point_hit(&(hit_t){.point = point, .peer = NO_PEER, .size = size}, &firing);
    const effect_t *spec = firing_for(&firing, ACTION_FAIL);
    if (spec) {
        errno = spec->error_number;
    }
    return spec != NULL;
}
