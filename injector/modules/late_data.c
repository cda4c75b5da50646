/* The freedom late_data: MPI writes a result to a shadow, and the program's buffer holds poison
 * until the operation is completed. Any thread may be in these hooks. */
#include "injector/modules/postponing.h"
#include "injector/mpi/held.h"
#include "injector/mpi/orphans.h"

#include <stdlib.h>

enum { POISON = 0xfe /* huge and negative as any number, and no address */ };

enum { UNDELIVERED, DELIVERING, DELIVERED };

typedef struct {
    shadow_t shadow;
    uint64_t poison_hash;
    _Atomic uint8_t *deliveries; /* of each partition */
} late_t;

/* Sites whose requests the program frees. Each of those has to be watched until it ends. */
static pointer_map_t abandoning_sites;

static bool ends_later(const mpi_call_t *call)
{
    return !call->half && (call->args.request || call_kind(call->call) == KIND_RMA ||
                           call_form(call->call) == FORM_BEGIN);
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    late_t *late = state;
    call_args_t *args = &call->args;

    if (!point_is_armed(POINT_MPI_RESULT) || !ends_later(call)) {
        return PASSED;
    }

    outcome_t outcome = postponing_decide(
        call, POINT_MPI_RESULT, &operation->result, operation->result_extent,
        orphans_are_crowded() && pointer_map_find(&abandoning_sites, (void *)call->site)
            ? "too many freed requests with different envelopes are pending"
            : NULL);
    if (!outcome.acted) {
        return outcome;
    }

    /* Any message may be received as packed data, however far apart its parts lie. */
    bool is_packed = operation->result.layout && (call_kind(call->call) == KIND_RECEIVE ||
                                                  call_form(call->call) == FORM_MATCHED);
    if (!shadow_create(&late->shadow, &operation->result, is_packed)) {
        return DECLINED("there is no room for a copy of its buffer");
    }
    args->in = late->shadow.view.base;
    operation->has_shadow = true;
    if (operation->partitions) {
        size_t count = (size_t)operation->partitions;

        late->deliveries = memset(allocate(count), DELIVERED, count);
    }
    if (is_packed) {
        args->in_count = (int64_t)operation->result.bytes;
        args->in_type = abi.packed;
    }
    if (call->call == CALL_MPI_Get && !held_is_void(call) && !held_objection(operation, call)) {
        held_add(operation, call, NULL);
    }
    return ACTED;
}

/* The shadow starts as a copy, so what a short message leaves out comes back as it was. */
static void start(operation_t *operation, void *state)
{
    late_t *late = state;

    buffer_copy(&late->shadow.view, &operation->result);
    buffer_fill(&operation->result, POISON);
    late->poison_hash = buffer_hash(&operation->result);
    for (int i = 0; i < operation->partitions; i++) {
        late->deliveries[i] = UNDELIVERED;
    }
}

static void hand_over(operation_t *operation, void *state, int partition)
{
    late_t *late = state;
    buffer_t to = buffer_part(&operation->result, partition, operation->partitions);
    buffer_t from = buffer_part(&late->shadow.view, partition, operation->partitions);

    if (atomic_compare_exchange_strong(&late->deliveries[partition], &(uint8_t){UNDELIVERED},
                                       DELIVERING)) {
        buffer_copy(&to, &from);
        late->deliveries[partition] = DELIVERED;
    }
    while (late->deliveries[partition] == DELIVERING) {
    }
}

static bool abandon(operation_t *operation, void *state)
{
    (void)state;
    pointer_map_get(&abandoning_sites, (void *)operation->site, sizeof(pointer_node_t));
    return true;
}

static void complete(operation_t *operation, void *state)
{
    late_t *late = state;

    for (int i = 0; i < operation->partitions; i++) {
        hand_over(operation, state, i);
    }
    if (operation->partitions) {
        return;
    }
    if (!operation->is_abandoned && buffer_hash(&operation->result) != late->poison_hash) {
        module_buffer_written(operation);
    }
    buffer_copy(&operation->result, &late->shadow.view);
}

static void destroy(operation_t *operation, void *state)
{
    (void)operation;
    shadow_destroy(&((late_t *)state)->shadow);
    free(((late_t *)state)->deliveries);
}

const module_t late_data_module = {.fault = "late_data",
                                   .state_size = sizeof(late_t),
                                   .post = post,
                                   .start = start,
                                   .hand_over = hand_over,
                                   .abandon = abandon,
                                   .complete = complete,
                                   .destroy = destroy};
