#include "injector/mpi/extents.h"

/* Most programs use one basic type again and again, and such a handle never changes its meaning. */
static _Thread_local struct {
    handle_t type;
    uint64_t size;
} last_basic;

uint64_t type_bytes(handle_t type, int64_t count)
{
    int64_t size = type == last_basic.type ? (int64_t)last_basic.size : 0;

    if (!size && type && type != abi.no_type && count > 0) {
        mpi.Type_size_x(type, &size);
    }
    return size > 0 && count > 0 ? (uint64_t)size * (uint64_t)count : 0;
}

static bool is_named(handle_t type)
{
    int64_t wide;
    int narrow, combiner;

    /* The older call refuses a type that was made with large counts. */
    if (mpi.Type_get_envelope_c) {
        mpi.Type_get_envelope_c(type, &wide, &wide, &wide, &wide, &combiner);
    } else {
        mpi.Type_get_envelope(type, &narrow, &narrow, &narrow, &combiner);
    }
    return combiner == abi.combiner_named;
}

static intptr_t stride_of(handle_t type)
{
    intptr_t lower, extent;

    mpi.Type_get_extent(type, &lower, &extent);
    return extent;
}

bool type_is_basic(handle_t type)
{
    uint64_t size = type_bytes(type, 1);

    if (size && type != last_basic.type && is_named(type) && (uint64_t)stride_of(type) == size) {
        last_basic.type = type;
        last_basic.size = size;
    }
    return size && type == last_basic.type;
}

static int64_t element(const void *array, bool is_wide, int index)
{
    return is_wide ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

static bool has_neighbour(handle_t grid, int index)
{
    int sides[2];

    mpi.Cart_shift(grid, index / 2, 1, &sides[0], &sides[1]);
    return sides[index % 2] != abi.no_process;
}

block_t extent_block(const extent_t *extent, int index)
{
    block_t block = {.count = extent->counts
                                  ? element(extent->counts, extent->has_wide_counts, index)
                                  : extent->count,
                     .type = extent->types ? abi_load(extent->types, (size_t)index) : extent->type};

    if (!type_bytes(block.type, block.count) ||
        (extent->grid && !has_neighbour(extent->grid, index))) {
        return (block_t){0};
    }
    block.place = extent->places ? element(extent->places, extent->has_wide_places, index)
                                 : index * block.count;
    block.place *= extent->types ? 1 : stride_of(block.type);
    return block;
}

uint64_t extent_bytes(const extent_t *extent)
{
    uint64_t bytes = 0;

    if (!extent->counts && !extent->grid) {
        return type_bytes(extent->type, extent->count * extent->blocks);
    }
    for (int i = 0; i < extent->blocks; i++) {
        block_t block = extent_block(extent, i);

        bytes += type_bytes(block.type, block.count);
    }
    return bytes;
}

/* This rank's part in a collective. */
typedef struct {
    int rank, size, peers; /* peers: the members of the other group, between two */
    bool is_root, is_leaf; /* within one group the root is a leaf too */
} part_t;

static part_t part_in(const call_args_t *args)
{
    part_t part;
    int is_inter;

    mpi.Comm_rank(args->comm, &part.rank);
    mpi.Comm_size(args->comm, &part.size);
    mpi.Comm_test_inter(args->comm, &is_inter);
    (is_inter ? mpi.Comm_remote_size : mpi.Comm_size)(args->comm, &part.peers);
    part.is_root = args->root == (is_inter ? abi.root : part.rank);
    part.is_leaf = args->root >= 0;
    return part;
}

static void find_neighbours(const mpi_call_t *call, extent_t *source, extent_t *result)
{
    handle_t comm = call->args.comm;
    int kind, rank, sources = 0, targets = 0;

    mpi.Topo_test(comm, &kind);
    mpi.Comm_rank(comm, &rank);
    if (kind == abi.cartesian) {
        mpi.Cartdim_get(comm, &sources);
        targets = sources *= 2;
        result->grid = comm;
    } else if (kind == abi.graph) {
        mpi.Graph_neighbors_count(comm, rank, &sources);
        targets = sources;
    } else if (kind != MPI_UNDEFINED) {
        mpi.Dist_graph_neighbors_count(comm, &sources, &targets, &(int){0});
    }
    result->blocks = sources;
    if (call_form(call->call) == FORM_NEIGHBOR_ALLTOALL) {
        source->blocks = targets;
        source->grid = result->grid;
        source->has_wide_places = result->has_wide_places = call->is_wide || source->types;
    }
}

static void find_scattered_reduction(const part_t *part, extent_t *source, extent_t *result)
{
    int64_t total = 0;

    for (int i = 0; i < part->size; i++) {
        total +=
            result->counts ? element(result->counts, result->has_wide_counts, i) : result->count;
    }
    result->count = source->base == abi.in_place ? total
                    : result->counts ? element(result->counts, result->has_wide_counts, part->rank)
                                     : result->count;
    result->counts = NULL;
    source->count = total;
}

static void find_collective(const mpi_call_t *call, extent_t *source, extent_t *result)
{
    part_t part = part_in(&call->args);

    switch (call_form(call->call)) {
    case FORM_BCAST:
        *source = *result;
        source->blocks = part.is_root;
        result->blocks = part.is_leaf && !part.is_root;
        break;
    case FORM_REDUCE:
        source->blocks = part.is_leaf;
        result->blocks = part.is_root;
        break;
    case FORM_EXSCAN:
        result->blocks = part.rank > 0 || source->base == abi.in_place;
        break;
    case FORM_REDUCE_SCATTER:
        find_scattered_reduction(&part, source, result);
        break;
    case FORM_GATHER:
        source->blocks = part.is_leaf;
        result->blocks = part.is_root ? part.peers : 0;
        break;
    case FORM_SCATTER:
        source->blocks = part.is_root ? part.peers : 0;
        result->blocks = part.is_leaf;
        break;
    case FORM_ALLTOALL:
        source->blocks = part.peers;
        /* fall through */
    case FORM_ALLGATHER:
        result->blocks = part.peers;
        break;
    case FORM_NEIGHBOR_GATHER:
    case FORM_NEIGHBOR_ALLTOALL:
        find_neighbours(call, source, result);
        break;
    default:
        break;
    }
}

/* MPI will refuse the call, or does not read these. */
static bool is_absent(const extent_t *extent)
{
    return extent->base == abi.in_place || (!extent->type && !extent->types) ||
           !extent->counts != !extent->places;
}

void extents_find(const mpi_call_t *call, extent_t *source, extent_t *result)
{
    const call_args_t *args = &call->args;
    call_kind_t kind = call_kind(call->call);
    bool is_wide = call->is_wide;

    *source = (extent_t){args->out,        1,
                         args->out_count,  args->out_type,
                         args->out_counts, args->out_places,
                         args->out_types,  is_wide,
                         is_wide,          .grid = 0};
    *result = (extent_t){
        args->in,       1,       args->in_count, args->in_type, args->in_counts, args->in_places,
        args->in_types, is_wide, is_wide,        .grid = 0};
    if (call_form(call->call) == FORM_PARTITIONED) {
        source->blocks = result->blocks = args->parts;
        source->is_partitioned = result->is_partitioned = true;
    }
    if (call_form(call->call) == FORM_ATOMIC) {
        result->count = 1;
    }
    /* A reduction gives one count and one type for both buffers. */
    if (!args->out_type && (args->op || call_form(call->call) == FORM_ATOMIC)) {
        source->count = result->count;
        source->type = result->type;
    }
    if (args->comm && (kind == KIND_COLLECTIVE || kind == KIND_NEIGHBORS) &&
        call_form(call->call) != FORM_PLAIN) {
        find_collective(call, source, result);
    }

    bool has_target = kind == KIND_SEND || kind == KIND_RMA;
    bool has_send_half = call_form(call->call) == FORM_SEND_RECEIVE;
    if (is_absent(source) || (args->op && args->op == abi.no_op) ||
        (has_target && args->peer == abi.no_process) ||
        (has_send_half && args->to == abi.no_process)) {
        source->blocks = 0;
    }
    if (is_absent(result) ||
        ((kind == KIND_RECEIVE || kind == KIND_RMA || has_send_half) &&
         args->peer == abi.no_process && (!has_send_half || args->out_type || call->half))) {
        result->blocks = 0;
    }
}
