/* The calls that a thread can be seen in: every one of MPI 3.1, and of Open MPI 5's MPI 4, that
 * can wait, start an operation, or make or free something that others wait on.
 *
 * A row is X(name, kind, manner, parameters...), and makes that call's wrappers. A parameter's name
 * is its role, a field of call_args_t; x1 to x7 are passed on unread. Order is free: stored
 * records name their calls. */
#ifndef CHAOS_PROTOCOL_CALL_TABLE_H
#define CHAOS_PROTOCOL_CALL_TABLE_H

/* clang-format off */
#define OUT_      out, out_count, out_type
#define IN_       in, in_count, in_type
#define OUT_V_    out, x1, x2, out_type
#define IN_V_     in, x3, x4, in_type
#define EACH_W_   out, x1, x2, x5, in, x3, x4, x6
#define REDUCED_  out, in, in_count, in_type, op
#define ENVELOPE_ peer, tag, comm
#define TARGET_   peer, at, target_count, target_type
#define WINDOW_   size, unit, x1, comm

#define SEND_ROWS(X, name, posted) \
    X(MPI_##name, SEND, BLOCKS, OUT_, ENVELOPE_) \
    X(MPI_##posted, SEND, POSTS, OUT_, ENVELOPE_, request) \
    X(MPI_##name##_init, SEND, PREPARES, OUT_, ENVELOPE_, request)

#define COLLECTIVE_ROWS(X, kind, name, posted, ...) \
    X(MPI_##name, kind, BLOCKS, __VA_ARGS__) \
    X(MPI_##posted, kind, POSTS, __VA_ARGS__, request) \
    X(MPI_##name##_init, kind, PREPARES, __VA_ARGS__, x7, request)

#define FILE_ROWS(X, verb) \
    X(MPI_File_##verb##_all, COLLECTIVE, BLOCKS, file, x1, x2, x3, x4) \
    X(MPI_File_##verb##_at_all, COLLECTIVE, BLOCKS, file, x5, x1, x2, x3, x4) \
    X(MPI_File_##verb##_ordered, COLLECTIVE, BLOCKS, file, x1, x2, x3, x4) \
    X(MPI_File_i##verb##_all, COLLECTIVE, POSTS, file, x1, x2, x3, request) \
    X(MPI_File_i##verb##_at_all, COLLECTIVE, POSTS, file, x5, x1, x2, x3, request) \
    X(MPI_File_##verb##_all_begin, COLLECTIVE, BLOCKS, file, x1, x2, x3) \
    X(MPI_File_##verb##_all_end, COLLECTIVE, BLOCKS, file, x1, x4) \
    X(MPI_File_##verb##_at_all_begin, COLLECTIVE, BLOCKS, file, x5, x1, x2, x3) \
    X(MPI_File_##verb##_at_all_end, COLLECTIVE, BLOCKS, file, x1, x4) \
    X(MPI_File_##verb##_ordered_begin, COLLECTIVE, BLOCKS, file, x1, x2, x3) \
    X(MPI_File_##verb##_ordered_end, COLLECTIVE, BLOCKS, file, x1, x4) \
    X(MPI_File_i##verb, OPERATION, POSTS, file, x1, x2, x3, request) \
    X(MPI_File_i##verb##_at, OPERATION, POSTS, file, x5, x1, x2, x3, request) \
    X(MPI_File_i##verb##_shared, OPERATION, POSTS, file, x1, x2, x3, request)

/* These have hand-written wrappers. */
#define FOREACH_OTHER_CALL(X) \
    X(nothing, NONE, BLOCKS) \
    X(chaos_loop, LOOP, BLOCKS) \
    X(ucp_worker_progress, REQUESTS, POLLS) \
    X(uct_worker_progress, REQUESTS, POLLS) \
    X(ucp_worker_wait, SLEEP, BLOCKS) \
    X(ucp_worker_flush, FLUSH, BLOCKS) \
    X(ucp_ep_flush, FLUSH, BLOCKS) \
    X(MPI_Finalize, FINALIZE, BLOCKS)

#define FOREACH_MPI_CALL(X) \
    X(MPI_Init, INIT, BLOCKS, x1, x2) \
    X(MPI_Init_thread, INIT, BLOCKS, x1, x2, x3, x4) \
    X(MPI_Session_init, INIT, BLOCKS, x1, x2, session) \
    X(MPI_Session_finalize, FINALIZE, BLOCKS, session) \
    X(MPI_Abort, ABORT, BLOCKS, comm, code) \
    \
    SEND_ROWS(X, Send, Isend) \
    SEND_ROWS(X, Ssend, Issend) \
    SEND_ROWS(X, Bsend, Ibsend) \
    SEND_ROWS(X, Rsend, Irsend) \
    X(MPI_Recv, RECEIVE, BLOCKS, IN_, ENVELOPE_, status) \
    X(MPI_Irecv, RECEIVE, POSTS, IN_, ENVELOPE_, request) \
    X(MPI_Recv_init, RECEIVE, PREPARES, IN_, ENVELOPE_, request) \
    X(MPI_Sendrecv, RECEIVE, BLOCKS, OUT_, to, out_tag, IN_, ENVELOPE_, status) \
    X(MPI_Sendrecv_replace, RECEIVE, BLOCKS, IN_, to, out_tag, ENVELOPE_, status) \
    X(MPI_Isendrecv, OPERATION, POSTS, OUT_, to, out_tag, IN_, ENVELOPE_, request) \
    X(MPI_Isendrecv_replace, OPERATION, POSTS, IN_, to, out_tag, ENVELOPE_, request) \
    X(MPI_Mrecv, OPERATION, BLOCKS, IN_, x1, status) \
    X(MPI_Imrecv, OPERATION, POSTS, IN_, x1, request) \
    X(MPI_Psend_init, OPERATION, PREPARES, x1, x2, x3, x4, ENVELOPE_, x5, request) \
    X(MPI_Precv_init, OPERATION, PREPARES, x1, x2, x3, x4, ENVELOPE_, x5, request) \
    X(MPI_Probe, PROBE, BLOCKS, ENVELOPE_, status) \
    X(MPI_Mprobe, PROBE, BLOCKS, ENVELOPE_, x1, status) \
    X(MPI_Iprobe, PROBE, POLLS, ENVELOPE_, flag, status) \
    X(MPI_Improbe, PROBE, POLLS, ENVELOPE_, flag, x1, status) \
    X(MPI_Buffer_detach, OPERATION, BLOCKS, x1, x2) \
    \
    X(MPI_Start, START, BLOCKS, requests) \
    X(MPI_Startall, START, BLOCKS, count, requests) \
    X(MPI_Request_free, OPERATION, BLOCKS, requests) \
    X(MPI_Cancel, OPERATION, BLOCKS, requests) \
    X(MPI_Grequest_start, OPERATION, POSTS, x1, x2, x3, x4, request) \
    X(MPI_Wait, REQUESTS, BLOCKS, requests, status) \
    X(MPI_Waitall, REQUESTS, BLOCKS, count, requests, status) \
    X(MPI_Waitany, REQUESTS, BLOCKS, count, requests, index, status) \
    X(MPI_Waitsome, REQUESTS, BLOCKS, count, requests, done, index, status) \
    X(MPI_Test, REQUESTS, POLLS, requests, flag, status) \
    X(MPI_Testall, REQUESTS, POLLS, count, requests, flag, status) \
    X(MPI_Testany, REQUESTS, POLLS, count, requests, index, flag, status) \
    X(MPI_Testsome, REQUESTS, POLLS, count, requests, done, index, status) \
    X(MPI_Request_get_status, REQUESTS, POLLS, handle, flag, status) \
    X(MPI_Parrived, REQUESTS, POLLS, handle, x1, x2) \
    \
    COLLECTIVE_ROWS(X, COLLECTIVE, Barrier, Ibarrier, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Bcast, Ibcast, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Reduce, Ireduce, REDUCED_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Allreduce, Iallreduce, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Scan, Iscan, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Exscan, Iexscan, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Reduce_scatter_block, Ireduce_scatter_block, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Reduce_scatter, Ireduce_scatter, out, in, x1, in_type, op, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Gather, Igather, OUT_, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Gatherv, Igatherv, OUT_, IN_V_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Scatter, Iscatter, OUT_, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Scatterv, Iscatterv, OUT_V_, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Allgather, Iallgather, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Allgatherv, Iallgatherv, OUT_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Alltoall, Ialltoall, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Alltoallv, Ialltoallv, OUT_V_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, Alltoallw, Ialltoallw, EACH_W_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, Neighbor_allgather, Ineighbor_allgather, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, Neighbor_allgatherv, Ineighbor_allgatherv, OUT_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, Neighbor_alltoall, Ineighbor_alltoall, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, Neighbor_alltoallv, Ineighbor_alltoallv, OUT_V_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, Neighbor_alltoallw, Ineighbor_alltoallw, EACH_W_, comm) \
    \
    X(MPI_Comm_dup, COLLECTIVE, BLOCKS, comm, new_comm) \
    X(MPI_Comm_dup_with_info, COLLECTIVE, BLOCKS, comm, x1, new_comm) \
    X(MPI_Comm_idup, COLLECTIVE, POSTS, comm, new_comm, request) \
    X(MPI_Comm_idup_with_info, COLLECTIVE, POSTS, comm, x1, new_comm, request) \
    X(MPI_Comm_split, COLLECTIVE, BLOCKS, comm, x1, x2, new_comm) \
    X(MPI_Comm_split_type, COLLECTIVE, BLOCKS, comm, x1, x2, x3, new_comm) \
    X(MPI_Comm_create, COLLECTIVE, BLOCKS, comm, x1, new_comm) \
    X(MPI_Comm_create_group, OPERATION, BLOCKS, comm, x1, x2, new_comm) \
    X(MPI_Comm_create_from_group, OPERATION, BLOCKS, x1, x2, x3, x4, new_comm) \
    X(MPI_Cart_create, COLLECTIVE, BLOCKS, comm, x1, x2, x3, x4, new_comm) \
    X(MPI_Cart_sub, COLLECTIVE, BLOCKS, comm, x1, new_comm) \
    X(MPI_Graph_create, COLLECTIVE, BLOCKS, comm, x1, x2, x3, x4, new_comm) \
    X(MPI_Dist_graph_create, COLLECTIVE, BLOCKS, comm, x1, x2, x3, x4, x5, x6, x7, new_comm) \
    X(MPI_Dist_graph_create_adjacent, COLLECTIVE, BLOCKS, comm, x1, x2, x3, x4, x5, x6, x7, code, new_comm) \
    X(MPI_Intercomm_create, COLLECTIVE, BLOCKS, comm, x1, x2, x3, x4, new_comm) \
    X(MPI_Intercomm_create_from_groups, OPERATION, BLOCKS, x1, x2, x3, x4, x5, x6, x7, new_comm) \
    X(MPI_Intercomm_merge, COLLECTIVE, BLOCKS, comm, x1, new_comm) \
    X(MPI_Comm_spawn, COLLECTIVE, BLOCKS, x1, x2, x3, x4, root, comm, new_comm, x5) \
    X(MPI_Comm_spawn_multiple, COLLECTIVE, BLOCKS, x1, x2, x3, x4, x5, root, comm, new_comm, x6) \
    X(MPI_Comm_accept, COLLECTIVE, BLOCKS, x1, x2, root, comm, new_comm) \
    X(MPI_Comm_connect, COLLECTIVE, BLOCKS, x1, x2, root, comm, new_comm) \
    X(MPI_Comm_join, OPERATION, BLOCKS, x1, new_comm) \
    X(MPI_Comm_disconnect, COLLECTIVE, BLOCKS, freed) \
    X(MPI_Comm_free, OPERATION, BLOCKS, freed) \
    \
    X(MPI_File_open, COLLECTIVE, BLOCKS, comm, x1, x2, x3, new_file) \
    X(MPI_File_close, COLLECTIVE, BLOCKS, freed) \
    X(MPI_File_set_size, COLLECTIVE, BLOCKS, file, x1) \
    X(MPI_File_preallocate, COLLECTIVE, BLOCKS, file, x1) \
    X(MPI_File_set_info, COLLECTIVE, BLOCKS, file, x1) \
    X(MPI_File_set_view, COLLECTIVE, BLOCKS, file, x1, x2, x3, x4, x5) \
    X(MPI_File_set_atomicity, COLLECTIVE, BLOCKS, file, x1) \
    X(MPI_File_sync, COLLECTIVE, BLOCKS, file) \
    X(MPI_File_seek_shared, COLLECTIVE, BLOCKS, file, x1, x2) \
    FILE_ROWS(X, read) \
    FILE_ROWS(X, write) \
    \
    X(MPI_Win_create, COLLECTIVE, BLOCKS, x2, WINDOW_, new_win) \
    X(MPI_Win_allocate, COLLECTIVE, BLOCKS, WINDOW_, x2, new_win) \
    X(MPI_Win_allocate_shared, COLLECTIVE, BLOCKS, WINDOW_, x2, new_win) \
    X(MPI_Win_create_dynamic, COLLECTIVE, BLOCKS, x1, comm, new_win) \
    X(MPI_Win_fence, COLLECTIVE, BLOCKS, x1, win) \
    X(MPI_Win_free, COLLECTIVE, BLOCKS, freed) \
    X(MPI_Win_lock, LOCK, BLOCKS, lock_type, peer, x1, win) \
    X(MPI_Win_lock_all, LOCK, BLOCKS, x1, win) \
    X(MPI_Win_unlock, FLUSH, BLOCKS, peer, win) \
    X(MPI_Win_unlock_all, FLUSH, BLOCKS, win) \
    X(MPI_Win_flush, FLUSH, BLOCKS, peer, win) \
    X(MPI_Win_flush_all, FLUSH, BLOCKS, win) \
    X(MPI_Win_flush_local, FLUSH, BLOCKS, peer, win) \
    X(MPI_Win_flush_local_all, FLUSH, BLOCKS, win) \
    X(MPI_Win_complete, FLUSH, BLOCKS, win) \
    X(MPI_Win_start, RMA, BLOCKS, group, x1, win) \
    X(MPI_Win_post, RMA, BLOCKS, group, x1, win) \
    X(MPI_Win_wait, RMA, BLOCKS, win) \
    X(MPI_Win_test, RMA, POLLS, win, flag) \
    X(MPI_Put, RMA, BLOCKS, OUT_, TARGET_, win) \
    X(MPI_Rput, RMA, POSTS, OUT_, TARGET_, win, request) \
    X(MPI_Get, RMA, BLOCKS, IN_, TARGET_, win) \
    X(MPI_Rget, RMA, POSTS, IN_, TARGET_, win, request) \
    X(MPI_Accumulate, RMA, BLOCKS, OUT_, TARGET_, op, win) \
    X(MPI_Raccumulate, RMA, POSTS, OUT_, TARGET_, op, win, request) \
    X(MPI_Get_accumulate, RMA, BLOCKS, OUT_, IN_, TARGET_, op, win) \
    X(MPI_Rget_accumulate, RMA, POSTS, OUT_, IN_, TARGET_, op, win, request) \
    X(MPI_Fetch_and_op, RMA, BLOCKS, out, in, in_type, peer, at, op, win) \
    X(MPI_Compare_and_swap, RMA, BLOCKS, out, x1, in, in_type, peer, at, win)
/* clang-format on */

#endif
