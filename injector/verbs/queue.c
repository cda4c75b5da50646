/* Completion queues. UCX polls each under one lock, which so guards our state. */
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/thread.h"
#include "injector/verbs/verbs.h"

typedef struct {
    pointer_node_t node;
    /* Later completions stay in the real queue, and so keep their order. */
    bool holds;
    uint64_t due;
    struct ibv_wc held;
} queue_t;

static pointer_map_t queues;

static void hold(queue_t *queue, const struct ibv_wc *completion, uint64_t duration)
{
    queue->holds = true;
    queue->held = *completion;
    queue->due = clock_after(duration);
    rest_announce_delay(duration);
}

/* Returns whether the caller gets the completion now. */
static bool passes(struct ibv_cq *cq, queue_t *queue, struct ibv_wc *completion)
{
    /* One that failed by itself has no valid opcode. */
    bool is_good = completion->status == IBV_WC_SUCCESS;
    bool is_receive = is_good && (completion->opcode & IBV_WC_RECV);
    hit_t hit = {.point = is_receive ? POINT_VERBS_RECEIVED : POINT_VERBS_SENT,
                 .peer = NO_PEER,
                 .size = is_receive ? completion->byte_len : 0};
    firing_t firing;

    if (!is_good || !point_is_armed(hit.point) || !point_hit(&hit, &firing)) {
        return true;
    }
    if (firing_for(&firing, ACTION_DROP)) {
        return false;
    }
    if (firing_for(&firing, ACTION_FAIL)) {
        completion->status = is_receive ? IBV_WC_LOC_PROT_ERR : IBV_WC_RETRY_EXC_ERR;
        device_fail_qp(cq->context, completion->qp_num);
    }
    if (firing_for(&firing, ACTION_HOLD)) {
        hold(queue, completion, firing_for(&firing, ACTION_HOLD)->duration);
    }
    return !queue->holds;
}

int queue_poll(struct ibv_cq *cq, int room, struct ibv_wc *completions)
{
    queue_t *queue = pointer_map_get(&queues, cq, sizeof(*queue));
    int count = 0;

    datagram_send_due();
    if (room > 0 && queue->holds && clock_now() >= queue->due) {
        completions[count++] = queue->held;
        queue->holds = false;
    }
    while (count < room && !queue->holds) {
        int polled = device_real_ops(cq->context)->poll_cq(cq, 1, &completions[count]);
        if (polled <= 0) {
            return count ? count : polled;
        }
        count += passes(cq, queue, &completions[count]);
    }
    return count;
}

/* No event will announce a completion that is held, so its worker must not sleep. */
int queue_arm(struct ibv_cq *cq, int solicited_only)
{
    const queue_t *queue = pointer_map_find(&queues, cq);

    thread_state.armed_over_work |= queue && queue->holds;
    return device_real_ops(cq->context)->req_notify_cq(cq, solicited_only);
}

void queue_forget_qp(const struct ibv_qp *qp)
{
    queue_t *queue = pointer_map_find(&queues, qp->send_cq);

    if (queue && queue->holds && queue->held.qp_num == qp->qp_num) {
        queue->holds = false;
    }
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
    queue_t *queue = pointer_map_find(&queues, cq);

    if (queue) {
        queue->holds = false;
    }
    return REAL(ibv_destroy_cq)(cq);
}
