/* The calls of OpenSHMEM 1.5, and its deprecated ones, that can wait or that communicate.
 *
 * A row is X(name, kind, manner, role, argument, size). `argument` is the index of the PE, or of
 * the first PE of an active set; `size` is that of one element of an access. */
#ifndef CHAOS_PROTOCOL_SHMEM_TABLE_H
#define CHAOS_PROTOCOL_SHMEM_TABLE_H

/* clang-format off */

/* Each calls ROWS(X, name, size) for its types. */
#define SHMEM_SIGNED(ROWS, X)   ROWS(X, int, 4) ROWS(X, long, 8) ROWS(X, longlong, 8)
#define SHMEM_UNSIGNED(ROWS, X) ROWS(X, uint, 4) ROWS(X, ulong, 8) ROWS(X, ulonglong, 8)
#define SHMEM_WORDS(ROWS, X) SHMEM_SIGNED(ROWS, X) SHMEM_UNSIGNED(ROWS, X) \
    ROWS(X, int32, 4) ROWS(X, int64, 8) ROWS(X, uint32, 4) ROWS(X, uint64, 8) \
    ROWS(X, size, 8) ROWS(X, ptrdiff, 8)
#define SHMEM_SHORTS(ROWS, X) ROWS(X, short, 2) ROWS(X, ushort, 2)
#define SHMEM_INTEGERS(ROWS, X) SHMEM_WORDS(ROWS, X) SHMEM_SHORTS(ROWS, X) \
    ROWS(X, char, 1) ROWS(X, schar, 1) ROWS(X, uchar, 1) \
    ROWS(X, int8, 1) ROWS(X, int16, 2) ROWS(X, uint8, 1) ROWS(X, uint16, 2)
#define SHMEM_FLOATS(ROWS, X) ROWS(X, float, 4) ROWS(X, double, 8)
#define SHMEM_REALS(ROWS, X)  SHMEM_FLOATS(ROWS, X) ROWS(X, longdouble, 16)
#define SHMEM_COMPLEX(ROWS, X) ROWS(X, complexf, 8) ROWS(X, complexd, 16)
#define SHMEM_BITS(ROWS, X) \
    ROWS(X, 8, 1) ROWS(X, 16, 2) ROWS(X, 32, 4) ROWS(X, 64, 8) ROWS(X, 128, 16)

/* A call and its form with a context, which comes first. */
#define WITH_CONTEXT(X, name, role, pe, size) \
    X(shmem_##name, RMA, BLOCKS, role, pe, size) X(shmem_ctx_##name, RMA, BLOCKS, role, (pe) + 1, size)

#define SHMEM_BLOCK_ROWS(X, put, get, size) \
    WITH_CONTEXT(X, put, PUT, 3, size) WITH_CONTEXT(X, put##_nbi, PUT, 3, size) \
    WITH_CONTEXT(X, get, GET, 3, size) WITH_CONTEXT(X, get##_nbi, GET, 3, size) \
    WITH_CONTEXT(X, put##_signal, ACCESS, 6, 0) WITH_CONTEXT(X, put##_signal_nbi, ACCESS, 6, 0)
#define SHMEM_SIZED_ROWS(X, bits, size) SHMEM_BLOCK_ROWS(X, put##bits, get##bits, size) \
    WITH_CONTEXT(X, iput##bits, ACCESS, 5, 0) WITH_CONTEXT(X, iget##bits, ACCESS, 5, 0)
#define SHMEM_TYPED_ROWS(X, type, size) SHMEM_BLOCK_ROWS(X, type##_put, type##_get, size) \
    WITH_CONTEXT(X, type##_iput, ACCESS, 5, 0) WITH_CONTEXT(X, type##_iget, ACCESS, 5, 0) \
    WITH_CONTEXT(X, type##_g, GET_VALUE, 1, size) \
    SHMEM_TEAM_ROW(X, type##_alltoall) SHMEM_TEAM_ROW(X, type##_alltoalls) \
    SHMEM_TEAM_ROW(X, type##_broadcast) SHMEM_TEAM_ROW(X, type##_collect) \
    SHMEM_TEAM_ROW(X, type##_fcollect) SHMEM_TEAM_ROW(X, type##_max_reduce) \
    SHMEM_TEAM_ROW(X, type##_min_reduce) SHMEM_SUM_ROWS(X, type, size)
#define SHMEM_SUM_ROWS(X, type, size) \
    SHMEM_TEAM_ROW(X, type##_sum_reduce) SHMEM_TEAM_ROW(X, type##_prod_reduce) \
    SHMEM_SET_ROW(X, type##_sum_to_all, 3) SHMEM_SET_ROW(X, type##_prod_to_all, 3)
#define SHMEM_ORDERED_ROWS(X, type, size) \
    SHMEM_SET_ROW(X, type##_max_to_all, 3) SHMEM_SET_ROW(X, type##_min_to_all, 3)
#define SHMEM_INTEGER_ROWS(X, type, size) WITH_CONTEXT(X, type##_p, PUT_VALUE, 2, size) \
    SHMEM_TEAM_ROW(X, type##_and_reduce) SHMEM_TEAM_ROW(X, type##_or_reduce) \
    SHMEM_TEAM_ROW(X, type##_xor_reduce)
/* A real value travels in no integer register, so the PE comes one earlier. */
#define SHMEM_REAL_ROWS(X, type, size) WITH_CONTEXT(X, type##_p, PUT_VALUE, 1, size)

#define SHMEM_SWAP_ROWS(X, type, pe, size) \
    WITH_CONTEXT(X, type##_atomic_fetch, FETCH, 1, size) WITH_CONTEXT(X, type##_atomic_fetch_nbi, ACCESS, 2, 0) \
    WITH_CONTEXT(X, type##_atomic_set, UPDATE, pe, size) WITH_CONTEXT(X, type##_atomic_swap, UPDATE, pe, size) \
    WITH_CONTEXT(X, type##_atomic_swap_nbi, ACCESS, (pe) + 1, 0)
#define SHMEM_UPDATE_ROWS(X, type, op, pe, size) \
    WITH_CONTEXT(X, type##_atomic_##op, UPDATE, pe, size) WITH_CONTEXT(X, type##_atomic_fetch_##op, UPDATE, pe, size) \
    WITH_CONTEXT(X, type##_atomic_fetch_##op##_nbi, ACCESS, (pe) + 1, 0)
#define SHMEM_ATOMIC_ROWS(X, type, size) SHMEM_SWAP_ROWS(X, type, 2, size) \
    SHMEM_UPDATE_ROWS(X, type, inc, 1, size) SHMEM_UPDATE_ROWS(X, type, add, 2, size) \
    SHMEM_UPDATE_ROWS(X, type, and, 2, size) SHMEM_UPDATE_ROWS(X, type, or, 2, size) SHMEM_UPDATE_ROWS(X, type, xor, 2, size) \
    WITH_CONTEXT(X, type##_atomic_compare_swap, FETCH, 3, size) \
    WITH_CONTEXT(X, type##_atomic_compare_swap_nbi, ACCESS, 4, 0)
#define SHMEM_OLD_ROW(X, name, role, pe, size) X(shmem_##name, RMA, BLOCKS, role, pe, size)
#define SHMEM_FLOAT_ROWS(X, type, size) SHMEM_SWAP_ROWS(X, type, 1, size) SHMEM_OLD_ROW(X, type##_fetch, FETCH, 1, size) \
    SHMEM_OLD_ROW(X, type##_set, UPDATE, 1, size) SHMEM_OLD_ROW(X, type##_swap, UPDATE, 1, size)
#define SHMEM_OLD_ATOMIC_ROWS(X, type, size) \
    SHMEM_OLD_ROW(X, type##_fetch, FETCH, 1, size) SHMEM_OLD_ROW(X, type##_cswap, FETCH, 3, size) \
    SHMEM_OLD_ROW(X, type##_set, UPDATE, 2, size) SHMEM_OLD_ROW(X, type##_swap, UPDATE, 2, size) \
    SHMEM_OLD_ROW(X, type##_add, UPDATE, 2, size) SHMEM_OLD_ROW(X, type##_fadd, UPDATE, 2, size) \
    SHMEM_OLD_ROW(X, type##_inc, UPDATE, 1, size) SHMEM_OLD_ROW(X, type##_finc, UPDATE, 1, size)
#define SHMEM_OLD_ROWS(X, type, size) SHMEM_ORDERED_ROWS(X, type, size) SHMEM_WAIT_ROW(X, type##_wait, BLOCKS) \
    SHMEM_SET_ROW(X, type##_and_to_all, 3) SHMEM_SET_ROW(X, type##_or_to_all, 3) \
    SHMEM_SET_ROW(X, type##_xor_to_all, 3)

#define SHMEM_WAIT_ROW(X, name, manner) X(shmem_##name, MEMORY, manner, LOCAL, 0, 0)
#define SHMEM_WAIT_FORMS(X, name, manner) SHMEM_WAIT_ROW(X, name, manner) \
    SHMEM_WAIT_ROW(X, name##_all, manner) SHMEM_WAIT_ROW(X, name##_all_vector, manner) \
    SHMEM_WAIT_ROW(X, name##_any, manner) SHMEM_WAIT_ROW(X, name##_any_vector, manner) \
    SHMEM_WAIT_ROW(X, name##_some, manner) SHMEM_WAIT_ROW(X, name##_some_vector, manner)
#define SHMEM_WAIT_ROWS(X, type, size) \
    SHMEM_WAIT_FORMS(X, type##_wait_until, BLOCKS) SHMEM_WAIT_FORMS(X, type##_test, POLLS)

#define SHMEM_TEAM_ROW(X, name)       X(shmem_##name, COLLECTIVE, BLOCKS, TEAM, 0, 0)
#define SHMEM_SET_ROW(X, name, first) X(shmem_##name, COLLECTIVE, BLOCKS, SET, first, 0)
#define SHMEM_SET_ROWS(X, bits) \
    SHMEM_SET_ROW(X, broadcast##bits, 4) SHMEM_SET_ROW(X, collect##bits, 3) \
    SHMEM_SET_ROW(X, fcollect##bits, 3) SHMEM_SET_ROW(X, alltoall##bits, 3) SHMEM_SET_ROW(X, alltoalls##bits, 5)
#define SHMEM_BARRIER_ROW(X, name) X(name, COLLECTIVE, BLOCKS, BARRIER, 0, 0)

#define FOREACH_SHMEM_CALL(X) \
    X(shmem_init, INIT, BLOCKS, START, 0, 0) \
    X(shmem_init_thread, INIT, BLOCKS, START, 0, 0) \
    X(start_pes, INIT, BLOCKS, START, 0, 0) \
    X(shmem_finalize, FINALIZE, BLOCKS, ORDER, 0, 0) \
    X(shmem_global_exit, ABORT, BLOCKS, EXIT, 0, 0) \
    X(shmem_fence, FLUSH, BLOCKS, ORDER, 0, 0) X(shmem_ctx_fence, FLUSH, BLOCKS, ORDER, 0, 0) \
    X(shmem_quiet, FLUSH, BLOCKS, ORDER, 0, 0) X(shmem_ctx_quiet, FLUSH, BLOCKS, ORDER, 0, 0) \
    X(shmem_ctx_create, OPERATION, BLOCKS, LOCAL, 0, 0) X(shmem_team_create_ctx, OPERATION, BLOCKS, LOCAL, 0, 0) \
    X(shmem_ctx_destroy, FLUSH, BLOCKS, ORDER, 0, 0) X(shmem_team_destroy, FLUSH, BLOCKS, ORDER, 0, 0) \
    X(shmem_set_lock, LOCK, BLOCKS, LOCK, 0, 0) X(shmem_test_lock, LOCK, POLLS, LOCK, 0, 0) \
    X(shmem_clear_lock, FLUSH, BLOCKS, UNLOCK, 0, 0) \
    SHMEM_BARRIER_ROW(X, shmem_barrier_all) SHMEM_BARRIER_ROW(X, shmem_free) \
    SHMEM_BARRIER_ROW(X, shmem_malloc) SHMEM_BARRIER_ROW(X, shmem_malloc_with_hints) \
    SHMEM_BARRIER_ROW(X, shmem_calloc) SHMEM_BARRIER_ROW(X, shmem_realloc) SHMEM_BARRIER_ROW(X, shmem_align) \
    SHMEM_BARRIER_ROW(X, shmalloc) SHMEM_BARRIER_ROW(X, shrealloc) SHMEM_BARRIER_ROW(X, shmemalign) \
    SHMEM_BARRIER_ROW(X, shfree) \
    X(shmem_sync_all, COLLECTIVE, BLOCKS, ALL, 0, 0) \
    X(shmem_barrier, COLLECTIVE, BLOCKS, SET_BARRIER, 0, 0) \
    SHMEM_SET_ROW(X, sync, 0) SHMEM_SET_ROW(X, sync_deprecated, 0) SHMEM_SET_ROWS(X, 32) SHMEM_SET_ROWS(X, 64) \
    SHMEM_TEAM_ROW(X, team_sync) SHMEM_TEAM_ROW(X, team_split_strided) SHMEM_TEAM_ROW(X, team_split_2d) \
    SHMEM_TEAM_ROW(X, alltoallmem) SHMEM_TEAM_ROW(X, alltoallsmem) SHMEM_TEAM_ROW(X, broadcastmem) \
    SHMEM_TEAM_ROW(X, collectmem) SHMEM_TEAM_ROW(X, fcollectmem) \
    SHMEM_WAIT_ROW(X, wait, BLOCKS) SHMEM_WAIT_ROW(X, signal_wait_until, BLOCKS) \
    SHMEM_WAIT_ROW(X, signal_fetch, POLLS) \
    SHMEM_BLOCK_ROWS(X, putmem, getmem, 1) SHMEM_BITS(SHMEM_SIZED_ROWS, X) \
    SHMEM_INTEGERS(SHMEM_TYPED_ROWS, X) SHMEM_REALS(SHMEM_TYPED_ROWS, X) SHMEM_COMPLEX(SHMEM_SUM_ROWS, X) \
    SHMEM_INTEGERS(SHMEM_INTEGER_ROWS, X) SHMEM_REALS(SHMEM_REAL_ROWS, X) SHMEM_REALS(SHMEM_ORDERED_ROWS, X) \
    SHMEM_WORDS(SHMEM_ATOMIC_ROWS, X) SHMEM_FLOATS(SHMEM_FLOAT_ROWS, X) \
    SHMEM_SIGNED(SHMEM_OLD_ATOMIC_ROWS, X) SHMEM_SIGNED(SHMEM_OLD_ROWS, X) SHMEM_OLD_ROWS(X, short, 2) \
    SHMEM_WORDS(SHMEM_WAIT_ROWS, X) SHMEM_SHORTS(SHMEM_WAIT_ROWS, X)

/* clang-format on */

#endif
