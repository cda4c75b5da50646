/* A module is one freedom that MPI leaves to a library, or one audit of what it forbids to a
 * program. It is a table of hooks into the life of an operation, in one file of injector/modules/.
 *
 * An operation is one transfer. It is posted once, and then started and completed: once, or many
 * times if it is persistent. A module that acts at `post` gets the later hooks of that operation,
 * each with `state_size` bytes of its own, which start as zeros. One thread is in the hooks of an
 * operation at a time. A hook that is NULL does nothing. */
#ifndef CHAOS_MPI_MODULE_H
#define CHAOS_MPI_MODULE_H

#include "injector/mpi/buffer.h"
#include "injector/mpi/objects.h"
#include "injector/runtime/point.h"
#include "injector/runtime/trace.h"

typedef struct operation {
    call_t call;
    uint64_t site;
    object_t *object; /* NULL if it is not known */
    int peer;
    int partitions; /* 0 unless it is partitioned */
    handle_t request;
    buffer_t source, result; /* a module opens those that it needs, from the extents */
    const extent_t *source_extent, *result_extent; /* only while its call is being made */
    bool is_persistent, is_active;
    bool has_shadow;   /* MPI writes its result to a copy, so the program's buffer holds poison */
    bool has_failed;   /* its call has returned an error */
    bool is_abandoned; /* the program has freed its request, and cannot know when it ends */
    bool is_excused;   /* and so a module lets it be answered as complete */

    /* If a module sets the first, `complete` finds the second, unless the request was freed. */
    bool wants_status;
    const status_t *status;

    uint32_t traced_send; /* the index of its latest send in the trace, or 0 */

    /* For the life cycle alone. */
    uint32_t modules;
    uint64_t serial;
    _Atomic int holders;
    struct operation *next, *previous;
    _Alignas(16) char states[];
} operation_t;

/* A fault has fired only if its module acted. A reason to decline keeps the run from green. */
typedef struct {
    bool acted;
    const char *declined;
} outcome_t;

#define ACTED         ((outcome_t){.acted = true})
#define PASSED        ((outcome_t){0})
#define DECLINED(why) ((outcome_t){.declined = (why)})

/* What a synchronising call on a window completes. */
typedef struct {
    object_t *window;
    int target; /* NO_PEER: all */
    bool is_local;
} scope_t;

typedef struct {
    const char *fault; /* that it carries out, for reports */
    size_t state_size;

    /* It may change the call's arguments, and the function that makes it. */
    outcome_t (*post)(operation_t *operation, void *state, mpi_call_t *call);
    /* The buffers become MPI's. */
    void (*start)(operation_t *operation, void *state);
    /* The last step before a call that starts the operation at once. */
    void (*enter)(operation_t *operation, void *state, mpi_call_t *call);
    /* Must the program be told that it is not complete yet? With `waits` it may block instead. */
    bool (*withholds)(operation_t *operation, void *state, bool waits);
    /* A send's partition becomes MPI's, or a receive's the program's. This hook alone may run in
     * several threads at once, and beside `complete`. */
    void (*hand_over)(operation_t *operation, void *state, int partition);
    void (*cancel)(operation_t *operation, void *state);
    /* The program frees its active request. Must the operation live on until MPI completes it? */
    bool (*abandon)(operation_t *operation, void *state);
    /* The buffers are the program's again. */
    void (*complete)(operation_t *operation, void *state);
    void (*destroy)(operation_t *operation, void *state);

    /* These concern no one operation, and every module gets them. */
    void (*begin)(bool has_world);         /* as MPI has started */
    void (*before)(mpi_call_t *call);      /* each call, which it may change as `post` can */
    void (*after)(const mpi_call_t *call); /* each that has succeeded */
    void (*synchronise)(const mpi_call_t *call, const scope_t *scope);
    void (*finalize)(bool has_world); /* while MPI still works, and no other thread is in it */
} module_t;

/* Does the rank keep a trace? All ranks decide alike. */
extern INTERNAL bool modules_trace;

/* Is audit_mpi on? All ranks decide alike, as MPI starts. */
extern INTERNAL bool modules_audit;

/* Hits an MPI point. Returns the effect of `action` if that fired; it lives in `firing`. */
const effect_t *module_hits(call_t call, uint64_t site, point_t point, uint64_t size,
                            action_t action, firing_t *firing);

/* For a point that has no action of its own, or one with no parameters. */
bool module_fires(const mpi_call_t *call, point_t point, uint64_t size, action_t action);

/* Might a fault of the plan do that at this point, as opposed to a survey that only counts? */
bool module_is_asked(point_t point, action_t action);

/* Ends the rank: the call at `site` has done what the standard forbids. It returns only if the
 * audits spare that site. A site of 0 is that of the thread's present call. */
__attribute__((format(printf, 4, 5))) void
module_violation(call_t call, uint64_t site, const char *remedy, const char *format, ...);

/* The same for another kind of breach. */
__attribute__((format(printf, 5, 6))) void module_breach(breach_t breach, call_t call,
                                                         uint64_t site, const char *remedy,
                                                         const char *format, ...);

/* The event of a call on a known object, with all that its kind does not decide. */
trace_event_t module_event(trace_kind_t kind, call_t call, uint64_t site, const object_t *object);

/* For a buffer that changed while this operation had it. */
void module_buffer_written(const operation_t *operation);

#endif
