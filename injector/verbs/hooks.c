/* Hooks each device as it opens, and acts on its queue pairs. */
#include "injector/verbs/verbs.h"

#include <errno.h>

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
        device_fail_qp(qp->context, qp->qp_num);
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

static struct ibv_context *hook(struct ibv_context *context)
{
    /* A provider may open its device through ibv_open_device. */
    if (context && is_wanted() && context->ops.post_send != post_send) {
        device_add(context);
        context->ops.post_send = post_send;
        context->ops.poll_cq = queue_poll;
        context->ops.req_notify_cq = queue_arm;
    }
    return context;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *hardware)
{
    return hook(REAL(ibv_open_device)(hardware));
}

/* UCX opens an mlx5 device this way, also for rc_verbs and ud_verbs. */
EXPORT struct ibv_context *mlx5dv_open_device(struct ibv_device *hardware, void *attributes);
EXPORT struct ibv_context *mlx5dv_open_device(struct ibv_device *hardware, void *attributes)
{
    return hook(REAL(mlx5dv_open_device)(hardware, attributes));
}

/* Creating a queue pair is inline too, but each is modified before its use. */
EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attributes, int mask)
{
    if (qp->context->ops.post_send == post_send) {
        device_add_qp(qp);
    }
    return REAL(ibv_modify_qp)(qp, attributes, mask);
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
    if (device_remove_qp(qp)) {
        queue_forget_qp(qp);
    }
    return REAL(ibv_destroy_qp)(qp);
}
