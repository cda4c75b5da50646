#include "injector/verbs/device.h"
#include "injector/runtime/pointer_map.h"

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

void device_add(const struct ibv_context *context)
{
    device_t *device = pointer_map_get(&devices, context, sizeof(*device));

    device->real = context->ops;
}

void device_add_qp(const struct ibv_qp *qp)
{
    pair_t *pair = pointer_map_get(&pairs, qp, sizeof(*pair));

    pair->number = qp->qp_num;
    pair->context = qp->context;
}

bool device_remove_qp(const struct ibv_qp *qp)
{
    pair_t *pair = pointer_map_find(&pairs, qp);

    if (pair) {
        pair->context = NULL;
    }
    return pair != NULL;
}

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
