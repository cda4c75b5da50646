#include "injector/mpi/held.h"

#include "injector/mpi/requests.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

enum { MOST_HELD = 4096 }; /* for each window */

typedef struct held {
    struct held *next;
    void *data;
    int count, peer, target_count;
    handle_t type, target_type, op, window;
    intptr_t at;
    bool owns_type, owns_target_type, is_get;
    shadow_t copy;
    uint64_t serial; /* once it is issued */
} queued_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct {
    unsigned depth;
    bool has_mutex;
} holder;
static size_t held_updates;

/* A program that has promised one thread in MPI, and has kept to that, needs no mutex. */
void windows_lock(void)
{
    if (holder.depth++ == 0 &&
        (RELAXED(threads_compete) || !(RELAXED(record->head.flags) & RANK_ONE_MPI_THREAD))) {
        pthread_mutex_lock(&lock);
        holder.has_mutex = true;
    }
}

void windows_unlock(void)
{
    if (--holder.depth == 0 && holder.has_mutex) {
        holder.has_mutex = false;
        pthread_mutex_unlock(&lock);
    }
}

bool held_is_void(const mpi_call_t *call)
{
    return call->args.peer < 0 || !type_bytes(call->args.target_type, call->args.target_count);
}

const char *held_objection(const operation_t *operation, const mpi_call_t *call)
{
    const call_args_t *args = &call->args;

    return !operation->object ? "its window is not known"
           : args->target_count > INT_MAX || args->in_count > INT_MAX || args->out_count > INT_MAX
               ? "its count does not fit an int"
               : NULL;
}

static void issue(window_t *window, queued_t *held)
{
    if (held->is_get) {
        mpi.Get(held->data, held->count, held->type, held->peer, held->at, held->target_count,
                held->target_type, held->window);
    } else if (held->op) {
        mpi.Accumulate(held->data, held->count, held->type, held->peer, held->at,
                       held->target_count, held->target_type, held->op, held->window);
    } else {
        mpi.Put(held->data, held->count, held->type, held->peer, held->at, held->target_count,
                held->target_type, held->window);
    }
    window->held_count--;
    window->held_accumulates -= held->op != 0;
    if (!held->is_get && --held_updates == 0) {
        record->head.flags &= ~(uint32_t)RANK_HOLDS_PUT;
    }
}

/* Takes the target's accumulates out, or its other operations. The first stay in order, and the
 * others come last first. */
static queued_t *take(window_t *window, bool gets, int target, bool accumulates)
{
    __typeof__(window->held_gets) *queue = gets ? &window->held_gets : &window->held_updates;
    queued_t *taken = NULL, **end = &taken;

    queue->last = NULL;
    for (queued_t **link = &queue->first, *held; (held = *link);) {
        if ((target != NO_PEER && held->peer != target) || (held->op != 0) != accumulates) {
            queue->last = held;
            link = &held->next;
            continue;
        }
        *link = held->next;
        held->next = *end;
        *end = held;
        end = accumulates ? &held->next : end;
    }
    return taken;
}

static void issue_all(window_t *window, queued_t *taken)
{
    for (queued_t *held; (held = taken);) {
        taken = held->next;
        issue(window, held);
        held->serial = ++window->accesses;
        held->next = window->issued;
        window->issued = held;
    }
}

/* The oldest keeps the order of accumulates. Gets and updates have none between them. */
static void issue_oldest(window_t *window, bool prefers_get)
{
    bool is_get = !window->held_updates.first || (prefers_get && window->held_gets.first);
    __typeof__(window->held_gets) *queue = is_get ? &window->held_gets : &window->held_updates;
    queued_t *oldest = queue->first;

    queue->first = oldest->next;
    oldest->next = NULL;
    issue_all(window, oldest);
}

static int answer_at_once(const mpi_call_t *call)
{
    if (call->args.request) {
        abi_store(call->args.request, 0, requests_make_complete(NULL));
    }
    return MPI_SUCCESS;
}

void held_add(const operation_t *operation, mpi_call_t *call, const shadow_t *copy)
{
    const call_args_t *args = &call->args;
    window_t *window = &operation->object->window;
    handle_t type = copy ? args->out_type : args->in_type;
    queued_t *held = allocate(sizeof(*held));

    *held = (queued_t){.data = copy ? (void *)copy->view.base : args->in,
                       .count = (int)(copy ? args->out_count : args->in_count),
                       .peer = args->peer,
                       .target_count = (int)args->target_count,
                       .op = args->op,
                       .window = args->win,
                       .at = args->at,
                       .owns_type = !type_is_basic(type),
                       .owns_target_type = !type_is_basic(args->target_type),
                       .is_get = !copy};
    if (copy) {
        held->copy = *copy;
    }
    held->type = held->owns_type ? type_keep(type, 1) : type;
    held->target_type =
        held->owns_target_type ? type_keep(args->target_type, 1) : args->target_type;
    call->make = answer_at_once;
    call->is_answered = true;

    windows_lock();
    if (window->held_count == MOST_HELD) {
        issue_oldest(window, !copy);
    }

    __typeof__(window->held_gets) *queue = copy ? &window->held_updates : &window->held_gets;
    *(queue->first ? &queue->last->next : &queue->first) = held;
    queue->last = held;
    window->held_count++;
    window->held_accumulates += held->op != 0;
    if (copy && held_updates++ == 0) {
        rank_set_flag(RANK_HOLDS_PUT);
    }
    windows_unlock();
}

void held_issue_accumulates(object_t *window, int target)
{
    windows_lock();
    if (window->window.held_accumulates) {
        issue_all(&window->window, take(&window->window, false, target, true));
    }
    windows_unlock();
}

void held_issue(const scope_t *scope)
{
    window_t *window = &scope->window->window;

    windows_lock();
    issue_all(window, take(window, true, scope->target, false));
    if (!scope->is_local) {
        issue_all(window, take(window, false, scope->target, false));
        issue_all(window, take(window, false, scope->target, true));
    }
    windows_unlock();
}

void held_release(const scope_t *scope, uint64_t horizon)
{
    for (queued_t **link = &scope->window->window.issued, *held; (held = *link);) {
        if (held->serial > horizon || (scope->target != NO_PEER && held->peer != scope->target)) {
            link = &held->next;
            continue;
        }
        *link = held->next;
        if (held->owns_type) {
            mpi.Type_free(&held->type);
        }
        if (held->owns_target_type) {
            mpi.Type_free(&held->target_type);
        }
        shadow_destroy(&held->copy);
        free(held);
    }
}
