/* The calls that a thread can be seen in: every one of MPI 3.1, and of Open MPI 5's MPI 4, that
 * can wait, start an operation, or make or free something that others wait on or that a long run
 * may exhaust.
 *
 * A row is X(name, kind, manner, form, parameters...), and makes that call's wrappers. A
 * parameter's name is its role, a field of call_args_t: MPI reads `out` and writes `in`, and the
 * form gives their extents. x1 to x7 are passed on unread. The order of rows means nothing. */
#ifndef CHAOS_PROTOCOL_CALL_TABLE_H
#define CHAOS_PROTOCOL_CALL_TABLE_H

/* clang-format off */
#define OUT_      out, out_count, out_type
#define IN_       in, in_count, in_type
#define OUT_V_    out, out_counts, out_places, out_type
#define IN_V_     in, in_counts, in_places, in_type
#define EACH_W_   out, out_counts, out_places, out_types, in, in_counts, in_places, in_types
#define REDUCED_  out, in, in_count, in_type, op
#define ENVELOPE_ peer, tag, comm
#define TARGET_   peer, at, target_count, target_type
#define WINDOW_   size, unit, x1, comm

#define SEND_ROWS(X, form, name, posted) \
    X(MPI_##name, SEND, BLOCKS, form, OUT_, ENVELOPE_) \
    X(MPI_##posted, SEND, POSTS, form, OUT_, ENVELOPE_, request) \
    X(MPI_##name##_init, SEND, PREPARES, form, OUT_, ENVELOPE_, request)

#define COLLECTIVE_ROWS(X, kind, form, name, posted, ...) \
    X(MPI_##name, kind, BLOCKS, form, __VA_ARGS__) \
    X(MPI_##posted, kind, POSTS, form, __VA_ARGS__, request) \
    X(MPI_##name##_init, kind, PREPARES, form, __VA_ARGS__, x7, request)

#define FILE_ROWS(X, verb, ...) \
    X(MPI_File_##verb, OPERATION, BLOCKS, AT_POINTER, file, __VA_ARGS__, status) \
    X(MPI_File_##verb##_at, OPERATION, BLOCKS, AT_OFFSET, file, at, __VA_ARGS__, status) \
    X(MPI_File_##verb##_shared, OPERATION, BLOCKS, PLAIN, file, __VA_ARGS__, status) \
    X(MPI_File_##verb##_all, COLLECTIVE, BLOCKS, AT_POINTER, file, __VA_ARGS__, status) \
    X(MPI_File_##verb##_at_all, COLLECTIVE, BLOCKS, AT_OFFSET, file, at, __VA_ARGS__, status) \
    X(MPI_File_##verb##_ordered, COLLECTIVE, BLOCKS, PLAIN, file, __VA_ARGS__, status) \
    X(MPI_File_i##verb##_all, COLLECTIVE, POSTS, PLAIN, file, __VA_ARGS__, request) \
    X(MPI_File_i##verb##_at_all, COLLECTIVE, POSTS, PLAIN, file, at, __VA_ARGS__, request) \
    X(MPI_File_##verb##_all_begin, COLLECTIVE, BLOCKS, BEGIN, file, __VA_ARGS__) \
    X(MPI_File_##verb##_all_end, COLLECTIVE, BLOCKS, END, file, x1, status) \
    X(MPI_File_##verb##_at_all_begin, COLLECTIVE, BLOCKS, BEGIN, file, at, __VA_ARGS__) \
    X(MPI_File_##verb##_at_all_end, COLLECTIVE, BLOCKS, END, file, x1, status) \
    X(MPI_File_##verb##_ordered_begin, COLLECTIVE, BLOCKS, BEGIN, file, __VA_ARGS__) \
    X(MPI_File_##verb##_ordered_end, COLLECTIVE, BLOCKS, END, file, x1, status) \
    X(MPI_File_i##verb, OPERATION, POSTS, PLAIN, file, __VA_ARGS__, request) \
    X(MPI_File_i##verb##_at, OPERATION, POSTS, PLAIN, file, at, __VA_ARGS__, request) \
    X(MPI_File_i##verb##_shared, OPERATION, POSTS, PLAIN, file, __VA_ARGS__, request)

#define MAKING_ROW(X, form, name, ...) X(MPI_##name, LOCAL, BLOCKS, form, __VA_ARGS__, made)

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
    X(MPI_Init, INIT, BLOCKS, PLAIN, x1, x2) \
    X(MPI_Init_thread, INIT, BLOCKS, PLAIN, x1, x2, x3, x4) \
    X(MPI_Session_init, INIT, BLOCKS, PLAIN, x1, x2, session) \
    X(MPI_Session_finalize, FINALIZE, BLOCKS, PLAIN, session) \
    X(MPI_Abort, ABORT, BLOCKS, PLAIN, comm, code) \
    \
    SEND_ROWS(X, STANDARD, Send, Isend) \
    SEND_ROWS(X, PLAIN, Ssend, Issend) \
    SEND_ROWS(X, PLAIN, Bsend, Ibsend) \
    SEND_ROWS(X, PLAIN, Rsend, Irsend) \
    X(MPI_Recv, RECEIVE, BLOCKS, PLAIN, IN_, ENVELOPE_, status) \
    X(MPI_Irecv, RECEIVE, POSTS, PLAIN, IN_, ENVELOPE_, request) \
    X(MPI_Recv_init, RECEIVE, PREPARES, PLAIN, IN_, ENVELOPE_, request) \
    X(MPI_Sendrecv, RECEIVE, BLOCKS, SEND_RECEIVE, OUT_, to, out_tag, IN_, ENVELOPE_, status) \
    X(MPI_Sendrecv_replace, RECEIVE, BLOCKS, SEND_RECEIVE, IN_, to, out_tag, ENVELOPE_, status) \
    X(MPI_Isendrecv, OPERATION, POSTS, SEND_RECEIVE, OUT_, to, out_tag, IN_, ENVELOPE_, request) \
    X(MPI_Isendrecv_replace, OPERATION, POSTS, SEND_RECEIVE, IN_, to, out_tag, ENVELOPE_, request) \
    X(MPI_Mrecv, OPERATION, BLOCKS, MATCHED, IN_, x1, status) \
    X(MPI_Imrecv, OPERATION, POSTS, MATCHED, IN_, x1, request) \
    X(MPI_Psend_init, OPERATION, PREPARES, PARTITIONED, out, parts, out_count, out_type, ENVELOPE_, x5, request) \
    X(MPI_Precv_init, OPERATION, PREPARES, PARTITIONED, in, parts, in_count, in_type, ENVELOPE_, x5, request) \
    X(MPI_Probe, PROBE, BLOCKS, PLAIN, ENVELOPE_, status) \
    X(MPI_Mprobe, PROBE, BLOCKS, MATCHED, ENVELOPE_, x1, status) \
    X(MPI_Iprobe, PROBE, POLLS, PLAIN, ENVELOPE_, flag, status) \
    X(MPI_Improbe, PROBE, POLLS, MATCHED, ENVELOPE_, flag, x1, status) \
    X(MPI_Buffer_detach, OPERATION, BLOCKS, PLAIN, x1, x2) \
    \
    X(MPI_Start, START, BLOCKS, PLAIN, requests) \
    X(MPI_Startall, START, BLOCKS, PLAIN, count, requests) \
    X(MPI_Request_free, OPERATION, BLOCKS, FREE_REQUEST, requests) \
    X(MPI_Cancel, OPERATION, BLOCKS, CANCEL, requests) \
    X(MPI_Grequest_start, OPERATION, POSTS, GENERAL, x1, x2, x3, x4, request) \
    X(MPI_Wait, REQUESTS, BLOCKS, PLAIN, requests, status) \
    X(MPI_Waitall, REQUESTS, BLOCKS, PLAIN, count, requests, status) \
    X(MPI_Waitany, REQUESTS, BLOCKS, PLAIN, count, requests, index, status) \
    X(MPI_Waitsome, REQUESTS, BLOCKS, PLAIN, count, requests, done, index, status) \
    X(MPI_Test, REQUESTS, POLLS, PLAIN, requests, flag, status) \
    X(MPI_Testall, REQUESTS, POLLS, PLAIN, count, requests, flag, status) \
    X(MPI_Testany, REQUESTS, POLLS, PLAIN, count, requests, index, flag, status) \
    X(MPI_Testsome, REQUESTS, POLLS, PLAIN, count, requests, done, index, status) \
    X(MPI_Request_get_status, REQUESTS, POLLS, LOOK, handle, flag, status) \
    X(MPI_Request_get_status_all, REQUESTS, POLLS, LOOK, count, requests, flag, status) \
    X(MPI_Request_get_status_any, REQUESTS, POLLS, LOOK, count, requests, index, flag, status) \
    X(MPI_Request_get_status_some, REQUESTS, POLLS, LOOK, count, requests, done, index, status) \
    X(MPI_Parrived, REQUESTS, POLLS, PARTITIONED, handle, first, flag) \
    X(MPI_Pready, OPERATION, POSTS, PARTITIONED, first, handle) \
    X(MPI_Pready_range, OPERATION, POSTS, PARTITIONED, first, last, handle) \
    X(MPI_Pready_list, OPERATION, POSTS, PARTITIONED, count, index, handle) \
    \
    COLLECTIVE_ROWS(X, COLLECTIVE, PLAIN, Barrier, Ibarrier, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, BCAST, Bcast, Ibcast, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, REDUCE, Reduce, Ireduce, REDUCED_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLREDUCE, Allreduce, Iallreduce, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLREDUCE, Scan, Iscan, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, EXSCAN, Exscan, Iexscan, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, REDUCE_SCATTER, Reduce_scatter_block, Ireduce_scatter_block, REDUCED_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, REDUCE_SCATTER, Reduce_scatter, Ireduce_scatter, out, in, in_counts, in_type, op, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, GATHER, Gather, Igather, OUT_, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, GATHER, Gatherv, Igatherv, OUT_, IN_V_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, SCATTER, Scatter, Iscatter, OUT_, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, SCATTER, Scatterv, Iscatterv, OUT_V_, IN_, root, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLGATHER, Allgather, Iallgather, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLGATHER, Allgatherv, Iallgatherv, OUT_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLTOALL, Alltoall, Ialltoall, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLTOALL, Alltoallv, Ialltoallv, OUT_V_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, COLLECTIVE, ALLTOALL, Alltoallw, Ialltoallw, EACH_W_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, NEIGHBOR_GATHER, Neighbor_allgather, Ineighbor_allgather, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, NEIGHBOR_GATHER, Neighbor_allgatherv, Ineighbor_allgatherv, OUT_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, NEIGHBOR_ALLTOALL, Neighbor_alltoall, Ineighbor_alltoall, OUT_, IN_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, NEIGHBOR_ALLTOALL, Neighbor_alltoallv, Ineighbor_alltoallv, OUT_V_, IN_V_, comm) \
    COLLECTIVE_ROWS(X, NEIGHBORS, NEIGHBOR_ALLTOALL, Neighbor_alltoallw, Ineighbor_alltoallw, EACH_W_, comm) \
    \
    X(MPI_Comm_dup, COLLECTIVE, BLOCKS, PLAIN, comm, new_comm) \
    X(MPI_Comm_dup_with_info, COLLECTIVE, BLOCKS, PLAIN, comm, x1, new_comm) \
    X(MPI_Comm_idup, COLLECTIVE, POSTS, PLAIN, comm, new_comm, request) \
    X(MPI_Comm_idup_with_info, COLLECTIVE, POSTS, PLAIN, comm, x1, new_comm, request) \
    X(MPI_Comm_split, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, new_comm) \
    X(MPI_Comm_split_type, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, new_comm) \
    X(MPI_Comm_create, COLLECTIVE, BLOCKS, PLAIN, comm, x1, new_comm) \
    X(MPI_Comm_create_group, OPERATION, BLOCKS, PLAIN, comm, x1, x2, new_comm) \
    X(MPI_Comm_create_from_group, OPERATION, BLOCKS, PLAIN, x1, x2, x3, x4, new_comm) \
    X(MPI_Cart_create, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, x4, new_comm) \
    X(MPI_Cart_sub, COLLECTIVE, BLOCKS, PLAIN, comm, x1, new_comm) \
    X(MPI_Graph_create, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, x4, new_comm) \
    X(MPI_Dist_graph_create, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, x4, x5, x6, x7, new_comm) \
    X(MPI_Dist_graph_create_adjacent, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, x4, x5, x6, x7, code, new_comm) \
    X(MPI_Intercomm_create, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, x4, new_comm) \
    X(MPI_Intercomm_create_from_groups, OPERATION, BLOCKS, PLAIN, x1, x2, x3, x4, x5, x6, x7, new_comm) \
    X(MPI_Intercomm_merge, COLLECTIVE, BLOCKS, PLAIN, comm, x1, new_comm) \
    X(MPI_Comm_spawn, COLLECTIVE, BLOCKS, PLAIN, x1, x2, x3, x4, root, comm, new_comm, x5) \
    X(MPI_Comm_spawn_multiple, COLLECTIVE, BLOCKS, PLAIN, x1, x2, x3, x4, x5, root, comm, new_comm, x6) \
    X(MPI_Comm_accept, COLLECTIVE, BLOCKS, JOIN, x1, x2, root, comm, new_comm) \
    X(MPI_Comm_connect, COLLECTIVE, BLOCKS, JOIN, x1, x2, root, comm, new_comm) \
    X(MPI_Comm_join, OPERATION, BLOCKS, JOIN, x1, new_comm) \
    X(MPI_Comm_disconnect, COLLECTIVE, BLOCKS, PLAIN, freed) \
    X(MPI_Comm_free, OPERATION, BLOCKS, PLAIN, freed) \
    \
    X(MPI_File_open, COLLECTIVE, BLOCKS, PLAIN, comm, x1, x2, x3, new_file) \
    X(MPI_File_close, COLLECTIVE, BLOCKS, PLAIN, closed) \
    X(MPI_File_set_size, COLLECTIVE, BLOCKS, PLAIN, file, x1) \
    X(MPI_File_preallocate, COLLECTIVE, BLOCKS, PLAIN, file, x1) \
    X(MPI_File_set_info, COLLECTIVE, BLOCKS, PLAIN, file, x1) \
    X(MPI_File_set_view, COLLECTIVE, BLOCKS, PLAIN, file, x1, target_type, x3, x4, x5) \
    X(MPI_File_set_atomicity, COLLECTIVE, BLOCKS, PLAIN, file, x1) \
    X(MPI_File_sync, COLLECTIVE, BLOCKS, PLAIN, file) \
    X(MPI_File_seek_shared, COLLECTIVE, BLOCKS, PLAIN, file, x1, x2) \
    X(MPI_File_delete, OPERATION, BLOCKS, PLAIN, x1, x2) \
    X(MPI_File_get_size, LOCAL, BLOCKS, PLAIN, file, x1) \
    X(MPI_File_seek, LOCAL, BLOCKS, PLAIN, file, at, code) \
    FILE_ROWS(X, read, IN_) \
    FILE_ROWS(X, write, OUT_) \
    \
    MAKING_ROW(X, TYPE, Type_contiguous, x1, x2) \
    MAKING_ROW(X, TYPE, Type_vector, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_create_hvector, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_indexed, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_create_hindexed, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_create_indexed_block, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_create_hindexed_block, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_create_struct, x1, x2, x3, x4) \
    MAKING_ROW(X, TYPE, Type_create_subarray, x1, x2, x3, x4, x5, x6) \
    MAKING_ROW(X, TYPE, Type_create_resized, x1, x2, x3) \
    MAKING_ROW(X, TYPE, Type_dup, x1) \
    MAKING_ROW(X, TYPE, Type_create_darray, first, last, x1, x2, x3, x4, x5, x6, x7) \
    X(MPI_Type_free, LOCAL, BLOCKS, TYPE, dropped) \
    MAKING_ROW(X, GROUP, Comm_group, x1) \
    MAKING_ROW(X, GROUP, Comm_remote_group, x1) \
    MAKING_ROW(X, GROUP, Win_get_group, x1) \
    MAKING_ROW(X, GROUP, File_get_group, x1) \
    MAKING_ROW(X, GROUP, Group_incl, x1, x2, x3) \
    MAKING_ROW(X, GROUP, Group_excl, x1, x2, x3) \
    MAKING_ROW(X, GROUP, Group_range_incl, x1, x2, x3) \
    MAKING_ROW(X, GROUP, Group_range_excl, x1, x2, x3) \
    MAKING_ROW(X, GROUP, Group_union, x1, x2) \
    MAKING_ROW(X, GROUP, Group_intersection, x1, x2) \
    MAKING_ROW(X, GROUP, Group_difference, x1, x2) \
    X(MPI_Group_free, LOCAL, BLOCKS, GROUP, dropped) \
    MAKING_ROW(X, OP, Op_create, x1, x2) \
    X(MPI_Op_free, LOCAL, BLOCKS, OP, dropped) \
    \
    X(MPI_Win_create, COLLECTIVE, BLOCKS, PLAIN, memory, WINDOW_, new_win) \
    X(MPI_Win_allocate, COLLECTIVE, BLOCKS, PLAIN, WINDOW_, new_memory, new_win) \
    X(MPI_Win_allocate_shared, COLLECTIVE, BLOCKS, PLAIN, WINDOW_, new_memory, new_win) \
    X(MPI_Win_attach, LOCAL, BLOCKS, PLAIN, win, memory, size) \
    X(MPI_Free_mem, LOCAL, BLOCKS, PLAIN, memory) \
    X(MPI_Win_detach, LOCAL, BLOCKS, PLAIN, win, memory) \
    X(MPI_Win_create_dynamic, COLLECTIVE, BLOCKS, PLAIN, x1, comm, new_win) \
    X(MPI_Win_fence, COLLECTIVE, BLOCKS, FENCE, code, win) \
    X(MPI_Win_free, COLLECTIVE, BLOCKS, PLAIN, freed) \
    X(MPI_Win_lock, LOCK, BLOCKS, OPEN, lock_type, peer, code, win) \
    X(MPI_Win_lock_all, LOCK, BLOCKS, OPEN, code, win) \
    X(MPI_Win_unlock, FLUSH, BLOCKS, CLOSE, peer, win) \
    X(MPI_Win_unlock_all, FLUSH, BLOCKS, CLOSE, win) \
    X(MPI_Win_flush, FLUSH, BLOCKS, FLUSH, peer, win) \
    X(MPI_Win_flush_all, FLUSH, BLOCKS, FLUSH, win) \
    X(MPI_Win_flush_local, FLUSH, BLOCKS, LOCAL_FLUSH, peer, win) \
    X(MPI_Win_flush_local_all, FLUSH, BLOCKS, LOCAL_FLUSH, win) \
    X(MPI_Win_sync, RMA, POLLS, PLAIN, win) \
    X(MPI_Win_complete, FLUSH, BLOCKS, CLOSE, win) \
    X(MPI_Win_start, RMA, BLOCKS, OPEN, group, x1, win) \
    X(MPI_Win_post, RMA, BLOCKS, PLAIN, group, x1, win) \
    X(MPI_Win_wait, RMA, BLOCKS, PLAIN, win) \
    X(MPI_Win_test, RMA, POLLS, PLAIN, win, flag) \
    X(MPI_Put, RMA, BLOCKS, PLAIN, OUT_, TARGET_, win) \
    X(MPI_Rput, RMA, POSTS, PLAIN, OUT_, TARGET_, win, request) \
    X(MPI_Get, RMA, BLOCKS, PLAIN, IN_, TARGET_, win) \
    X(MPI_Rget, RMA, POSTS, PLAIN, IN_, TARGET_, win, request) \
    X(MPI_Accumulate, RMA, BLOCKS, PLAIN, OUT_, TARGET_, op, win) \
    X(MPI_Raccumulate, RMA, POSTS, PLAIN, OUT_, TARGET_, op, win, request) \
    X(MPI_Get_accumulate, RMA, BLOCKS, PLAIN, OUT_, IN_, TARGET_, op, win) \
    X(MPI_Rget_accumulate, RMA, POSTS, PLAIN, OUT_, IN_, TARGET_, op, win, request) \
    X(MPI_Fetch_and_op, RMA, BLOCKS, ATOMIC, out, in, in_type, peer, at, op, win) \
    X(MPI_Compare_and_swap, RMA, BLOCKS, ATOMIC, out, compared, in, in_type, peer, at, win)
/* clang-format on */

#endif
