/* Hooks each device as it opens, and acts on its queue pairs. */
#include "injector/runtime/pointer_map.h"
#include "injector/verbs/verbs.h"

#include <errno.h>

typedef struct {
    pointer_node_t node;
    struct ibv_context_ops real;
} device_t;

typedef struct {
    pointer_node_t node;
    const struct ibv_context *_Atomic context; /* NULL once it is destroyed */
    uint32_t number;
} pair_t;

static pointer_map_t devices, pairs;

const struct ibv_context_ops *device_real_ops(const struct ibv_context *context)
{
    return &((const device_t *)pointer_map_find(&devices, context))->real;
}

static void fail_qp(struct ibv_qp *qp)
{
    /* A device fails a queue pair without telling the library's copy of it. */
    enum ibv_qp_state cached = qp->state;

    REAL(ibv_modify_qp)(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
    qp->state = cached;
}

void device_fail_qp(const struct ibv_context *context, uint32_t number)
{
    for (const pair_t *pair = NULL; (pair = pointer_map_next(&pairs, pair));) {
        if (pair->context == context && pair->number == number) {
            fail_qp((struct ibv_qp *)pair->node.key);
        }
    }
}

static int post_one(struct ibv_qp *qp, struct ibv_send_wr request)
{
    struct ibv_send_wr *refused;
    uint64_t size = 0;
    firing_t firing = {0};

    request.next = NULL;
    for (int i = 0; i < request.num_sge; i++) {
        size += request.sg_list[i].length;
    }
    if (point_is_armed(POINT_VERBS_POST)) {
        point_hit(&(hit_t){.point = POINT_VERBS_POST, .peer = NO_PEER, .size = size}, &firing);
    }
    if (firing_for(&firing, ACTION_FAIL)) {
        return errno = firing_for(&firing, ACTION_FAIL)->error_number;
    }
    if (firing_for(&firing, ACTION_RESET)) {
        fail_qp(qp);
    }
    return qp->qp_type == IBV_QPT_UD && point_is_armed(POINT_VERBS_PACKET)
               ? datagram_post(qp, &request, size)
               : device_real_ops(qp->context)->post_send(qp, &request, &refused);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused)
{
    for (; request; request = request->next) {
        int error = post_one(qp, *request);
        if (error) {
            *refused = request;
            return error;
        }
    }
    return 0;
}

/* A sweep's survey arms every point, so its later plans find the hooks there. */
static bool is_wanted(void)
{
    return point_is_armed(POINT_VERBS_POST) || point_is_armed(POINT_VERBS_PACKET) ||
           point_is_armed(POINT_VERBS_SENT) || point_is_armed(POINT_VERBS_RECEIVED);
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *hardware)
{
    struct ibv_context *context = REAL(ibv_open_device)(hardware);

    if (context && is_wanted()) {
        device_t *device = pointer_map_get(&devices, context, sizeof(*device));
        device->real = context->ops;
        context->ops.post_send = post_send;
        context->ops.poll_cq = queue_poll;
        context->ops.req_notify_cq = queue_arm;
    }
    return context;
}

/* Creating a queue pair is inline too, but each is modified before its use. */
EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask)
{
    if (qp->context->ops.post_send == post_send) {
        pair_t *pair = pointer_map_get(&pairs, qp, sizeof(*pair));
        pair->number = qp->qp_num;
        pair->context = qp->context;
    }
    return REAL(ibv_modify_qp)(qp, attributes, mask);
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
    pair_t *pair = pointer_map_find(&pairs, qp);

    if (pair) {
        pair->context = NULL;
        queue_forget_qp(qp);
    }
    return REAL(ibv_destroy_qp)(qp);
}
