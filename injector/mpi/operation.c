#include "injector/mpi/operation.h"

#include "injector/runtime/trial.h"

#include <assert.h>
#include <stdlib.h>

enum { MOST_MODULES = 32, STATE_ALIGNMENT = 16, MOST_DECLINES = 64 };

static const module_t *const *module_list;
static size_t state_offsets[MOST_MODULES], states_size;

/* The modules that have each hook, as bits. Most calls so pass few modules. */
static struct {
    uint32_t post, before, after, synchronise;
} having;

#define EACH_OF_BITS(index, bits)                                                                  \
    for (uint32_t rest_ = (bits), index; rest_ && (index = (uint32_t)__builtin_ctz(rest_), true);  \
         rest_ &= rest_ - 1)

#define STATE(operation, index) ((operation)->states + state_offsets[index])

/* Runs a hook of the modules that follow the operation. */
#define RUN(hook, operation, ...)                                                                  \
    EACH_OF_BITS (index, (operation)->modules) {                                                   \
        if (module_list[index]->hook) {                                                            \
            module_list[index]->hook(operation, STATE(operation, index), ##__VA_ARGS__);           \
        }                                                                                          \
    }

void operations_use(const module_t *const *modules)
{
    module_list = modules;
}

void operations_start(void)
{
    states_size = 0;
    for (uint32_t i = 0; module_list[i]; i++) {
        assert(i < MOST_MODULES);
        state_offsets[i] = states_size;
        states_size +=
            (module_list[i]->state_size + STATE_ALIGNMENT - 1) & -(size_t)STATE_ALIGNMENT;
        having.post |= (uint32_t)(module_list[i]->post != NULL) << i;
        having.before |= (uint32_t)(module_list[i]->before != NULL) << i;
        having.after |= (uint32_t)(module_list[i]->after != NULL) << i;
        having.synchronise |= (uint32_t)(module_list[i]->synchronise != NULL) << i;
    }
}

/* Once for each module, call and reason. */
static void report_decline(const module_t *module, call_t call, const char *why)
{
    static _Atomic uintptr_t reported[MOST_DECLINES];
    uintptr_t key = (uintptr_t)module ^ (uintptr_t)why << 16 ^ call;

    if (atomic_exchange(&reported[key % (MOST_DECLINES - 1)], key) != key) {
        trial_report(DOUBTS_FILE, "%s could not act on an %s: %s", module->fault, call_name(call),
                     why);
    }
}

/* Most operations end within their call, or have no module, so each thread keeps one for reuse. */
static _Thread_local operation_t *spare;

static void recycle(operation_t *operation)
{
    buffer_close(&operation->source);
    buffer_close(&operation->result);
    free(spare);
    spare = operation;
}

operation_t *operation_post(mpi_call_t *call)
{
    operation_t *operation = spare ? spare : allocate(sizeof(*operation) + states_size);
    extent_t source, result;

    spare = NULL;
    extents_find(call, &source, &result);
    *operation = (operation_t){.call = call->call,
                               .site = call->site,
                               .object = objects_find(call_object(call)),
                               .peer = call->args.peer,
                               .partitions = call->args.parts,
                               .source_extent = &source,
                               .result_extent = &result,
                               .is_persistent = call_manner(call->call) == MANNER_PREPARES,
                               .holders = 1};
    memset(operation->states, 0, states_size);
    EACH_OF_BITS (index, having.post) {
        outcome_t outcome = module_list[index]->post(operation, STATE(operation, index), call);

        operation->modules |= (uint32_t)outcome.acted << index;
        if (outcome.declined) {
            report_decline(module_list[index], call->call, outcome.declined);
        }
    }
    if (!operation->is_persistent) {
        operation_start(operation);
        RUN(enter, operation, call)
    }
    operation->source_extent = operation->result_extent = NULL;

    /* A module that has only `enter` is done with it. */
    EACH_OF_BITS (index, operation->modules) {
        const module_t *module = module_list[index];

        if (module->start || module->withholds || module->complete || module->destroy) {
            return operation;
        }
    }
    recycle(operation);
    return NULL;
}

void operation_start(operation_t *operation)
{
    if (!operation->is_active) {
        operation->is_active = true;
        RUN(start, operation)
    }
}

bool operation_is_withheld(operation_t *operation, bool waits)
{
    bool is_withheld = false;

    EACH_OF_BITS (index, operation && operation->is_active ? operation->modules : 0) {
        if (module_list[index]->withholds) {
            is_withheld |= module_list[index]->withholds(operation, STATE(operation, index), waits);
        }
    }
    return is_withheld;
}

void operation_hand_over(operation_t *operation, int partition)
{
    if (partition >= 0 && partition < operation->partitions) {
        RUN(hand_over, operation, partition)
    }
}

void operation_cancel(operation_t *operation)
{
    RUN(cancel, operation)
}

bool operation_abandon(operation_t *operation)
{
    bool lives_on = false;

    operation->is_abandoned = true;
    EACH_OF_BITS (index, operation->is_active ? operation->modules : 0) {
        if (module_list[index]->abandon) {
            lives_on |= module_list[index]->abandon(operation, STATE(operation, index));
        }
    }
    return lives_on;
}

void operation_complete(operation_t *operation)
{
    if (operation->is_active) {
        operation->is_active = false;
        RUN(complete, operation)
    }
}

void operation_release(operation_t *operation)
{
    if (operation && --operation->holders == 0) {
        operation_complete(operation);
        RUN(destroy, operation)
        recycle(operation);
    }
}

void modules_begin(bool has_world)
{
    for (const module_t *const *module = module_list; *module; module++) {
        if ((*module)->begin) {
            (*module)->begin(has_world);
        }
    }
}

void modules_before(mpi_call_t *call)
{
    EACH_OF_BITS (index, having.before) {
        if (!call->is_failing) {
            module_list[index]->before(call);
        }
    }
}

void modules_after(const mpi_call_t *call)
{
    EACH_OF_BITS (index, having.after) {
        module_list[index]->after(call);
    }
}

void modules_synchronise(const mpi_call_t *call, const scope_t *scope)
{
    EACH_OF_BITS (index, having.synchronise) {
        module_list[index]->synchronise(call, scope);
    }
}

void modules_finalize(bool has_world)
{
    for (const module_t *const *module = module_list; *module; module++) {
        if ((*module)->finalize) {
            (*module)->finalize(has_world);
        }
    }
}
