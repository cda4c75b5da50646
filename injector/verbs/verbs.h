/* Faults at rdma-core's calls. ibv_post_send and ibv_poll_cq are inline, so
 * they are reached through each device's table of operations. */
#ifndef CHAOS_VERBS_VERBS_H
#define CHAOS_VERBS_VERBS_H

#include "injector/runtime/point.h"
#include "injector/verbs/device.h"

#include <infiniband/verbs.h>

/* The header makes this name a choice between two functions; we wrap both. */
#undef ibv_reg_mr

int queue_poll(struct ibv_cq *cq, int room, struct ibv_wc *completions);
int queue_arm(struct ibv_cq *cq, int solicited_only);
/* Drops the send completions that are held for a queue pair, as its end does. */
void queue_forget_qp(const struct ibv_qp *qp);

/* Posts one work request, which has no `next`, to a UD queue pair. */
int datagram_post(struct ibv_qp *qp, struct ibv_send_wr *request, uint64_t size);
/* Sends the duplicated and overtaken packets whose time has come. */
void datagram_send_due(void);

#endif
