#include "injector/mpi/types.h"

#include "injector/mpi/buffer.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/trace.h"

#include <pthread.h>
#include <stdlib.h>

enum { LONGEST_NAME = 128, WIDEST_LAYOUT = 256 << 20 };

typedef struct {
    pointer_node_t node;
    _Atomic uint32_t index;
    atomic_bool has_layout;
} known_t;

typedef struct {
    int64_t integers, addresses, counts, types;
    int combiner;
} envelope_t;

static pointer_map_t known_types;
static pthread_mutex_t layout_lock = PTHREAD_MUTEX_INITIALIZER;

static envelope_t envelope_of(handle_t type)
{
    envelope_t wide;
    int integers, addresses, types, combiner;

    if (mpi.Type_get_envelope_c) {
        mpi.Type_get_envelope_c(type, &wide.integers, &wide.addresses, &wide.counts, &wide.types,
                                &wide.combiner);
        return wide;
    }
    mpi.Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    return (envelope_t){integers, addresses, 0, types, combiner};
}

static uint32_t describe(handle_t type);

/* Only a struct has several parts, and its lengths follow its count. Any other repeats one type. */
static void describe_parts(handle_t type, envelope_t envelope, uint32_t index)
{
    int64_t *counts = allocate(
        (size_t)(envelope.counts + envelope.addresses + envelope.types + envelope.integers) *
        sizeof(*counts));
    intptr_t *addresses = (intptr_t *)(counts + envelope.counts);
    handle_t *types = (handle_t *)(addresses + envelope.addresses);
    int *integers = (int *)(types + envelope.types);

    if (envelope.counts) {
        mpi.Type_get_contents_c(type, envelope.integers, envelope.addresses, envelope.counts,
                                envelope.types, integers, addresses, counts, types);
    } else {
        mpi.Type_get_contents(type, (int)envelope.integers, (int)envelope.addresses,
                              (int)envelope.types, integers, addresses, types);
    }
    for (int64_t i = 0; i < envelope.types; i++) {
        handle_t part = abi_load(types, (size_t)i);
        uint64_t each = type_bytes(part, 1);
        bool is_derived = envelope_of(part).types > 0;
        int64_t count = envelope.types == 1 ? (int64_t)(type_bytes(type, 1) / (each ? each : 1))
                        : envelope.counts   ? counts[i + 1]
                                            : integers[i + 1];

        if (each && count > 0) {
            trace_add((trace_event_t){.kind = TRACE_PART,
                                      .link = index,
                                      .size = (uint64_t)count,
                                      .type = is_derived ? describe(part) : types_trace(part)});
        }
        if (is_derived) {
            mpi.Type_free(&part);
        }
    }
    free(counts);
}

static uint32_t describe(handle_t type)
{
    envelope_t envelope = envelope_of(type);
    char name[LONGEST_NAME] = "";
    intptr_t lower, extent;

    mpi.Type_get_extent(type, &lower, &extent);
    if (envelope.combiner == abi.combiner_named) {
        mpi.Type_get_name(type, name, &(int){0});
    }

    uint32_t index = trace_add_with_text(
        (trace_event_t){.kind = TRACE_TYPE, .size = type_bytes(type, 1), .start = extent}, name);
    if (index && envelope.types) {
        describe_parts(type, envelope, index);
    }
    return index;
}

uint32_t types_trace(handle_t type)
{
    known_t *known = pointer_map_find(&known_types, (void *)type);

    if (unlikely(!known || !RELAXED(known->index)) && type_bytes(type, 1)) {
        known = pointer_map_get(&known_types, (void *)type, sizeof(*known));
        known->index = describe(type);
    }
    return known ? RELAXED(known->index) : 0;
}

static COLD bool describe_layout(handle_t type, uint32_t index)
{
    buffer_t buffer = {NULL, type_bytes(type, 1), type_keep(type, 1), true};
    intptr_t lower, span;
    size_t count = 1;

    mpi.Type_get_true_extent(type, &lower, &span);

    byte_run_t whole = {lower, lower + span};
    byte_run_t *runs =
        (uint64_t)span == buffer.bytes ? NULL : buffer_runs(&buffer, WIDEST_LAYOUT, &count);
    const byte_run_t *found = (uint64_t)span == buffer.bytes ? &whole : runs;
    bool is_known = found != NULL;

    for (size_t i = 0; is_known && i < count; i++) {
        trace_add((trace_event_t){.kind = TRACE_RUN,
                                  .link = index,
                                  .start = found[i].start,
                                  .size = (uint64_t)(found[i].end - found[i].start)});
    }
    free(runs);
    buffer_close(&buffer);
    return is_known;
}

uint32_t types_trace_layout(handle_t type)
{
    uint32_t index = types_trace(type);
    known_t *known = index ? pointer_map_find(&known_types, (void *)type) : NULL;

    if (known && unlikely(!known->has_layout)) {
        pthread_mutex_lock(&layout_lock);
        known->has_layout = known->has_layout || describe_layout(type, index);
        pthread_mutex_unlock(&layout_lock);
    }
    return known && known->has_layout ? index : 0;
}

void types_forget(handle_t type)
{
    known_t *known = pointer_map_find(&known_types, (void *)type);

    if (known) {
        known->index = 0;
        known->has_layout = false;
    }
}
