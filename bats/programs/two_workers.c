/* Correct, and with no launcher: one worker of a process sends a large message to another, beside
 * a watchdog as test frameworks have. */
#include "mpi-jobs/plain_ucp.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

enum { BYTES = 1 << 20, WATCHDOG_SECONDS = 900 };

static void *watch(void *unused)
{
    sem_t never;

    sem_init(&never, 0, 0);
    sem_timedwait(&never, &(struct timespec){.tv_sec = time(NULL) + WATCHDOG_SECONDS});
    abort();
    return unused;
}

int main(void)
{
    static char sent[BYTES], received[BYTES];
    peer_t from = peer_open(UCP_FEATURE_TAG), to = peer_open(UCP_FEATURE_TAG);
    ucp_request_param_t plain = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL};
    ucp_address_t *address;
    size_t length;
    ucp_ep_h ep;

    pthread_create(&(pthread_t){0}, NULL, watch, NULL);
    require(ucp_worker_get_address(to.worker, &address, &length), "ucp_worker_get_address");
    require(ucp_ep_create(from.worker,
                          &(ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                             .address = address},
                          &ep),
            "ucp_ep_create");

    void *receive = ucp_tag_recv_nbx(to.worker, received, BYTES, 1, UINT64_MAX, &plain);
    void *send = ucp_tag_send_nbx(ep, sent, BYTES, 1, &plain);
    while (ucp_request_check_status(send) == UCS_INPROGRESS ||
           ucp_request_check_status(receive) == UCS_INPROGRESS) {
        ucp_worker_progress(from.worker);
        ucp_worker_progress(to.worker);
    }
    require(peer_wait(&from, send), "the send");
    require(peer_wait(&to, receive), "the receive");
    return 0;
}
