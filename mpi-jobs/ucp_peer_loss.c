/* Rank 1 sends numbered messages to rank 0. If UCX reports that the peer is lost, a rank winds up
 * as a service would: with `cancel` it closes the endpoint and cancels its receive, and with
 * `flush` it flushes first. Each of those must end. With no launcher, rank 0 is the `server`. */
#include "plain_ucp.h"

#include <arpa/inet.h>

enum { MESSAGES = 30, MESSAGE_SIZE = 1 << 20 };

static const ucp_request_param_t plain = {0};
static peer_t self;
static bool is_lost;

static void on_error(void *argument, ucp_ep_h ep, ucs_status_t status)
{
    (void)argument, (void)ep, (void)status;
    is_lost = true;
}

/* Gives the request that was under way when the peer was lost, or NULL. */
static ucs_status_ptr_t exchange(ucp_ep_h ep, unsigned char *data)
{
    for (int number = 0; number < MESSAGES && !is_lost; number++) {
        if (self.rank == 1 && number == 0) {
            card_take(&self, "posted", &number, sizeof(number), true);
        }
        if (self.rank == 1) {
            pattern_fill(data, MESSAGE_SIZE, pattern_key(1, 0, number));
        }

        ucs_status_ptr_t request =
            self.rank == 1 ? ucp_tag_send_nbx(ep, data, MESSAGE_SIZE, 0, &plain)
                           : ucp_tag_recv_nbx(self.worker, data, MESSAGE_SIZE, 0, 0, &plain);
        if (self.rank == 0 && number == 0) {
            card_give(&self, "posted", &number, sizeof(number));
        }
        while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
            if (is_lost) {
                return request;
            }
            ucp_worker_progress(self.worker);
        }
        if (peer_wait(&self, request) != UCS_OK) {
            return NULL;
        }
        if (self.rank == 0) {
            pattern_check(data, MESSAGE_SIZE, pattern_key(1, 0, number), "a message");
        }
    }
    return NULL;
}

/* A client is started once its server listens. */
static void announce_start(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    require(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                    listen(listener, 1) == 0
                ? UCS_OK
                : UCS_ERR_IO_ERROR,
            "listen");
}

int main(int argc, char **argv)
{
    bool flushes = argc > 1 && strcmp(argv[1], "flush") == 0;
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    unsigned char *data = buffer_create(MESSAGE_SIZE);

    self = peer_open(UCP_FEATURE_TAG);
    if (argc > 1 && strcmp(argv[1], "server") == 0) {
        announce_start();
    }
    self.rank = flushes ? 1 : self.rank;

    ucp_ep_h ep =
        connect_with(&self, (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_ERR_HANDLER |
                                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
                                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                              .err_handler = {on_error, NULL}});
    peer_wait(&self, ucp_ep_flush_nbx(ep, &plain));

    ucs_status_ptr_t request = exchange(ep, data);
    if (flushes) {
        peer_wait(&self, ucp_ep_flush_nbx(ep, &plain));
        peer_wait(&self, ucp_worker_flush_nbx(self.worker, &plain));
    }
    if (!is_lost) {
        meet(&self, "end");
    }
    peer_wait(&self, ucp_ep_close_nbx(ep, &force));
    if (request) {
        ucp_request_cancel(self.worker, request);
        peer_wait(&self, request);
    }
    peer_close(&self);
    free(data);
    return 0;
}
