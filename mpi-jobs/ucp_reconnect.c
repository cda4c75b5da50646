/* A client sends numbered requests of every protocol's size, and its server answers each with data
 * of the same number. Whenever the connection is lost, the client makes a new one and asks again.
 * Both check every byte. With the argument `server` it is the server, which runs until it is
 * killed. */
#include "plain_ucp.h"

#include <arpa/inet.h>

enum {
    REQUESTS = 48,
    LARGEST = 300000,
    NAP_MICROSECONDS = 50,
    RETRY_MICROSECONDS = 20000,
    REQUEST = 1,
    ANSWER = 2
};

static const size_t sizes[] = {8, 3000, 40000, LARGEST};
static const ucp_request_param_t plain = {0};

static peer_t self;
static ucp_ep_h ep;
static ucp_conn_request_h caller;
static bool is_broken;

/* The latest message. It is whole once `transfer` has ended. */
static struct {
    bool has_come;
    int number;
    size_t size;
    void *descriptor;
    unsigned char data[LARGEST];
} inbox;

static void progress(void)
{
    if (!ucp_worker_progress(self.worker)) {
        usleep(NAP_MICROSECONDS);
    }
}

static void on_error(void *argument, ucp_ep_h failed, ucs_status_t status)
{
    (void)argument, (void)status;
    is_broken |= failed == ep;
}

/* UCX completes each request of a failed endpoint by itself. */
static bool finish(ucs_status_ptr_t request)
{
    while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
        progress();
    }
    is_broken |= peer_wait(&self, request) != UCS_OK;
    return !is_broken;
}

static ucs_status_t on_message(void *argument, const void *header, size_t header_size, void *data,
                               size_t size, const ucp_am_recv_param_t *param)
{
    bool is_announced = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;

    (void)argument;
    if (param->reply_ep != ep || is_broken) {
        return UCS_OK;
    }
    expect_equal(inbox.has_come, false, "a second message before an answer");
    expect_equal((long long)header_size, sizeof(inbox.number), "the size of a header");
    memcpy(&inbox.number, header, header_size);
    expect_equal((long long)size, (long long)sizes[(unsigned)inbox.number % 4],
                 "the size of a message");
    inbox.has_come = true;
    inbox.size = size;
    inbox.descriptor = is_announced ? data : NULL;
    if (!is_announced) {
        memcpy(inbox.data, data, size);
    }
    return is_announced ? UCS_INPROGRESS : UCS_OK;
}

static bool take(int kind)
{
    void *descriptor = inbox.descriptor;

    inbox.descriptor = NULL;
    if (descriptor &&
        !finish(ucp_am_recv_data_nbx(self.worker, descriptor, inbox.data, inbox.size, &plain))) {
        return false;
    }
    pattern_check(inbox.data, inbox.size, pattern_key(kind, 0, inbox.number), "a message");
    inbox.has_come = false;
    return true;
}

static bool give(int kind, int number)
{
    static unsigned char data[LARGEST];
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_AM_SEND_FLAG_REPLY};

    pattern_fill(data, sizes[number % 4], pattern_key(kind, 0, number));
    return finish(ucp_am_send_nbx(ep, 0, &number, sizeof(number), data, sizes[number % 4], &param));
}

static void drop_connection(void)
{
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};

    is_broken = true;
    if (inbox.descriptor) {
        ucp_am_data_release(self.worker, inbox.descriptor);
    }
    if (ep) {
        finish(ucp_ep_close_nbx(ep, &force));
    }
    ep = NULL;
    inbox.descriptor = NULL;
    inbox.has_come = is_broken = false;
}

static void connect_by(ucp_ep_params_t params)
{
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE;
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler.cb = on_error;
    if (ucp_ep_create(self.worker, &params, &ep) != UCS_OK) {
        ep = NULL;
        is_broken = true;
    }
}

static void on_caller(ucp_conn_request_h request, void *listener)
{
    if (caller) {
        ucp_listener_reject(*(ucp_listener_h *)listener, caller);
    }
    caller = request;
}

static _Noreturn void serve(void)
{
    static ucp_listener_h listener;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ucp_listener_attr_t bound = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};

    require(ucp_listener_create(
                self.worker,
                &(ucp_listener_params_t){.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR |
                                                       UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
                                         .sockaddr = {(struct sockaddr *)&address, sizeof(address)},
                                         .conn_handler = {on_caller, &listener}},
                &listener),
            "ucp_listener_create");
    require(ucp_listener_query(listener, &bound), "ucp_listener_query");
    card_give(&self, "listener", &bound.sockaddr, sizeof(address));
    for (;; progress()) {
        if (is_broken || caller) {
            drop_connection();
        }
        if (caller) {
            ucp_conn_request_h request = caller;

            caller = NULL;
            connect_by((ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                         .conn_request = request});
        } else if (inbox.has_come) {
            int number = inbox.number;

            (void)(take(REQUEST) && give(ANSWER, number));
        }
    }
}

/* A server that is started again listens at another port. */
static void connect_to_server(void)
{
    struct sockaddr_in address;

    card_read(&self, "listener", &address, sizeof(address), false);
    connect_by(
        (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR,
                          .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                          .sockaddr = {(struct sockaddr *)&address, sizeof(address)}});
}

static bool ask(int number)
{
    if (!ep) {
        connect_to_server();
    }
    if (is_broken || !give(REQUEST, number)) {
        return false;
    }
    while (!inbox.has_come && !is_broken) {
        progress();
    }
    if (is_broken) {
        return false;
    }
    expect_equal(inbox.number, number, "the number of an answer");
    return take(ANSWER);
}

int main(int argc, char **argv)
{
    enum { MOST_FAILURES = 500 };
    int failures = 0;

    self = peer_open(UCP_FEATURE_AM);
    self.rank = !(argc > 1 && strcmp(argv[1], "server") == 0);
    require(ucp_worker_set_am_recv_handler(
                self.worker, &(ucp_am_handler_param_t){.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                                     UCP_AM_HANDLER_PARAM_FIELD_CB,
                                                       .cb = on_message}),
            "ucp_worker_set_am_recv_handler");
    if (self.rank == 0) {
        serve();
    }
    for (int number = 0; number < REQUESTS;) {
        if (ask(number)) {
            number++;
        } else {
            require(++failures < MOST_FAILURES ? UCS_OK : UCS_ERR_TIMED_OUT, "the server");
            drop_connection();
            usleep(RETRY_MICROSECONDS);
        }
    }
    drop_connection();
    peer_close(&self);
    return 0;
}
