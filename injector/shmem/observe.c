#include "injector/mpi/objects.h"
#include "injector/mpi/windows.h"
#include "injector/places/preempt.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/idle.h"
#include "injector/runtime/point.h"
#include "injector/shmem/audit.h"
#include "injector/shmem/call.h"
#include "injector/shmem/puts.h"
#include "injector/sites/calls.h"
#include "injector/ucx/pending.h"
#include "injector/watch/watch.h"
#include "protocol/hash.h"

/* The handles of all PEs, and of some whose members are not on record. */
enum { ALL_PES = 1, SOME_PES = 2 };

static bool is_collective(shmem_role_t role)
{
    return role == ROLE_ALL || role == ROLE_SET || role == ROLE_TEAM || role >= ROLE_BARRIER;
}

static uint64_t object_of(const shmem_call_t *call)
{
    bool is_set = call->row.role == ROLE_SET || call->row.role == ROLE_SET_BARRIER;
    bool is_part = is_set && (int32_t)call->words[call->row.argument + 2] !=
                                 record->head.world_size - rank_first;

    return call->row.role == ROLE_START             ? 0
           : is_part || call->row.role == ROLE_TEAM ? SOME_PES
                                                    : ALL_PES;
}

static int32_t peer_of(const shmem_call_t *call)
{
    return call_kind(call->row.call) == KIND_RMA ? (int32_t)call->words[call->row.argument]
                                                 : NO_PEER;
}

/* The same atomic with the same result as last time has changed nothing. */
static void note_spin(const shmem_call_t *call, shmem_result_t result)
{
    static _Thread_local uint64_t last;
    uint64_t outcome =
        call->row.role == ROLE_FETCH || call->row.call == CALL_shmem_test_lock
            ? hash_mix(hash_mix(hash_mix(call->words[0], call->site), (uint64_t)peer_of(call)),
                       (uint32_t)result.integer)
            : 0;

    thread_state.spinning = outcome && outcome == last;
    last = outcome;
}

static void note_effects(const shmem_call_t *call, shmem_result_t result)
{
    lock_entry_t lock = {ALL_PES, NO_PEER, 1};

    if (call->row.role == ROLE_START && rank_is_attached()) {
        objects_add_job(ALL_PES);
        preempt_note_start();
    } else if (call->row.call == CALL_shmem_set_lock ||
               (call->row.role == ROLE_LOCK && (int)result.integer == 0)) {
        windows_replace_lock((lock_entry_t){0}, lock);
    } else if (call->row.role == ROLE_UNLOCK) {
        windows_replace_lock(lock, (lock_entry_t){0});
    }
    note_spin(call, result);
    if ((is_collective(call->row.role) || call->row.role == ROLE_START) &&
        point_is_armed(POINT_SHMEM_LEAVE)) {
        point_hit(&(hit_t){.point = POINT_SHMEM_LEAVE,
                           .peer = NO_PEER,
                           .site = call->site,
                           .call = call_name(call->row.call)},
                  &(firing_t){0});
    }
}

static shmem_result_t observe(const shmem_call_t *call)
{
    call_t name = call->row.call;

    bool polls = call_manner(name) == MANNER_POLLS ||
                 (thread_state.spinning && call->row.role == ROLE_FETCH);
    thread_entry_t *entry = polls ? idle_begin_poll(name, object_of(call), peer_of(call), 1)
                                  : thread_enter(name, object_of(call), peer_of(call), 1);
    /* The library makes such calls itself. */
    if (!entry) {
        return shmem_make(call);
    }
    if (call->row.role == ROLE_EXIT && (int)call->words[0]) {
        ending_abort((int)call->words[0], "shmem_global_exit");
    }

    object_t *all = is_collective(call->row.role) ? objects_find(object_of(call)) : NULL;
    if (all) {
        objects_enter(all->entry, (collective_entry_t){call->site, NO_PEER, (uint16_t)name, 0});
    }

    shmem_result_t result = audit_shmem(call, puts_vary);
    if (all) {
        objects_leave(all->entry);
    }
    note_effects(call, result);
    if (!polls) {
        thread_leave(entry);
        return result;
    }
    if (idle_count_poll(&thread_state)) {
        pending_park();
    }
    idle_end_poll(entry);
    return result;
}

shmem_result_t shmem_observe(const shmem_call_t *call)
{
    UNWATCHED(call->site);
    call_t name = call->row.call;

    if (unlikely(!thread_state.is_caller || call->row.role == ROLE_START)) {
        rank_attach();
        rank_set_flag(RANK_USES_SHMEM);
    }

    bool is_outermost = thread_self()->entry->call == CALL_nothing;
    bool tests = call_manner(name) == MANNER_POLLS;
    FOLLOWED site_call_t followed = {.address = call->site,
                                     .name = call_name(name),
                                     .call = name,
                                     .polls = tests || call->row.role == ROLE_FETCH};

    if (is_outermost) {
        thread_state.entry->site = call->site;
    }
    if (is_outermost && calls_are_followed() && call->row.role != ROLE_EXIT) {
        call_begin(&followed);
    }

    shmem_result_t result = observe(call);

    /* A test gives 0 if it finds nothing, except that of a lock. */
    if (tests ? ((int)result.integer == 0) == (call->row.role == ROLE_LOCK)
              : !thread_state.spinning) {
        call_succeed(&followed, 0);
    }
    return result;
}
