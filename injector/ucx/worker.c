#include "injector/ucx/worker.h"

#include "injector/places/preempt.h"
#include "injector/runtime/idle.h"
#include "injector/runtime/outage.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/trial.h"
#include "injector/ucx/audit.h"
#include "injector/ucx/choices.h"
#include "injector/ucx/completion.h"
#include "injector/ucx/inner.h"
#include "injector/ucx/late_put.h"
#include "injector/ucx/listener.h"
#include "injector/ucx/objects.h"
#include "injector/ucx/pending.h"
#include "injector/ucx/requests.h"
#include "injector/ucx/trapped.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* Parameters with a field that our headers lack cannot be copied. */
#define FIRST_UNKNOWN_FIELD (2 * (uint64_t)UCP_EP_PARAM_FIELD_LOCAL_SOCK_ADDR)

typedef struct {
    pointer_node_t node;
    uint64_t features;
    size_t request_size;
    ucp_request_init_callback_t request_init;
} context_t;

static pointer_map_t contexts;
static _Thread_local bool stamps_next_uuid;

DEFINE_REAL(unsigned, ucp_worker_progress, (ucp_worker_h worker), (worker))

void workers_progress_own(void)
{
    for (const worker_t *worker = NULL; (worker = pointer_map_next(&workers, worker));) {
        if (worker->lives && worker->creator == &thread_state) {
            ucp_worker_progress((ucp_worker_h)worker->node.key);
        }
    }
}

void workers_hook_ucx(void)
{
    unsigned major, minor, release;

    REAL(ucp_get_version)(&major, &minor, &release);
    snprintf(record->head.ucx_version, sizeof(record->head.ucx_version), "%u.%u.%u", major, minor,
             release);
    if (!wire_knows_version(major, minor)) {
        rank_set_flag(RANK_UCX_REFUSED);
        return;
    }
    /* Each worker's address is then read back, and a layout that has changed fails that check. */
    if (!wire_was_tested_on(minor)) {
        rank_set_flag(RANK_UCX_UNTESTED);
    }
    inner_report_tables();
    trapped_bind();
    ucx_is_hooked = true;
}

EXPORT ucs_status_t ucp_init_version(unsigned major, unsigned minor, const ucp_params_t *params,
                                     const ucp_config_t *config, ucp_context_h *context)
{
    if (rank_attach() && symbol_has_two_definers("ucp_init_version")) {
        trial_report(DOUBTS_FILE, "%s loads two copies of UCX, and chaos can stand before only one",
                     program_invocation_short_name);
        _Exit(127);
    }
    if (rank_is_attached()) {
        workers_hook_ucx();
    }
    ucp_config_t *own = NULL;
    if (point_is_armed(POINT_UCP_INIT) &&
        (config || REAL(ucp_config_read)(NULL, NULL, &own) == UCS_OK)) {
        choices_apply(own ? own : (ucp_config_t *)config);
    }
    thread_state.in_library = true;

    ucs_status_t status = REAL(ucp_init_version)(major, minor, params, own ? own : config, context);
    if (own) {
        REAL(ucp_config_release)(own);
    }
    thread_state.in_library = false;
    if (status == UCS_OK) {
        context_t *known = pointer_map_get(&contexts, *context, sizeof(*known));
        known->features = params->features;
        known->request_size =
            params->field_mask & UCP_PARAM_FIELD_REQUEST_SIZE ? params->request_size : 0;
        known->request_init =
            params->field_mask & UCP_PARAM_FIELD_REQUEST_INIT ? params->request_init : NULL;
    }
    return status;
}

EXPORT uint64_t ucs_generate_uuid(uint64_t seed);
EXPORT uint64_t ucs_generate_uuid(uint64_t seed)
{
    uint64_t uuid = REAL(ucs_generate_uuid)(seed);
    bool stamps = stamps_next_uuid;
    stamps_next_uuid = false;
    return stamps ? wire_stamp_uuid(uuid, ucx_thread.new_worker) : uuid;
}

/* If the rank cannot be read back, this UCX is laid out in an unknown way. */
static bool address_names_rank(ucp_worker_h worker)
{
    ucp_address_t *address;
    size_t length;

    if (REAL(ucp_worker_get_address)(worker, &address, &length) != UCS_OK) {
        return false;
    }
    bool names_rank = wire_owner_of_address(address).rank == rank_self;
    REAL(ucp_worker_release_address)(worker, address);
    return names_rank;
}

EXPORT ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                                      ucp_worker_h *worker)
{
    uint32_t number = ++record->head.worker_count;

    ucx_thread.new_worker = number <= UINT8_MAX ? (uint8_t)number : 0;
    stamps_next_uuid = ucx_is_hooked;
    thread_state.in_library = true;
    ucs_status_t status = REAL(ucp_worker_create)(context, params, worker);
    thread_state.in_library = stamps_next_uuid = false;
    if (status == UCS_OK && ucx_is_hooked) {
        const context_t *owner = pointer_map_find(&contexts, context);
        worker_t *known = pointer_map_get(&workers, *worker, sizeof(*known));
        known->has_tags = owner && (owner->features & UCP_FEATURE_TAG);
        known->request_size = owner ? owner->request_size : 0;
        known->request_init = owner ? owner->request_init : NULL;
        known->number = ucx_thread.new_worker;
        known->has_progressed = false;
        known->belongs_to_mpi = call_is_mpi(thread_self()->entry->call);
        known->creator = &thread_state;
        known->gate = ucx_thread.gate;
        known->last_poll = measured_polls;
        known->lives = true;
        rank_set_flag(address_names_rank(*worker) ? RANK_HAS_WORKER : RANK_UCX_REFUSED);
        if (!known->belongs_to_mpi) {
            preempt_note_start();
            audit_start();
            point_needs_sites = point_needs_sites || point_is_armed(POINT_UCP_OWN_PUT);
        }
        thread_note_activity();
    }
    return status;
}

EXPORT void ucp_worker_destroy(ucp_worker_h worker)
{
    worker_t *known = pointer_map_find(&workers, worker);

    api_enter(API_WORKER_DESTROY, NULL, 0);
    if (known) {
        known->lives = false;
    }
    late_put_release_all(worker);
    audit_worker_destroyed(worker);
    requests_forget_worker(worker);
    REAL(ucp_worker_destroy)(worker);
    api_leave(API_WORKER_DESTROY, NULL, 0);
    thread_note_activity();
}

/* On another thread it may come before ucp_ep_create() has returned. */
static void on_peer_error(void *argument, ucp_ep_h ep, ucs_status_t status)
{
    while (!endpoint_of(ep)->on_error) {
        REAL(sched_yield)();
    }
    outage_note_error();
    audit_endpoint_failed(ep);
    endpoint_of(ep)->on_error(argument, ep, status);
}

static ucs_status_t create_endpoint(ucp_worker_h worker, const ucp_ep_params_t *params,
                                    ucp_ep_h *ep)
{
    ucp_err_handler_cb_t on_error =
        params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLER && point_plan_has_any()
            ? params->err_handler.cb
            : NULL;
    ucp_ep_params_t own = *params;

    own.err_handler.cb = on_error ? on_peer_error : own.err_handler.cb;
    if (params->field_mask & UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE &&
        params->err_mode != UCP_ERR_HANDLING_MODE_NONE) {
        record->head.handles_peer_errors = true;
    }

    ucs_status_t status = REAL(ucp_ep_create)(
        worker, on_error && own.field_mask < FIRST_UNKNOWN_FIELD ? &own : params, ep);
    if (status == UCS_OK) {
        ((endpoint_t *)pointer_map_get(&endpoints, *ep, sizeof(endpoint_t)))->on_error = on_error;
    }
    return status;
}

EXPORT ucs_status_t ucp_ep_create(ucp_worker_h worker, const ucp_ep_params_t *params, ucp_ep_h *ep)
{
    bool has_address = ucx_is_hooked && (params->field_mask & UCP_EP_PARAM_FIELD_REMOTE_ADDRESS) &&
                       params->address;
    owner_t owner =
        has_address ? wire_owner_of_address(params->address) : (owner_t){listener_peer(params), 0};
    int32_t peer = owner.rank;

    if (point_is_armed(point_of_enter(API_EP_CREATE))) {
        point_pass(point_of_enter(API_EP_CREATE), peer, 0);
    }
    ucx_thread.peer = peer + 1;
    ucx_thread.peer_worker = owner.worker;
    ucs_status_t status = create_endpoint(worker, params, ep);
    ucx_thread.peer = 0;
    if (status == UCS_OK) {
        endpoint_t *endpoint = pointer_map_get(&endpoints, *ep, sizeof(*endpoint));
        endpoint->peer = peer;
        endpoint->peer_worker = owner.worker;
        endpoint->worker = worker;
        endpoint->epoch = 0;
        if (!call_is_mpi(thread_self()->entry->call)) {
            audit_endpoint_made(*ep, (uintptr_t)CALLER);
        }
    }
    api_leave(API_EP_CREATE, status == UCS_OK ? *ep : NULL, 0);
    thread_note_activity();
    return status;
}

static COLD void before_progress(ucp_worker_h worker)
{
    worker_t *known = pointer_map_find(&workers, worker);
    if (known && !known->has_progressed) {
        known->has_progressed = true;
        point_pass(POINT_WIREUP_PROGRESS, NO_PEER, 0);
    }
    point_pass(point_of_enter(API_PROGRESS), NO_PEER, 0);
}

static COLD unsigned progress_with_care(const thread_t *self, ucp_worker_h worker)
{
    worker_t *known = pointer_map_find(&workers, worker);
    INSIDE_GATE(known ? known->gate : NULL);

    if (known && self->measuring) {
        known->last_poll = ++measured_polls;
    }
    return RELAXED(real_ucp_worker_progress)(worker);
}

static ALWAYS_INLINE unsigned progress_plainly(thread_entry_t *entry, ucp_worker_h worker)
{
    entry->is_progressing = 1;
    unsigned count = RELAXED(real_ucp_worker_progress)(worker);
    __atomic_store_n(&entry->is_progressing, 0, __ATOMIC_RELEASE);
    return count;
}

static ALWAYS_INLINE unsigned progress(thread_t *self, ucp_worker_h worker)
{
    if (point_is_armed(point_of_enter(API_PROGRESS))) {
        before_progress(worker);
    }
    if (unlikely(RELAXED(late_put_count))) {
        late_put_release(worker, true);
    }
    ucx_thread.worker = worker;

    unsigned count = unlikely(RELAXED(links_are_watched) | self->measuring)
                         ? progress_with_care(self, worker)
                         : progress_plainly(self->entry, worker);
    api_leave(API_PROGRESS, NULL, 0);
    if (count == 0) {
        if (idle_count_poll(self)) {
            pending_park();
        }
        return 0;
    }
    self->found_work = true;
    /* A long copy moves in steps that no message marks. */
    if (unlikely(RELAXED(completions_awaited)) && !self->spinning &&
        call_kind(self->entry->call) != KIND_LOCK) {
        self->entry->activity++;
    }
    /* A rank that serves another's spin is never idle, and yet it waits. */
    if (unlikely(++self->entry->polls % POLLS_PER_CHECK == 0) &&
        (board->attention != ATTENTION_NONE || self->measuring) && idle_check(self)) {
        pending_park();
    }
    return count;
}

/* Called by the program itself, where it is one poll of a loop. */
static ALWAYS_INLINE unsigned progress_as_poll(thread_t *self, ucp_worker_h worker)
{
    thread_entry_t *entry = idle_begin_poll(CALL_ucp_worker_progress, 0, NO_PEER, 0);
    unsigned count = progress(self, worker);
    idle_end_poll(entry);
    return count;
}

/* It stands on stacks in place of its caller, so it is named as a compiler would
 * name a part of that. */
static unsigned progress_watched(ucp_worker_h worker) __asm__("ucp_worker_progress.watched");

static __attribute__((noinline)) unsigned progress_watched(ucp_worker_h worker)
{
    thread_t *self = thread_self();

    return self->entry->call != CALL_nothing ? progress(self, worker)
                                             : progress_as_poll(self, worker);
}

/* Polls are evidence only while the watcher asks for it, so most need no more than this. */
EXPORT unsigned ucp_worker_progress(ucp_worker_h worker)
{
    thread_entry_t *entry = thread_state.entry;
    uint32_t has_chores = RELAXED(point_gates[point_of_enter(API_PROGRESS)]) |
                          RELAXED(point_gates[point_of_leave(API_PROGRESS)]) |
                          RELAXED(links_are_watched) | RELAXED(completions_awaited) |
                          RELAXED(board->attention) | idle_is_eased | thread_state.measuring;

    if (unlikely(has_chores || !entry || entry->call == CALL_nothing)) {
        return progress_watched(worker);
    }
    ucx_thread.worker = worker;
    return progress_plainly(entry, worker);
}

EXPORT ucs_status_t ucp_worker_wait(ucp_worker_h worker)
{
    api_enter(API_WAIT, NULL, 0);
    late_put_release_all(worker);
    thread_entry_t *entry = thread_enter(CALL_ucp_worker_wait, 0, NO_PEER, 0);
    ucs_status_t status = REAL(ucp_worker_wait)(worker);
    if (entry) {
        entry->call = CALL_nothing; /* waking up is not progress */
    }
    api_leave(API_WAIT, NULL, 0);
    return status;
}
