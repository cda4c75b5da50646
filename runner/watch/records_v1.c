#include "runner/watch/records_v1.h"

#include "protocol/record.h"

#include <string.h>

/* clang-format off */
const char point_names_v1[] =
    "ucp/wireup/send ucp/eager/send ucp/eager/ack/send ucp/rndv/rts/send ucp/rndv/ats/send "
    "ucp/rndv/rtr/send ucp/rndv/data/send ucp/rndv/atp/send ucp/stream/send ucp/rma/put/send "
    "ucp/rma/get_req/send ucp/rma/get_rep/send ucp/amo/req/send ucp/amo/rep/send "
    "ucp/rma/cmpl/send ucp/am/send ucp/other/send ucp/wireup/recv ucp/eager/recv "
    "ucp/eager/ack/recv ucp/rndv/rts/recv ucp/rndv/ats/recv ucp/rndv/rtr/recv ucp/rndv/data/recv "
    "ucp/rndv/atp/recv ucp/stream/recv ucp/rma/put/recv ucp/rma/get_req/recv "
    "ucp/rma/get_rep/recv ucp/amo/req/recv ucp/amo/rep/recv ucp/rma/cmpl/recv ucp/am/recv "
    "ucp/other/recv ucp/api/progress/enter ucp/api/tag_send/enter ucp/api/tag_recv/enter "
    "ucp/api/tag_probe/enter ucp/api/tag_msg_recv/enter ucp/api/put/enter ucp/api/get/enter "
    "ucp/api/atomic/enter ucp/api/am_send/enter ucp/api/am_recv_data/enter "
    "ucp/api/stream_send/enter ucp/api/stream_recv/enter ucp/api/ep_create/enter "
    "ucp/api/ep_flush/enter ucp/api/ep_close/enter ucp/api/worker_flush/enter "
    "ucp/api/worker_fence/enter ucp/api/worker_arm/enter ucp/api/worker_wait/enter "
    "ucp/api/worker_destroy/enter ucp/api/request_free/enter ucp/api/request_cancel/enter "
    "ucp/api/mem_map/enter ucp/api/mem_unmap/enter ucp/api/rkey_unpack/enter "
    "ucp/api/rkey_destroy/enter ucp/api/progress/leave ucp/api/tag_send/leave "
    "ucp/api/tag_recv/leave ucp/api/tag_probe/leave ucp/api/tag_msg_recv/leave ucp/api/put/leave "
    "ucp/api/get/leave ucp/api/atomic/leave ucp/api/am_send/leave ucp/api/am_recv_data/leave "
    "ucp/api/stream_send/leave ucp/api/stream_recv/leave ucp/api/ep_create/leave "
    "ucp/api/ep_flush/leave ucp/api/ep_close/leave ucp/api/worker_flush/leave "
    "ucp/api/worker_fence/leave ucp/api/worker_arm/leave ucp/api/worker_wait/leave "
    "ucp/api/worker_destroy/leave ucp/api/request_free/leave ucp/api/request_cancel/leave "
    "ucp/api/mem_map/leave ucp/api/mem_unmap/leave ucp/api/rkey_unpack/leave "
    "ucp/api/rkey_destroy/leave uct/ep/put uct/ep/get uct/ep/atomic uct/ep/flush "
    "uct/completion/am uct/completion/put uct/completion/get uct/completion/atomic "
    "uct/completion/flush ucp/flush/epoch ucp/wireup/progress uct/md/reg uct/md/dereg "
    "ucs/async/add sys/socket/write sys/socket/read sys/socket/connect sys/socket/accept sys/cma "
    "sys/shm/unlink fiu ucs/mpool/grow ucs/mpool/put ucs/mpool/put/window ucs/async/dispatch "
    "ucs/rcache/gc uct/mm/attach uct/mm/fifo/claimed uct/mm/fifo/drained "
    "ucp/worker/progress/guard ucp/flush/progress pml/persistent/start pml/persistent/link "
    "pml/persistent/complete pml/persistent/free pml/persistent/return verbs/post "
    "verbs/ud/packet verbs/wc/send verbs/wc/recv verbs/mr/reg verbs/mr/dereg";

const char call_names_v1[] =
    "nothing chaos_loop ucp_worker_progress ucp_worker_wait ucp_worker_flush ucp_ep_flush "
    "MPI_Init MPI_Init_thread MPI_Finalize MPI_Send MPI_Ssend MPI_Bsend MPI_Rsend MPI_Recv "
    "MPI_Sendrecv MPI_Sendrecv_replace MPI_Mrecv MPI_Buffer_detach MPI_Probe MPI_Mprobe "
    "MPI_Iprobe MPI_Improbe MPI_Wait MPI_Waitall MPI_Waitany MPI_Waitsome MPI_Test MPI_Testall "
    "MPI_Testany MPI_Testsome MPI_Request_get_status MPI_Barrier MPI_Bcast MPI_Reduce "
    "MPI_Allreduce MPI_Gather MPI_Gatherv MPI_Scatter MPI_Scatterv MPI_Allgather MPI_Allgatherv "
    "MPI_Alltoall MPI_Alltoallv MPI_Alltoallw MPI_Reduce_scatter MPI_Reduce_scatter_block "
    "MPI_Scan MPI_Exscan MPI_Neighbor_allgather MPI_Neighbor_alltoall MPI_Neighbor_alltoallv "
    "MPI_Comm_dup MPI_Comm_split MPI_Comm_split_type MPI_Comm_create MPI_Comm_create_group "
    "MPI_Cart_create MPI_Cart_sub MPI_Intercomm_create MPI_Intercomm_merge MPI_File_open "
    "MPI_Win_create MPI_Win_allocate MPI_Win_allocate_shared MPI_Win_create_dynamic "
    "MPI_Win_fence MPI_Win_free MPI_Win_lock MPI_Win_lock_all MPI_Win_unlock MPI_Win_unlock_all "
    "MPI_Win_flush MPI_Win_flush_all MPI_Win_flush_local MPI_Win_flush_local_all "
    "MPI_Win_complete MPI_Win_start MPI_Win_post MPI_Win_wait MPI_Win_test MPI_Put MPI_Get "
    "MPI_Accumulate MPI_Get_accumulate MPI_Fetch_and_op MPI_Compare_and_swap";
/* clang-format on */

typedef struct {
    uint64_t activity, polls, object;
    int32_t peer, tag;
    uint16_t call, polled_call;
    uint32_t serial, request_count;
    int32_t tid;
    uint64_t requests[4], tight_time, paused_until;
    uint16_t paused_point, paused_spec;
    uint32_t parked;
    uint64_t unused[3];
} thread_v1_t;

typedef struct {
    uint64_t hits[192], fired[3], orders[64];
    pool_entry_t pools[32];
} survey_v1_t;

static void convert_thread(const char *old, void *item)
{
    thread_v1_t thread;

    memcpy(&thread, old, sizeof(thread));
    *(thread_entry_t *)item = (thread_entry_t){.activity = thread.activity,
                                               .polls = thread.polls,
                                               .object = thread.object,
                                               .peer = thread.peer,
                                               .tag = thread.tag,
                                               .call = thread.call,
                                               .polled_call = thread.polled_call,
                                               .serial = thread.serial,
                                               .tid = thread.tid,
                                               .parked = (uint16_t)thread.parked,
                                               .paused_until = thread.paused_until,
                                               .paused_point = thread.paused_point,
                                               .paused_spec = thread.paused_spec,
                                               .tight_time = thread.tight_time};
}

static void convert_survey(const char *old, void *item)
{
    survey_t *survey = item;
    survey_v1_t stored;

    memcpy(&stored, old, sizeof(stored));
    memcpy(survey->hits, stored.hits, sizeof(stored.hits));
    memcpy(survey->fired.words, stored.fired, sizeof(stored.fired));
    memcpy(survey->pools, stored.pools, sizeof(stored.pools));
}

const section_v1_t *section_v1(const char *name)
{
    static const section_v1_t sections[] = {
        {"rank", 1760, true, NULL},      {"threads", 128, false, convert_thread},
        {"ops", 48, false, NULL},        {"events", 40, false, NULL},
        {"firings", 24, false, NULL},    {"counters", 16, false, NULL},
        {"comms", 40, false, NULL},      {"locks", 16, false, NULL},
        {"unexpected", 16, false, NULL}, {"links", 20, false, NULL},
        {"sent", 8, false, NULL},        {"surveys", 4120, false, convert_survey},
    };

    for (size_t i = 0; i < sizeof(sections) / sizeof(*sections); i++) {
        if (strcmp(sections[i].name, name) == 0) {
            return &sections[i];
        }
    }
    return NULL;
}
