/* Audit: a buffer that MPI reads must not change while its operation is pending, and one that MPI
 * writes must belong to no other. The second check also runs for the buffers of late_data, whose
 * shadows would otherwise turn such a program into a puzzle. Only arrays of basic types are held
 * against each other. Any thread may be in these hooks; the pending buffers have a lock. */
#include "injector/mpi/module.h"
#include "injector/runtime/remark.h"

#include <pthread.h>
#include <search.h>

/* Sources may overlap, so they are in no tree, and a new result is held against the latest only.
 * An older one is still reported, once that result has changed it. */
enum { COMPARED_SOURCES = 64 };

typedef struct pending {
    const operation_t *operation;
    uint64_t source_hash;
    bool is_listed;
    struct pending *older, *newer;
} pending_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *results; /* a tree of the buffer_t that MPI writes, which never overlap */
static pending_t *newest_source;

static bool is_array(const buffer_t *buffer)
{
    return buffer->bytes && !buffer->layout;
}

/* Two that overlap are equal. */
static int compare_buffers(const void *first, const void *second)
{
    const buffer_t *a = first, *b = second;

    return (a->base >= b->base + b->bytes) - (b->base >= a->base + a->bytes);
}

static const operation_t *owner_of(const void *node)
{
    return node ? (const operation_t *)(*(const char *const *)node - offsetof(operation_t, result))
                : NULL;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    ((pending_t *)state)->operation = operation;
    if (!modules_audit && !module_is_asked(POINT_MPI_RESULT, ACTION_POSTPONE)) {
        return PASSED;
    }
    if (call_form(call->call) == FORM_PARTITIONED) {
        return PASSED; /* such a buffer is never MPI's as a whole */
    }

    const char *objection = buffer_open(&operation->source, operation->source_extent);
    objection = objection ? objection : buffer_open(&operation->result, operation->result_extent);
    return objection ? DECLINED(modules_audit ? objection : NULL)
           : operation->source.bytes || operation->result.bytes ? ACTED
                                                                : PASSED;
}

/* The pending operation whose buffer this one's overlaps, or else NULL, and this one is listed. */
static const operation_t *enlist(const operation_t *operation, pending_t *pending)
{
    const buffer_t *source = &operation->source, *result = &operation->result;
    const operation_t *other =
        is_array(source) ? owner_of(tfind(source, &results, compare_buffers)) : NULL;
    int compared = 0;

    for (const pending_t *each = newest_source;
         is_array(result) && each && !other && compared++ < COMPARED_SOURCES; each = each->older) {
        other = compare_buffers(result, &each->operation->source) == 0 ? each->operation : NULL;
    }
    if (!other && is_array(result)) {
        other = owner_of(tsearch(result, &results, compare_buffers));
        other = other == operation ? NULL : other;
    }
    if (!other && is_array(source)) {
        pending->older = newest_source;
        pending->newer = NULL;
        *(newest_source ? &newest_source->newer : &pending->newer) = newest_source ? pending : NULL;
        newest_source = pending;
    }
    pending->is_listed = !other;
    return other;
}

static void unlist(const operation_t *operation, pending_t *pending)
{
    pthread_mutex_lock(&lock);
    if (pending->is_listed && is_array(&operation->result)) {
        tdelete(&operation->result, &results, compare_buffers);
    }
    if (pending->is_listed && is_array(&operation->source)) {
        *(pending->newer ? &pending->newer->older : &newest_source) = pending->older;
        if (pending->older) {
            pending->older->newer = pending->newer;
        }
    }
    pending->is_listed = false;
    pthread_mutex_unlock(&lock);
}

static void start(operation_t *operation, void *state)
{
    pending_t *pending = state;

    pthread_mutex_lock(&lock);

    const operation_t *other = enlist(operation, pending);
    call_t other_call = other ? other->call : CALL_nothing;
    uint64_t other_site = other ? other->site : 0;
    bool is_reported = other && (modules_audit || operation->has_shadow || other->has_shadow);
    pthread_mutex_unlock(&lock);

    if (is_reported) {
        remark_write(REMARK_COUNTERPART, call_name(other_call), other_site, 0, "%s", "");
        module_violation(
            operation->call, operation->site,
            "give each pending operation a buffer of its own, or complete the first one before",
            "the buffer of %s overlaps that of a pending %s", call_name(operation->call),
            call_name(other_call));
    }
    if (modules_audit && operation->source.bytes) {
        pending->source_hash = buffer_hash(&operation->source);
    }
}

static bool abandon(operation_t *operation, void *state)
{
    unlist(operation, state);
    return false;
}

static void complete(operation_t *operation, void *state)
{
    unlist(operation, state);
    if (modules_audit && operation->source.bytes && !operation->is_abandoned &&
        buffer_hash(&operation->source) != ((pending_t *)state)->source_hash) {
        module_buffer_written(operation);
    }
}

const module_t audit_buffers_module = {.fault = "audit_mpi",
                                       .state_size = sizeof(pending_t),
                                       .post = post,
                                       .start = start,
                                       .abandon = abandon,
                                       .complete = complete};
