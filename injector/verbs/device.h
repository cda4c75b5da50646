/* The RDMA devices that are hooked, and their queue pairs. Entries last for good, and any thread
 * may look one up. */
#ifndef CHAOS_VERBS_DEVICE_H
#define CHAOS_VERBS_DEVICE_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* Keeps the provider's own operations, before ours replace them. */
void device_add(const struct ibv_context *context);
const struct ibv_context_ops *device_real_ops(const struct ibv_context *context);

void device_add_qp(const struct ibv_qp *qp);
/* Returns whether it was known. */
bool device_remove_qp(const struct ibv_qp *qp);
/* Moves the queue pair with this number into the error state, if it lives. */
void device_fail_qp(const struct ibv_context *context, uint32_t number);

#endif
