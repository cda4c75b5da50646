#include "injector/ucx/deferred.h"

#include "injector/ucx/objects.h"

#include <stdlib.h>
#include <uct/api/uct.h>

typedef struct deferred {
    struct deferred *next;
    void *request, *user_data;
    ucs_status_t status;
    ucp_tag_recv_info_t info;
} deferred_t;

typedef struct {
    pointer_node_t node;     /* its key is the UCT worker */
    uct_worker_cb_id_t hook; /* in the transport's progress, while the list is not empty */
    deferred_t *first, *last;
} backlog_t;

static pointer_map_t backlogs;
static atomic_size_t deferred_count;
static _Atomic ucp_tag_recv_nbx_callback_t librarys_callback; /* the same for all receives */

/* The receive that this thread is posting. */
static _Thread_local struct {
    backlog_t *backlog;
    void *user_data;
} posting;

static unsigned complete_backlog(void *argument)
{
    backlog_t *backlog = argument;
    unsigned count = 0;

    for (deferred_t *each; (each = backlog->first); count++) {
        backlog->first = each->next;
        librarys_callback(each->request, each->status, &each->info, each->user_data);
        free(each);
        deferred_count--;
    }
    REAL(uct_worker_progress_unregister_safe)((uct_worker_h)backlog->node.key, &backlog->hook);
    return count;
}

static void on_receive(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info,
                       void *user_data)
{
    backlog_t *backlog = posting.backlog;

    if (!backlog || posting.user_data != user_data) {
        librarys_callback(request, status, info, user_data);
        return;
    }

    deferred_t *deferred = allocate(sizeof(*deferred));
    *deferred = (deferred_t){NULL, request, user_data, status, *info};
    if (!backlog->first) {
        backlog->hook = UCS_CALLBACKQ_ID_NULL;
        REAL(uct_worker_progress_register_safe)
        ((uct_worker_h)backlog->node.key, complete_backlog, backlog, 0, &backlog->hook);
    }
    *(backlog->first ? &backlog->last->next : &backlog->first) = deferred;
    backlog->last = deferred;
    deferred_count++;
}

ucs_status_ptr_t deferred_receive(__typeof__(&ucp_tag_recv_nbx) real, ucp_worker_h worker,
                                  void *buffer, size_t count, ucp_tag_t tag, ucp_tag_t mask,
                                  const ucp_request_param_t *param)
{
    const uint32_t needed =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    const worker_t *known = pointer_map_find(&workers, worker);

    if (!known || !known->belongs_to_mpi || !known->gate ||
        (param->op_attr_mask & needed) != needed) {
        return real(worker, buffer, count, tag, mask, param);
    }

    ucp_request_param_t own = *param;
    own.cb.recv = on_receive;
    atomic_store_explicit(&librarys_callback, param->cb.recv, memory_order_relaxed);
    posting.backlog = pointer_map_get(&backlogs, known->gate->node.key, sizeof(backlog_t));
    posting.user_data = param->user_data;

    ucs_status_ptr_t request = real(worker, buffer, count, tag, mask, &own);
    posting.backlog = NULL;
    return request;
}

void deferred_complete_all(void)
{
    /* The hook starts within two rounds. Other threads may defer more for ever. */
    enum { MOST_ROUNDS = 16 };

    for (int round = 0; deferred_count && round < MOST_ROUNDS; round++) {
        abi.progress();
    }
}
