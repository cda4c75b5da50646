/* Rank 0 sends active messages of every protocol's size, and flushes after each. Rank 1 checks
 * every byte, and answers each round. */
#include "plain_ucp.h"

enum { MESSAGE_ID = 1, DONE_TAG = 1, SMALLEST = 8, LARGEST = 1 << 18, STEP = 4, SIZES = 8 };

typedef struct {
    const peer_t *peer;
    int received;
    unsigned char data[SIZES][LARGEST];
} receiver_t;

static receiver_t receiver;

static void check(const void *data, size_t size)
{
    pattern_check(data, size, pattern_key(0, 1, (int)size), "an active message");
    receiver.received++;
}

static void on_data(void *request, ucs_status_t status, size_t size, void *data)
{
    require(status, "ucp_am_recv_data_nbx");
    check(data, size);
    ucp_request_free(request);
}

static ucs_status_t on_message(void *unused, const void *header, size_t header_size, void *data,
                               size_t size, const ucp_am_recv_param_t *how)
{
    unsigned char *room = receiver.data[*(const unsigned char *)header % SIZES];
    ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                  UCP_OP_ATTR_FIELD_USER_DATA |
                                                  UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
                                  .cb.recv_am = on_data,
                                  .user_data = room};

    (void)unused, (void)header_size;
    if (!(how->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
        check(data, size);
        return UCS_OK;
    }

    ucs_status_ptr_t request =
        ucp_am_recv_data_nbx(receiver.peer->worker, data, room, size, &params);
    require(UCS_PTR_IS_ERR(request) ? UCS_PTR_STATUS(request) : UCS_OK, "ucp_am_recv_data_nbx");
    return UCS_INPROGRESS;
}

static void send_round(const peer_t *peer, ucp_ep_h ep)
{
    static unsigned char data[LARGEST];
    ucp_request_param_t plain = {0};
    size_t size = SMALLEST;

    for (unsigned char index = 0; index < SIZES; index++, size *= STEP) {
        pattern_fill(data, size, pattern_key(0, 1, (int)size));
        require(peer_wait(peer, ucp_am_send_nbx(ep, MESSAGE_ID, &index, sizeof(index), data, size,
                                                &plain)),
                "ucp_am_send_nbx");
        require(peer_wait(peer, ucp_ep_flush_nbx(ep, &plain)), "ucp_ep_flush_nbx");
    }
    require(peer_wait(peer, ucp_tag_recv_nbx(peer->worker, NULL, 0, DONE_TAG, UINT64_MAX, &plain)),
            "ucp_tag_recv_nbx");
}

static void receive_round(const peer_t *peer, ucp_ep_h ep)
{
    ucp_request_param_t plain = {0};

    while (receiver.received < SIZES) {
        ucp_worker_progress(peer->worker);
    }
    receiver.received -= SIZES;
    require(peer_wait(peer, ucp_tag_send_nbx(ep, NULL, 0, DONE_TAG, &plain)), "ucp_tag_send_nbx");
}

int main(void)
{
    peer_t peer = peer_open(UCP_FEATURE_AM | UCP_FEATURE_TAG);
    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB,
                                      .id = MESSAGE_ID,
                                      .cb = on_message};
    ucp_request_param_t plain = {0};

    receiver.peer = &peer;
    require(ucp_worker_set_am_recv_handler(peer.worker, &handler),
            "ucp_worker_set_am_recv_handler");

    ucp_ep_h ep = connect_to_other(&peer);
    while (chaos_loop()) {
        (peer.rank == 0 ? send_round : receive_round)(&peer, ep);
    }
    meet(&peer, "done");
    require(peer_wait(&peer, ucp_ep_close_nbx(ep, &plain)), "ucp_ep_close_nbx");
    meet(&peer, "closed");
    receiver.peer = NULL;
    peer_close(&peer);
    return 0;
}
