#include "injector/sites/calls.h"

#include "injector/sites/notes.h"
#include "injector/sites/table.h"
#include "protocol/hash.h"

#include <errno.h>

static void pass(const site_call_t *call, point_t point)
{
    if (point_is_armed(point)) {
        point_hit(&(hit_t){.point = point,
                           .peer = NO_PEER,
                           .site = call->visit.site->note->address,
                           .call = call->name},
                  &(firing_t){0});
    }
}

/* Outside any call, a library is the caller only as a binding, such as Fortran's or UCP's older
 * interface. */
static bool is_librarys_own(const site_call_t *call)
{
    bool is_inside =
        thread_state.visit || (thread_state.entry && thread_state.entry->call != CALL_nothing);

    return thread_state.is_service ||
           (table_is_mpi_code(call->address) &&
            (is_inside || (call->call == CALL_nothing && !call->aside))) ||
           (is_inside && table_is_ucx_code(call->address));
}

static _Thread_local struct {
    site_note_t *site; /* of the thread's latest call, in a run with no fault */
    uint64_t call, ended;
} previous;

static void note_successor(const site_t *next)
{
    site_note_t *note = previous.site;
    uint64_t gap = clock_now() - previous.ended;
    size_t index = 0;

    while (index < MAX_SUCCESSORS && note->successors[index].call &&
           note->successors[index].site != next->hash) {
        index++;
    }
    if (index < MAX_SUCCESSORS && !note->successors[index].call) {
        note->successors[index].site = next->hash;
        note->successors[index].call = previous.call;
    }
    note->gaps += gap;
    if (gap > note->longest_gap) {
        note->longest_gap = gap;
        note->before_longest_gap = previous.call;
    }
    previous.site = NULL;
}

void call_begin(site_call_t *call)
{
    int saved_errno = errno;

    if (is_librarys_own(call)) {
        return;
    }
    table_find(&call->visit, call->address, call->name, call->aside);
    errno = saved_errno;
    if (!call->visit.site) {
        return;
    }

    site_t *site = call->visit.site;

    if (previous.site && !call->aside) {
        note_successor(site);
    }
    call->visit.outer = thread_state.visit;
    thread_state.visit = &call->visit;
    site->note->is_choice |= call->is_choice;
    site->note->is_root |= call->is_root;
    site->note->is_aside = call->aside;
    site->note->is_wildcard |= call->is_wildcard;
    /* A run of polls counts once, so that the count does not depend on timing. */
    if (!call->polls || !atomic_exchange(&site->is_polled, true)) {
        (void)SHARED_ADD(site->note->calls, 1);
        if (call_kind(call->call) != KIND_INIT && !call->aside) {
            pass(call, POINT_CALL_ENTER);
        }
    }
}

void call_succeed(site_call_t *call, uint64_t outcome)
{
    site_t *site = call->visit.site;

    if (site && !call->aside) {
        atomic_store_explicit(&site->is_polled, false, memory_order_relaxed);
        notes_head->order = hash_mix(notes_head->order ^ outcome, site->hash);
        if (!point_plan_has_any()) {
            previous.site = site->note;
            previous.call = site->note->calls;
            previous.ended = clock_now();
        }
        if (call_kind(call->call) != KIND_FINALIZE) {
            pass(call, POINT_CALL_LEAVE);
        }
    }
}

void call_end(site_call_t *call)
{
    if (call->visit.site) {
        thread_state.visit = call->visit.outer;
    }
}

void call_note_match(match_note_t *match, bool is_steered)
{
    static _Atomic uint32_t counts[2];
    const site_point_t *wildcards = site_point(site_visited(), POINT_MPI_WILDCARD);

    if (wildcards && notes_are_kept() &&
        counts[is_steered]++ < (is_steered ? MAX_STEERED_MATCHES : MAX_PLAIN_MATCHES)) {
        match->site = notes_offset(site_visited()->note);
        match->hit = wildcards->hits;
        notes_add(NOTE_MATCH, match, sizeof(*match));
    }
}
