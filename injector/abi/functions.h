/* The MPI functions that the injector itself calls. They are the library's own, so those calls pass
 * neither our wrappers nor a profiling layer of the user's. One that the library lacks is NULL.
 *
 * A handle is passed in a whole register, whatever its size. A function that gives one may write
 * only its low half, so the variable must start as 0. */
#ifndef CHAOS_ABI_FUNCTIONS_H
#define CHAOS_ABI_FUNCTIONS_H

#include <stdint.h>

typedef uintptr_t handle_t;

/* With room for that of any library. */
typedef struct {
    _Alignas(8) int words[8];
} status_t;

/* clang-format off */
#define MESSAGE_(buffer) buffer, int count, handle_t type, int peer, int tag, handle_t comm
#define ACCESS_(buffer)  buffer, int count, handle_t type, int peer, intptr_t at, int target_count, handle_t target_type

#define FOREACH_MPI_FUNCTION(X) \
    X(Get_library_version, char *text, int *length) \
    X(Query_thread, int *level) \
    X(Is_thread_main, int *is_main) \
    X(Comm_get_attr, handle_t comm, int key, void *value, int *found) \
    X(File_get_amode, uintptr_t file, int *mode) \
    X(File_get_atomicity, uintptr_t file, int *is_atomic) \
    X(File_get_position, uintptr_t file, int64_t *offset) \
    X(File_seek, uintptr_t file, int64_t offset, int from) \
    X(File_write_at, uintptr_t file, int64_t offset, const void *data, int count, handle_t type, status_t *status) \
    X(Error_string, int code, char *text, int *length) \
    X(Comm_rank, handle_t comm, int *rank) \
    X(Comm_size, handle_t comm, int *size) \
    X(Comm_remote_size, handle_t comm, int *size) \
    X(Comm_test_inter, handle_t comm, int *is_inter) \
    X(Comm_group, handle_t comm, handle_t *group) \
    X(Comm_remote_group, handle_t comm, handle_t *group) \
    X(Comm_get_parent, handle_t *parent) \
    X(Comm_dup, handle_t comm, handle_t *copy) \
    X(Comm_free, handle_t *comm) \
    X(Comm_create_from_group, handle_t group, const char *tag, handle_t info, handle_t handler, handle_t *comm) \
    X(Comm_create_keyval, void *on_copy, void *on_delete, int *key, void *extra) \
    X(Comm_set_attr, handle_t comm, int key, void *value) \
    X(Comm_set_errhandler, handle_t comm, handle_t handler) \
    X(Comm_call_errhandler, handle_t comm, int code) \
    X(Win_call_errhandler, handle_t window, int code) \
    X(File_call_errhandler, uintptr_t file, int code) \
    X(Group_from_session_pset, handle_t session, const char *name, handle_t *group) \
    X(Group_size, handle_t group, int *size) \
    X(Group_translate_ranks, handle_t group, int count, const int *ranks, handle_t other, int *others) \
    X(Group_free, handle_t *group) \
    X(Topo_test, handle_t comm, int *kind) \
    X(Cartdim_get, handle_t comm, int *count) \
    X(Cart_shift, handle_t comm, int dimension, int step, int *below, int *above) \
    X(Graph_neighbors_count, handle_t comm, int rank, int *count) \
    X(Dist_graph_neighbors_count, handle_t comm, int *sources, int *targets, int *is_weighted) \
    X(Op_c2f, handle_t op) \
    X(Type_size_x, handle_t type, int64_t *size) \
    X(Type_get_extent, handle_t type, intptr_t *lower, intptr_t *extent) \
    X(Type_get_true_extent, handle_t type, intptr_t *lower, intptr_t *extent) \
    X(Type_get_envelope, handle_t type, int *integers, int *addresses, int *types, int *combiner) \
    X(Type_get_envelope_c, handle_t type, int64_t *integers, int64_t *addresses, int64_t *counts, int64_t *types, int *combiner) \
    X(Type_get_contents, handle_t type, int integers, int addresses, int types, int *integer_list, intptr_t *address_list, void *type_list) \
    X(Type_get_contents_c, handle_t type, int64_t integers, int64_t addresses, int64_t counts, int64_t types, int *integer_list, intptr_t *address_list, int64_t *count_list, void *type_list) \
    X(Type_get_name, handle_t type, char *name, int *length) \
    X(Test_cancelled, const status_t *status, int *is_cancelled) \
    X(Win_get_group, handle_t window, handle_t *group) \
    X(Win_shared_query, handle_t window, int rank, intptr_t *size, int *unit, void *base) \
    X(Type_contiguous, int count, handle_t type, handle_t *made) \
    X(Type_create_struct, int count, const int *lengths, const intptr_t *places, const void *types, handle_t *made) \
    X(Type_commit, handle_t *type) \
    X(Type_free, handle_t *type) \
    X(Pack, const void *data, int count, handle_t type, void *packed, int size, int *position, handle_t comm) \
    X(Unpack, const void *packed, int size, int *position, void *data, int count, handle_t type, handle_t comm) \
    X(Ssend, MESSAGE_(const void *data)) \
    X(Isend, MESSAGE_(const void *data), void *request) \
    X(Issend, MESSAGE_(const void *data), void *request) \
    X(Ssend_init, MESSAGE_(const void *data), void *request) \
    X(Recv, MESSAGE_(void *data), status_t *status) \
    X(Iprobe, int peer, int tag, handle_t comm, int *found, status_t *status) \
    X(Get_count, const status_t *status, handle_t type, int *count) \
    X(Status_set_cancelled, status_t *status, int is_cancelled) \
    X(Status_set_elements, status_t *status, handle_t type, int count) \
    X(Grequest_start, void *on_query, void *on_free, void *on_cancel, void *state, handle_t *request) \
    X(Grequest_complete, handle_t request) \
    X(Request_free, handle_t *request) \
    X(Request_get_status, handle_t request, int *flag, status_t *status) \
    X(Wait, handle_t *request, status_t *status) \
    X(Test, handle_t *request, int *flag, status_t *status) \
    X(Testany, int count, void *requests, int *index, int *flag, status_t *status) \
    X(Testsome, int count, void *requests, int *done, int *indices, status_t *statuses) \
    X(Barrier, handle_t comm) \
    X(Allgather, const void *out, int count, handle_t type, void *in, int in_count, handle_t in_type, handle_t comm) \
    X(Allreduce, const void *out, void *in, int count, handle_t type, handle_t op, handle_t comm) \
    X(Iallreduce, const void *out, void *in, int count, handle_t type, handle_t op, handle_t comm, handle_t *request) \
    X(Put, ACCESS_(const void *data), handle_t window) \
    X(Get, ACCESS_(void *data), handle_t window) \
    X(Accumulate, ACCESS_(const void *data), handle_t op, handle_t window)
/* clang-format on */

typedef struct {
#define X(name, ...) int (*name)(__VA_ARGS__);
    FOREACH_MPI_FUNCTION(X)
#undef X
} mpi_functions_t;

extern __attribute__((visibility("hidden"))) mpi_functions_t mpi;

#endif
