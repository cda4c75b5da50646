/* Audit: a partition of a send must not change between its MPI_Pready and the completion. Threads
 * may hand over different partitions at once, and while another waits. */
#include "injector/mpi/module.h"

#include <stdlib.h>

typedef struct {
    _Atomic uint64_t
        *marks; /* of each partition: its hash, made odd; 0 while it is the program's */
} partitions_t;

static uint64_t mark_of(const operation_t *operation, int partition)
{
    buffer_t part = buffer_part(&operation->source, partition, operation->partitions);

    return buffer_hash(&part) | 1;
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    if (!modules_audit || !operation->partitions || !call->args.out_type) {
        return PASSED;
    }

    const char *objection = buffer_open(&operation->source, operation->source_extent);
    if (objection || !operation->source.bytes) {
        return DECLINED(objection);
    }

    size_t size = (size_t)operation->partitions * sizeof(uint64_t);
    ((partitions_t *)state)->marks = memset(allocate(size), 0, size);
    return ACTED;
}

static void hand_over(operation_t *operation, void *state, int partition)
{
    ((partitions_t *)state)->marks[partition] = mark_of(operation, partition);
}

static void complete(operation_t *operation, void *state)
{
    for (int i = 0; i < operation->partitions; i++) {
        uint64_t mark = atomic_exchange(&((partitions_t *)state)->marks[i], 0);

        if (mark && !operation->is_abandoned && mark != mark_of(operation, i)) {
            module_buffer_written(operation);
        }
    }
}

static void destroy(operation_t *operation, void *state)
{
    (void)operation;
    free(((partitions_t *)state)->marks);
}

const module_t audit_partitions_module = {.fault = "audit_mpi",
                                          .state_size = sizeof(partitions_t),
                                          .post = post,
                                          .hand_over = hand_over,
                                          .complete = complete,
                                          .destroy = destroy};
