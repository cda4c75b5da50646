/* Rank 0 listens on loopback and echoes what rank 1 sends. Both ask UCX for
 * peer error handling: when the other is lost they say so, close by force and
 * end well. */
#include "plain_ucp.h"

#include <netinet/in.h>

enum { ROUNDS = 12, LARGE = 100000, WAITS_FOR_CLIENT = 3000 };

typedef struct {
    peer_t peer;
    ucp_ep_h ep;
    ucp_conn_request_h request;
    ucs_status_t failure;
} side_t;

static void on_error(void *argument, ucp_ep_h ep, ucs_status_t status)
{
    (void)ep;
    ((side_t *)argument)->failure = status;
}

static void on_connection(ucp_conn_request_h request, void *argument)
{
    ((side_t *)argument)->request = request;
}

static void create_endpoint(side_t *side, ucp_ep_params_t params)
{
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = (ucp_err_handler_t){on_error, side};
    ucs_status_t status = ucp_ep_create(side->peer.worker, &params, &side->ep);
    if (status != UCS_OK) {
        side->failure = status;
        side->ep = NULL;
    }
}

/* False once the other side is lost. A posted receive does not fail by itself. */
static bool finish(side_t *side, ucs_status_ptr_t request)
{
    while (UCS_PTR_IS_PTR(request) && side->failure == UCS_OK &&
           ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(side->peer.worker);
    }
    if (UCS_PTR_IS_PTR(request) && side->failure != UCS_OK) {
        ucp_request_cancel(side->peer.worker, request);
    }
    ucs_status_t status = peer_wait(&side->peer, request);
    if (side->failure == UCS_OK) {
        side->failure = status;
    }
    return status == UCS_OK;
}

static bool exchange(side_t *side, int round)
{
    static unsigned char data[LARGE];
    ucp_request_param_t plain = {0};
    size_t size = round % 3 == 2 ? LARGE : 100;
    ucp_tag_t tag = (ucp_tag_t)round;

    for (int sender = 1; sender >= 0; sender--) {
        bool sends = sender == side->peer.rank;
        pattern_fill(data, size, pattern_key(sends ? sender : -1, 0, round));
        if (side->failure != UCS_OK ||
            !finish(side, sends ? ucp_tag_send_nbx(side->ep, data, size, tag, &plain)
                                : ucp_tag_recv_nbx(side->peer.worker, data, size, tag, UINT64_MAX,
                                                   &plain))) {
            return false;
        }
        pattern_check(data, size, pattern_key(sender, 0, round), "a message");
    }
    return true;
}

static ucp_listener_h accept_client(side_t *side, struct sockaddr_in address)
{
    ucp_listener_params_t params = {.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                  UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                    .sockaddr = {(struct sockaddr *)&address, sizeof(address)},
                                    .conn_handler = {on_connection, side}};
    ucp_listener_attr_t attributes = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    ucp_listener_h listener;

    require(ucp_listener_create(side->peer.worker, &params, &listener), "ucp_listener_create");
    require(ucp_listener_query(listener, &attributes), "ucp_listener_query");
    card_give(&side->peer, "listener", &attributes.sockaddr, sizeof(address));
    for (int waits = 0; !side->request && waits < WAITS_FOR_CLIENT; waits++) {
        ucp_worker_progress(side->peer.worker);
        usleep(1000);
    }
    if (side->request) {
        create_endpoint(side, (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                                .conn_request = side->request});
    } else {
        side->failure = UCS_ERR_TIMED_OUT;
    }
    return listener;
}

int main(void)
{
    side_t side = {.peer = peer_open(UCP_FEATURE_TAG)};
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ucp_listener_h listener = NULL;
    int rounds = 0;

    if (side.peer.rank == 0) {
        listener = accept_client(&side, address);
    } else {
        card_take(&side.peer, "listener", &address, sizeof(address), false);
        create_endpoint(
            &side,
            (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                              .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                              .sockaddr = {(struct sockaddr *)&address, sizeof(address)}});
    }
    while (rounds < ROUNDS && exchange(&side, rounds)) {
        rounds++;
    }
    if (rounds < ROUNDS) {
        printf("lost the peer after %d rounds: %s\n", rounds, ucs_status_string(side.failure));
    }
    if (side.ep) {
        ucp_request_param_t closing = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags =
                                           side.failure == UCS_OK ? 0 : UCP_EP_CLOSE_FLAG_FORCE};
        peer_wait(&side.peer, ucp_ep_close_nbx(side.ep, &closing));
    }
    if (listener) {
        ucp_listener_destroy(listener);
    }
    peer_close(&side.peer);
    return 0;
}
