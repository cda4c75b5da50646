/* The calls that a thread can be seen in. Records store these numbers, so new
 * calls go at the end. */
#ifndef CHAOS_PROTOCOL_CALLS_H
#define CHAOS_PROTOCOL_CALLS_H

typedef enum {
    KIND_NONE, /* outside MPI and UCP */
    KIND_INIT,
    KIND_FINALIZE,
    KIND_OPERATION, /* starts operations, and may wait for them */
    KIND_PROBE,
    KIND_REQUESTS, /* waits for, or tests, requests */
    KIND_COLLECTIVE,
    KIND_LOCK,  /* takes an RMA lock */
    KIND_RMA,   /* acts on one target of a window, or on any */
    KIND_FLUSH, /* waits for RMA to complete */
    KIND_SLEEP, /* waits for an event without polling */
    KIND_LOOP   /* between two schedules of a sweep */
} call_kind_t;

/* clang-format off */
#define FOREACH_CALL(X) \
    X(nothing, NONE) X(chaos_loop, LOOP) X(ucp_worker_progress, REQUESTS) \
    X(ucp_worker_wait, SLEEP) X(ucp_worker_flush, FLUSH) X(ucp_ep_flush, FLUSH) \
    X(MPI_Init, INIT) X(MPI_Init_thread, INIT) X(MPI_Finalize, FINALIZE) \
    X(MPI_Send, OPERATION) X(MPI_Ssend, OPERATION) X(MPI_Bsend, OPERATION) \
    X(MPI_Rsend, OPERATION) X(MPI_Recv, OPERATION) X(MPI_Sendrecv, OPERATION) \
    X(MPI_Sendrecv_replace, OPERATION) X(MPI_Mrecv, OPERATION) \
    X(MPI_Buffer_detach, REQUESTS) X(MPI_Probe, PROBE) X(MPI_Mprobe, PROBE) \
    X(MPI_Iprobe, PROBE) X(MPI_Improbe, PROBE) X(MPI_Wait, REQUESTS) \
    X(MPI_Waitall, REQUESTS) X(MPI_Waitany, REQUESTS) X(MPI_Waitsome, REQUESTS) \
    X(MPI_Test, REQUESTS) X(MPI_Testall, REQUESTS) X(MPI_Testany, REQUESTS) \
    X(MPI_Testsome, REQUESTS) X(MPI_Request_get_status, REQUESTS) \
    X(MPI_Barrier, COLLECTIVE) X(MPI_Bcast, COLLECTIVE) X(MPI_Reduce, COLLECTIVE) \
    X(MPI_Allreduce, COLLECTIVE) X(MPI_Gather, COLLECTIVE) X(MPI_Gatherv, COLLECTIVE) \
    X(MPI_Scatter, COLLECTIVE) X(MPI_Scatterv, COLLECTIVE) X(MPI_Allgather, COLLECTIVE) \
    X(MPI_Allgatherv, COLLECTIVE) X(MPI_Alltoall, COLLECTIVE) X(MPI_Alltoallv, COLLECTIVE) \
    X(MPI_Alltoallw, COLLECTIVE) X(MPI_Reduce_scatter, COLLECTIVE) \
    X(MPI_Reduce_scatter_block, COLLECTIVE) X(MPI_Scan, COLLECTIVE) \
    X(MPI_Exscan, COLLECTIVE) X(MPI_Neighbor_allgather, COLLECTIVE) \
    X(MPI_Neighbor_alltoall, COLLECTIVE) X(MPI_Neighbor_alltoallv, COLLECTIVE) \
    X(MPI_Comm_dup, COLLECTIVE) X(MPI_Comm_split, COLLECTIVE) \
    X(MPI_Comm_split_type, COLLECTIVE) X(MPI_Comm_create, COLLECTIVE) \
    X(MPI_Comm_create_group, OPERATION) X(MPI_Cart_create, COLLECTIVE) \
    X(MPI_Cart_sub, COLLECTIVE) X(MPI_Intercomm_create, COLLECTIVE) \
    X(MPI_Intercomm_merge, COLLECTIVE) X(MPI_File_open, COLLECTIVE) \
    X(MPI_Win_create, COLLECTIVE) X(MPI_Win_allocate, COLLECTIVE) \
    X(MPI_Win_allocate_shared, COLLECTIVE) X(MPI_Win_create_dynamic, COLLECTIVE) \
    X(MPI_Win_fence, COLLECTIVE) X(MPI_Win_free, COLLECTIVE) \
    X(MPI_Win_lock, LOCK) X(MPI_Win_lock_all, LOCK) X(MPI_Win_unlock, FLUSH) \
    X(MPI_Win_unlock_all, FLUSH) X(MPI_Win_flush, FLUSH) X(MPI_Win_flush_all, FLUSH) \
    X(MPI_Win_flush_local, FLUSH) X(MPI_Win_flush_local_all, FLUSH) \
    X(MPI_Win_complete, FLUSH) X(MPI_Win_start, RMA) X(MPI_Win_post, RMA) \
    X(MPI_Win_wait, RMA) X(MPI_Win_test, RMA) X(MPI_Put, RMA) X(MPI_Get, RMA) \
    X(MPI_Accumulate, RMA) X(MPI_Get_accumulate, RMA) X(MPI_Fetch_and_op, RMA) \
    X(MPI_Compare_and_swap, RMA)

typedef enum {
#define X(name, kind) CALL_##name,
    FOREACH_CALL(X)
#undef X
    CALL_COUNT
} call_t;

static inline call_kind_t call_kind(unsigned call)
{
    static const unsigned char kinds[CALL_COUNT] = {
#define X(name, kind) KIND_##kind,
        FOREACH_CALL(X)
#undef X
    };
    return call < CALL_COUNT ? (call_kind_t)kinds[call] : KIND_NONE;
}

static inline bool call_is_mpi(unsigned call)
{
    return call >= CALL_MPI_Init;
}

static inline const char *call_name(unsigned call)
{
    static const char *const names[CALL_COUNT] = {
#define X(name, kind) #name,
        FOREACH_CALL(X)
#undef X
    };
    return names[call < CALL_COUNT ? call : CALL_nothing];
}
/* clang-format on */

#endif
