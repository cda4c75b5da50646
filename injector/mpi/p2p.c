/* Point-to-point calls, probes, and waiting for requests. */
#include "injector/mpi/wrap.h"

/* Under pml/ucx most MPI requests are UCP's own, so the runner can find them
 * among the pending operations. */
static inline thread_entry_t *with_requests(thread_entry_t *entry, int count,
                                            const MPI_Request *requests)
{
    if (entry) {
        bool fits = shim_is_active && requests && count > 0 && count <= MAX_AWAITED;
        entry->request_count = fits ? (uint32_t)count : 0;
        for (int i = 0; fits && i < count; i++) {
            entry->requests[i] = HANDLE(requests[i]);
        }
    }
    return entry;
}

#define WAITING(name, count, requests, parameters, arguments)                                      \
    WRAP(name, parameters, arguments,                                                              \
         with_requests(thread_enter(CALL_MPI_##name, 0, NO_PEER, 0), count, requests),             \
         thread_leave(entry))

#define TESTING(name, count, requests, parameters, arguments)                                      \
    WRAP(name, parameters, arguments,                                                              \
         with_requests(idle_begin_poll(CALL_MPI_##name, 0, NO_PEER, 0), count, requests),          \
         idle_end_poll(entry))

#define PROBING(name, parameters, arguments)                                                       \
    WRAP(name, parameters, arguments, idle_begin_poll(CALL_MPI_##name, HANDLE(comm), peer, tag),   \
         idle_end_poll(entry))

#define ENVELOPE   int peer, int tag, MPI_Comm comm
#define MESSAGE    int count, MPI_Datatype type, ENVELOPE
#define PASSED     buffer, count, type, peer, tag, comm
#define SEND(name) BLOCKING(name, comm, peer, tag, (const void *buffer, MESSAGE), (PASSED))

/* clang-format off */
SEND(Send)
SEND(Ssend)
SEND(Bsend)
SEND(Rsend)
BLOCKING(Recv, comm, peer, tag, (void *buffer, MESSAGE, MPI_Status *status), (PASSED, status))
BLOCKING(Sendrecv, comm, peer, tag,
         (const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag,
          void *buffer, MESSAGE, MPI_Status *status),
         (out, out_count, out_type, to, out_tag, PASSED, status))
BLOCKING(Sendrecv_replace, comm, peer, tag,
         (void *buffer, int count, MPI_Datatype type, int to, int out_tag, ENVELOPE,
          MPI_Status *status),
         (buffer, count, type, to, out_tag, peer, tag, comm, status))
BLOCKING(Mrecv, 0, NO_PEER, 0,
         (void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
         (buffer, count, type, message, status))
BLOCKING(Probe, comm, peer, tag, (ENVELOPE, MPI_Status *status), (peer, tag, comm, status))
BLOCKING(Mprobe, comm, peer, tag, (ENVELOPE, MPI_Message *message, MPI_Status *status),
         (peer, tag, comm, message, status))
PROBING(Iprobe, (ENVELOPE, int *flag, MPI_Status *status), (peer, tag, comm, flag, status))
PROBING(Improbe, (ENVELOPE, int *flag, MPI_Message *message, MPI_Status *status),
        (peer, tag, comm, flag, message, status))

WAITING(Buffer_detach, 0, NULL, (void *buffer, int *size), (buffer, size))
WAITING(Wait, 1, request, (MPI_Request *request, MPI_Status *status), (request, status))
WAITING(Waitall, count, requests, (int count, MPI_Request requests[], MPI_Status *statuses),
        (count, requests, statuses))
WAITING(Waitany, count, requests,
        (int count, MPI_Request requests[], int *index, MPI_Status *status),
        (count, requests, index, status))
WAITING(Waitsome, count, requests,
        (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
        (count, requests, done, indices, statuses))
TESTING(Test, 1, request, (MPI_Request *request, int *flag, MPI_Status *status),
        (request, flag, status))
TESTING(Testall, count, requests,
        (int count, MPI_Request requests[], int *flag, MPI_Status statuses[]),
        (count, requests, flag, statuses))
TESTING(Testany, count, requests,
        (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
        (count, requests, index, flag, status))
TESTING(Testsome, count, requests,
        (int count, MPI_Request requests[], int *done, int indices[], MPI_Status statuses[]),
        (count, requests, done, indices, statuses))
TESTING(Request_get_status, 1, &request, (MPI_Request request, int *flag, MPI_Status *status),
        (request, flag, status))
/* clang-format on */
