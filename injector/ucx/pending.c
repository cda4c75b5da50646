#include "injector/ucx/pending.h"

#include "injector/runtime/rest.h"
#include "injector/sites/script.h"
#include "injector/ucx/link.h"
#include "injector/ucx/objects.h"
#include "injector/ucx/requests.h"
#include "injector/ucx/socket.h"

/* Open MPI turns to its other workers once in 100 polls, if at all. */
enum { POLLS_WITHOUT_A_WORKER = 400 };

static void list_links(void)
{
    uint32_t count = 0;

    for (link_t *link = NULL; count < MAX_STUCK_LINKS && (link = pointer_map_next(&links, link));) {
        link_entry_t entry = {.peer = link->peer,
                              .pending = link->pending_count + link->is_backlogged,
                              .held = link->queues[QUEUE_MESSAGES].count +
                                      link->queues[QUEUE_STRAYS].count,
                              .completions = link->completions,
                              .wiring_up = link->is_wiring_up || wire_awaits_reply(link->peer)};

        if (link->iface && (entry.pending || entry.held || entry.completions || entry.wiring_up)) {
            record->links[count++] = entry;
        }
    }
    record->link_count = count;
}

static void (*_Atomic list_awaited)(void);

void pending_list_also(void (*list)(void))
{
    list_awaited = list;
}

void pending_refresh(void)
{
    if (ucx_is_hooked) {
        requests_refresh();
        if (list_awaited) {
            list_awaited();
        }
        list_links();
    }
}

/* A probe shows only the first message that matches. So this lists the tags
 * with a given prefix by taking the first, then asking for each place where
 * another could first differ from it. */
static void list_unexpected(ucp_worker_h worker, uint64_t prefix, uint64_t fixed_bits,
                            uint32_t *count)
{
    ucp_tag_recv_info_t info;

    if (*count == MAX_UNEXPECTED || !REAL(ucp_tag_probe_nb)(worker, prefix, fixed_bits, 0, &info)) {
        return;
    }
    record->unexpected[(*count)++] = (unexpected_entry_t){info.sender_tag, info.length};
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        if (!(fixed_bits & bit)) {
            fixed_bits |= bit;
            list_unexpected(worker, (info.sender_tag ^ bit) & fixed_bits, fixed_bits, count);
        }
    }
}

void pending_note_window_poll(void)
{
    static _Thread_local uint64_t worker_polls, without_a_worker;

    without_a_worker = measured_polls == worker_polls ? without_a_worker + 1 : 0;
    worker_polls = measured_polls;
    if (without_a_worker > POLLS_WITHOUT_A_WORKER) {
        rank_set_flag(RANK_POLLS_NO_WORKER);
    } else {
        record->head.flags &= ~(uint32_t)RANK_POLLS_NO_WORKER;
    }
}

void pending_park(void)
{
    bool is_in_mpi = call_is_mpi(thread_self()->entry->call), has_listed = false;
    uint32_t count = 0;

    pending_refresh();
    record->head.flags &= ~(uint32_t)(RANK_STARVES_WORKER | RANK_WRITE_WAITS);
    if (socket_write_waits()) {
        rank_set_flag(RANK_WRITE_WAITS);
    }
    for (const worker_t *worker = NULL; (worker = pointer_map_next(&workers, worker));) {
        bool may_use =
            worker->node.key == ucx_thread.worker || (is_in_mpi && worker->belongs_to_mpi);

        if (worker->node.key == ucx_thread.worker) {
            thread_state.entry->worker = worker->number;
        }
        if (worker->lives && worker->has_tags && may_use) {
            list_unexpected((ucp_worker_h)worker->node.key, 0, 0, &count);
            has_listed = true;
            if (measured_polls - worker->last_poll > POLLS_WITHOUT_A_WORKER) {
                rank_set_flag(RANK_STARVES_WORKER);
            }
        }
    }
    if (has_listed) {
        record->unexpected_count = count;
    }
    script_note_line();
    record->head.refreshes++;
    rest_while_parked();
}
