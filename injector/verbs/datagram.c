/* UD packets lost, duplicated and reordered on the wire.
 *
 * UCX counts the slots of its send queue, so each of its work requests is still
 * posted once. A packet is lost by giving it a wrong key, for which the
 * receiving device discards it. Copies leave through a queue pair of our own. */
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rest.h"
#include "injector/verbs/verbs.h"

#include <pthread.h>
#include <string.h>

enum { COPIES = 32, LARGEST_PACKET = 4096, MOST_SPARED = 4 };

/* UCX doubles its wait with each resend, up to 5 s, and may let several such
 * waits pass. The only bound is UCX_UD_TIMEOUT, at which it reports an error. */
#define RECOVERY_TIME (30 * SECOND)

typedef enum { COPY_FREE, COPY_WAITS, COPY_POSTED } copy_state_t;

typedef struct {
    copy_state_t state;
    uint64_t due;
    struct ibv_send_wr request;
    struct ibv_sge piece;
    unsigned char bytes[LARGEST_PACKET];
} copy_t;

/* One for each of UCX's UD queue pairs, whose port and keys it takes. */
typedef struct {
    pointer_node_t node;
    unsigned spared; /* packets that must yet get through, after a loss */
    struct ibv_pd *pd;
    struct ibv_cq *cq;
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    copy_t *copies;
} sender_t;

static pointer_map_t senders;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint copies_waiting;

static void sender_close(sender_t *sender)
{
    if (sender->qp) {
        REAL(ibv_destroy_qp)(sender->qp);
    }
    if (sender->mr) {
        REAL(ibv_dereg_mr)(sender->mr);
    }
    if (sender->cq) {
        REAL(ibv_destroy_cq)(sender->cq);
    }
    for (size_t i = 0; sender->copies && i < COPIES; i++) {
        copies_waiting -= sender->copies[i].state == COPY_WAITS;
        sender->copies[i].state = COPY_FREE;
    }
    sender->qp = NULL;
    sender->mr = NULL;
    sender->cq = NULL;
    sender->pd = NULL;
}

static bool move_to(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state state,
                    int mask)
{
    attributes.qp_state = state;
    return REAL(ibv_modify_qp)(qp, &attributes, IBV_QP_STATE | mask) == 0;
}

static bool sender_open(sender_t *sender, struct ibv_qp *model)
{
    enum { ADDRESS = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY };
    struct ibv_qp_init_attr shape;
    struct ibv_qp_attr address = {0};

    if (!sender->copies) {
        sender->copies = memset(allocate(COPIES * sizeof(copy_t)), 0, COPIES * sizeof(copy_t));
    }
    sender_close(sender);
    if (REAL(ibv_query_qp)(model, &address, ADDRESS, &shape) != 0) {
        return false;
    }
    sender->pd = model->pd;
    sender->cq = REAL(ibv_create_cq)(model->context, COPIES, NULL, NULL, 0);
    sender->mr = REAL(ibv_reg_mr)(model->pd, sender->copies, COPIES * sizeof(copy_t), 0);
    shape = (struct ibv_qp_init_attr){.send_cq = sender->cq,
                                      .recv_cq = sender->cq,
                                      .cap = {COPIES, 1, 1, 1, 0},
                                      .qp_type = IBV_QPT_UD,
                                      .sq_sig_all = 1};
    if (!sender->cq || !sender->mr || !(sender->qp = REAL(ibv_create_qp)(model->pd, &shape)) ||
        !move_to(sender->qp, address, IBV_QPS_INIT, ADDRESS) ||
        !move_to(sender->qp, address, IBV_QPS_RTR, 0) ||
        !move_to(sender->qp, address, IBV_QPS_RTS, IBV_QP_SQ_PSN)) {
        sender_close(sender);
    }
    return sender->qp != NULL;
}

static copy_t *free_copy(sender_t *sender, struct ibv_qp *model)
{
    struct ibv_wc done;

    if (sender->pd != model->pd && !sender_open(sender, model)) {
        return NULL;
    }
    while (device_real_ops(model->context)->poll_cq(sender->cq, 1, &done) > 0) {
        sender->copies[done.wr_id].state = COPY_FREE;
    }
    for (size_t i = 0; i < COPIES; i++) {
        if (sender->copies[i].state == COPY_FREE) {
            return &sender->copies[i];
        }
    }
    return NULL;
}

static void keep(sender_t *sender, copy_t *copy, const struct ibv_send_wr *request, uint64_t delay)
{
    copy->piece = (struct ibv_sge){.addr = (uintptr_t)copy->bytes, .lkey = sender->mr->lkey};
    for (int i = 0; i < request->num_sge; i++) {
        const struct ibv_sge *piece = &request->sg_list[i];
        if (piece->length > 0) {
            memcpy(copy->bytes + copy->piece.length, (void *)(uintptr_t)piece->addr, piece->length);
            copy->piece.length += piece->length;
        }
    }
    copy->request = *request;
    copy->request.wr_id = (uint64_t)(copy - sender->copies);
    copy->request.sg_list = &copy->piece;
    copy->request.num_sge = 1;
    copy->request.send_flags &= IBV_SEND_SOLICITED;
    copy->due = clock_after(delay);
    copy->state = COPY_WAITS;
    copies_waiting++;
}

/* False if there is no room for it: the packet then goes its usual way. */
static bool copy_packet(sender_t *sender, struct ibv_qp *qp, const struct ibv_send_wr *request,
                        const effect_t *spec)
{
    pthread_mutex_lock(&lock);
    copy_t *copy = free_copy(sender, qp);
    if (copy) {
        keep(sender, copy, request, spec->duration);
    }
    pthread_mutex_unlock(&lock);
    return copy != NULL;
}

int datagram_post(struct ibv_qp *qp, struct ibv_send_wr *request, uint64_t size)
{
    sender_t *sender = pointer_map_get(&senders, qp, sizeof(*sender));
    hit_t hit = {.point = POINT_VERBS_PACKET, .peer = NO_PEER, .size = size};
    struct ibv_send_wr *refused;
    const effect_t *spec;
    firing_t firing;

    hit.unable |= sender->spared ? ACTION_BIT(ACTION_DROP) | ACTION_BIT(ACTION_REORDER) : 0;
    hit.unable |=
        size > LARGEST_PACKET ? ACTION_BIT(ACTION_DUPLICATE) | ACTION_BIT(ACTION_REORDER) : 0;
    sender->spared -= sender->spared > 0;
    point_hit(&hit, &firing);
    if ((spec = firing_for(&firing, ACTION_DUPLICATE))) {
        copy_packet(sender, qp, request, spec);
    }
    if (firing_for(&firing, ACTION_DROP) ||
        ((spec = firing_for(&firing, ACTION_REORDER)) && copy_packet(sender, qp, request, spec))) {
        request->wr.ud.remote_qkey ^= 1;
        /* A number that varies, or the losses could fall in step with the resends. */
        sender->spared = 1 + firing.random % MOST_SPARED;
        rest_announce_delay(RECOVERY_TIME);
    }
    int error = device_real_ops(qp->context)->post_send(qp, request, &refused);
    datagram_send_due();
    return error;
}

void datagram_send_due(void)
{
    struct ibv_send_wr *refused;

    if (copies_waiting == 0) {
        return;
    }
    pthread_mutex_lock(&lock);
    for (sender_t *sender = NULL; (sender = pointer_map_next(&senders, sender));) {
        for (size_t i = 0; sender->qp && i < COPIES; i++) {
            copy_t *copy = &sender->copies[i];
            if (copy->state == COPY_WAITS && copy->due <= clock_now()) {
                int error = device_real_ops(sender->qp->context)
                                ->post_send(sender->qp, &copy->request, &refused);
                copy->state = error ? COPY_FREE : COPY_POSTED;
                copies_waiting--;
            }
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Copies use the domain and its addresses, so they go before either does. */
static void close_senders(const struct ibv_pd *pd)
{
    pthread_mutex_lock(&lock);
    for (sender_t *sender = NULL; (sender = pointer_map_next(&senders, sender));) {
        if (sender->pd == pd) {
            sender_close(sender);
        }
    }
    pthread_mutex_unlock(&lock);
}

EXPORT int ibv_destroy_ah(struct ibv_ah *address)
{
    close_senders(address->pd);
    return REAL(ibv_destroy_ah)(address);
}

EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
    close_senders(pd);
    return REAL(ibv_dealloc_pd)(pd);
}
