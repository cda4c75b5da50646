/* Wildcard receives whose completion waits for their worker's next progress.
 *
 * MPICH posts a receive from MPI_ANY_SOURCE twice, to its shared memory and to UCP, and links the
 * two only after UCP has returned. If UCP holds the message already, the callback comes before that
 * link, and the program waits for ever. Only ranks on different nodes meet this, but we tell MPICH
 * that all are. To MPICH, a deferred completion is a message that arrived a moment later.
 *
 * MPICH's lock of a worker guards what is kept here for that worker. */
#ifndef CHAOS_UCX_DEFERRED_H
#define CHAOS_UCX_DEFERRED_H

#include "injector/abi/abi.h"

#include <ucp/api/ucp.h>

static inline bool deferred_is_needed(ucp_tag_t mask)
{
    return abi.source_bits_to_defer && !(mask & abi.source_bits_to_defer);
}

/* Makes a call of ucp_tag_recv_nbx, which is `real`. */
ucs_status_ptr_t deferred_receive(__typeof__(&ucp_tag_recv_nbx) real, ucp_worker_h worker,
                                  void *buffer, size_t count, ucp_tag_t tag, ucp_tag_t mask,
                                  const ucp_request_param_t *param);

/* Before MPI_Cancel, since MPICH would cancel a receive that has taken its message. */
void deferred_complete_all(void);

#endif
