/* Passes messages between two workers of one thread, so that nothing ever waits
 * and the count of instructions is repeatable: ucp_steps BYTES ROUNDS */
#include <stdlib.h>
#include <ucp/api/ucp.h>

static ucp_worker_h workers[2];
static char out[1 << 20], in[1 << 20];

static void check(ucs_status_t status)
{
    if (status != UCS_OK) {
        exit(1);
    }
}

static void finish(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request)) {
        check(UCS_PTR_STATUS(request));
        return;
    }
    while (ucp_request_check_status(request) == UCS_INPROGRESS) {
        ucp_worker_progress(workers[1]);
        ucp_worker_progress(workers[0]);
    }
    ucp_request_free(request);
}

static void exchange(ucp_ep_h ep, size_t bytes, long rounds)
{
    ucp_request_param_t plain = {0};

    for (; rounds > 0; rounds--) {
        ucs_status_ptr_t receive = ucp_tag_recv_nbx(workers[1], in, bytes, 0, 0, &plain);
        finish(ucp_tag_send_nbx(ep, out, bytes, 0, &plain));
        finish(receive);
    }
}

/* Instructions are counted inside this function, once the workers are wired up. */
void counted(ucp_ep_h ep, size_t bytes, long rounds);

__attribute__((noinline)) void counted(ucp_ep_h ep, size_t bytes, long rounds)
{
    exchange(ep, bytes, rounds);
}

int main(int argc, char **argv)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_context_h context;
    ucp_address_t *address;
    size_t length;
    ucp_ep_h ep;

    if (argc != 3) {
        return 2;
    }
    size_t bytes = strtoul(argv[1], NULL, 10) % (sizeof(out) + 1);
    check(ucp_init(&params, NULL, &context));
    check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[0]));
    check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &workers[1]));
    check(ucp_worker_get_address(workers[1], &address, &length));
    check(ucp_ep_create(
        workers[0],
        &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address},
        &ep));
    exchange(ep, bytes, 100);
    counted(ep, bytes, strtol(argv[2], NULL, 10));
    return 0;
}
