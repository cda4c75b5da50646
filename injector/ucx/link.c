#include "injector/ucx/link.h"

#include "injector/runtime/outage.h"
#include "injector/runtime/quiet.h"
#include "injector/runtime/rest.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

/* Beyond this, a link that is held up refuses more, as a full queue does. */
enum { MAX_HELD_BYTES = 32 * 1024, MAX_DISPATCHED = 64 };

pointer_map_t links, ifaces;
atomic_bool links_are_watched;
_Atomic int links_owing_get_replies;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t clogged_until[MAX_RANKS];

link_t *link_open(uct_ep_h ep, int32_t peer)
{
    link_t *link = pointer_map_get(&links, ep, sizeof(*link));
    link->iface = pointer_map_find(&ifaces, ep->iface);
    link->peer = peer;
    link->is_granted = link->answers_busy = link->is_full = false;
    link->is_backlogged = link->is_wiring_up = link->refuses_callback = false;
    link->is_connected = !link->iface->connects_lazily;
    link->refused_until = 0;
    link->completions = 0;
    link->generation++;
    return link;
}

uint64_t link_clogged_until(const link_t *link)
{
    if (link->peer == NO_PEER) {
        return 0;
    }

    /* Over tcp the sockets keep a silence. Other transports send nothing meanwhile. */
    const silence_t *silence =
        unlikely(RELAXED(board->silence_count)) && !link->iface->connects_lazily
            ? outage_silence(point_plan(), rank_self, link->peer, "")
            : NULL;
    return silence && silence->until > clogged_until[link->peer] ? silence->until
                                                                 : clogged_until[link->peer];
}

/* While a request is queued, its private area belongs to the queue. */
static uct_pending_req_t *pending_next(const uct_pending_req_t *request)
{
    uct_pending_req_t *next;
    memcpy(&next, request->priv, sizeof(void *));
    return next;
}

static void pending_chain(uct_pending_req_t *request, uct_pending_req_t *next)
{
    memcpy(request->priv, &next, sizeof(void *));
}

static void pending_push(link_t *link, uct_pending_req_t *request, bool first)
{
    pthread_mutex_lock(&lock);
    pending_chain(request, first ? link->first_pending : NULL);
    if (!link->first_pending) {
        link->first_pending = link->last_pending = request;
    } else if (first) {
        link->first_pending = request;
    } else {
        pending_chain(link->last_pending, request);
        link->last_pending = request;
    }
    link->pending_count++;
    pthread_mutex_unlock(&lock);
}

static uct_pending_req_t *pending_pop(link_t *link)
{
    pthread_mutex_lock(&lock);
    uct_pending_req_t *request = link->first_pending;
    if (request) {
        link->first_pending = pending_next(request);
        link->pending_count--;
    }
    pthread_mutex_unlock(&lock);
    return request;
}

static void queue_push(queue_t *queue, waiting_t *item, bool first)
{
    pthread_mutex_lock(&lock);
    item->next = first ? queue->head : NULL;
    if (!queue->head) {
        queue->head = queue->tail = item;
    } else if (first) {
        queue->head = item;
    } else {
        queue->tail->next = item;
        queue->tail = item;
    }
    queue->count++;
    queue->bytes += item->bytes;
    pthread_mutex_unlock(&lock);
}

static bool has_come_due(const waiting_t *item, uint64_t now)
{
    return item && (item->due <= now || (item->quiet_ticket && quiet_has_come(item->quiet_ticket)));
}

static waiting_t *queue_pop_due(queue_t *queue, uint64_t now)
{
    pthread_mutex_lock(&lock);
    waiting_t *item = has_come_due(queue->head, now) ? queue->head : NULL;
    if (item) {
        assert(queue->count > 0 && queue->bytes >= item->bytes);
        queue->head = item->next;
        queue->count--;
        queue->bytes -= item->bytes;
    }
    pthread_mutex_unlock(&lock);
    return item;
}

/* Serves the queues before `end`. */
static unsigned release_due(link_t *link, queue_id_t end, uint64_t now, bool last)
{
    unsigned count = 0;
    link->is_full = false;
    for (queue_id_t id = 0; id < end; id++) {
        waiting_t *item;
        while ((item = queue_pop_due(&link->queues[id], now))) {
            if (!item->release(link, item, last)) {
                queue_push(&link->queues[id], item, true);
                link->is_full = link->is_full || id == QUEUE_MESSAGES;
                break;
            }
            count++;
        }
    }
    return count;
}

void link_drain(link_t *link)
{
    release_due(link, QUEUE_COUNT, FOREVER, true);
}

static bool has_due_message(const iface_t *iface, uint64_t time)
{
    bool is_due = false;

    pthread_mutex_lock(&lock);
    for (const link_t *link = iface->active; link && !is_due; link = link->next_active) {
        for (queue_id_t id = 0; id < QUEUE_COMPLETIONS; id++) {
            is_due = is_due || has_come_due(link->queues[id].head, time);
        }
    }
    pthread_mutex_unlock(&lock);
    return is_due;
}

void links_send_overdue(uint64_t time)
{
    for (iface_t *iface = NULL; (iface = pointer_map_next(&ifaces, iface));) {
        gate_t *gate =
            !iface->takes_async_lock && has_due_message(iface, time) ? iface->gate : NULL;

        if (gate && gate_seize(gate)) {
            for (link_t *link = iface->active; link && link->iface == iface;
                 link = link->next_active) {
                release_due(link, QUEUE_COMPLETIONS, time, false);
            }
            gate_release(gate);
        }
    }
}

static unsigned dispatch_pending(link_t *link)
{
    unsigned count = 0;
    uct_pending_req_t *request;

    while (count < MAX_DISPATCHED && (request = pending_pop(link))) {
        ucs_status_t status = request->func(request);

        link->refuses_callback = false;
        if (status != UCS_OK) {
            pending_push(link, request, true);
            if (status != UCS_INPROGRESS) {
                break;
            }
        }
        count++;
    }
    return count;
}

static bool link_has_work(const link_t *link)
{
    return link->first_pending || link->queues[QUEUE_MESSAGES].head ||
           link->queues[QUEUE_STRAYS].head || link->queues[QUEUE_COMPLETIONS].head;
}

static void unlist(iface_t *iface, link_t *link)
{
    link_t **place = &iface->active;
    while (*place && *place != link) {
        place = &(*place)->next_active;
    }
    if (*place) {
        *place = link->next_active;
    }
    link->is_active = false;
}

/* Runs inside UCX's own progress, under the worker's lock. */
static unsigned drive_links(void *argument)
{
    iface_t *iface = argument;
    unsigned count = 0;
    uint64_t now = iface->active ? clock_now() : 0;
    INSIDE_GATE(iface->active ? iface->gate : NULL);

    /* A link that a callback unlists ends the walk early; the next one goes on. */
    for (link_t *link = iface->active; link && link->iface == iface; link = link->next_active) {
        link->dispatcher = &thread_state;
        count += release_due(link, QUEUE_COUNT, now, false);
        if (now >= link->refused_until) {
            count += dispatch_pending(link);
        }
        pthread_mutex_lock(&lock);
        link->dispatcher = NULL;
        link->refuses_callback = false;
        if (link->iface == iface && !link_has_work(link) && now >= link->refused_until) {
            unlist(iface, link);
        }
        pthread_mutex_unlock(&lock);
    }
    return count;
}

static void activate(link_t *link)
{
    iface_t *iface = link->iface;

    pthread_mutex_lock(&lock);
    if (!link->is_active) {
        link->is_active = true;
        link->next_active = iface->active;
        iface->active = link;
    }
    pthread_mutex_unlock(&lock);
    if (!atomic_exchange(&iface->is_driven, true)) {
        REAL(uct_worker_progress_register_safe)
        (iface->worker, drive_links, iface, 0, &iface->driver);
    }
}

void link_enqueue(link_t *link, queue_id_t queue, waiting_t *item)
{
    queue_push(&link->queues[queue], item, false);
    activate(link);
}

static bool has_room(const link_t *link, need_t need)
{
    const queue_t *messages = &link->queues[QUEUE_MESSAGES];
    bool is_dispatcher = link->dispatcher == &thread_state;
    uint64_t now = clock_now();

    if ((!is_dispatcher && (link->first_pending || link->dispatcher)) ||
        now < link->refused_until || link->refuses_callback) {
        return false;
    }
    if (need == NEED_MESSAGE) {
        return !link->is_full && messages->bytes < MAX_HELD_BYTES;
    }
    return !messages->head && now >= link_clogged_until(link) &&
           (need != NEED_FLUSH ||
            (!link->queues[QUEUE_STRAYS].head && !link->queues[QUEUE_COMPLETIONS].head));
}

bool link_obstruct(link_t *link, const firing_t *firing)
{
    const effect_t *refusal = firing_for(firing, ACTION_REFUSE);
    const effect_t *clog = firing_for(firing, ACTION_CLOG);

    if (refusal) {
        link->refused_until = clock_after(refusal->duration);
        rest_announce_delay(refusal->duration);
        activate(link);
    }
    if (clog && link->peer != NO_PEER) {
        clogged_until[link->peer] = clock_after(clog->duration);
        links_are_watched = true;
        rest_announce_delay(clog->duration);
    }
    return refusal || clog;
}

/* A message that is held counts as sent, so it must not be taken where the transport would
 * refuse it until the sender progresses. Before its first send, tcp's flush only asks that. */
static bool is_connected(link_t *link)
{
    link->is_connected = link->is_connected ||
                         link->iface->real.ep_flush(link_ep(link), 0, NULL) != UCS_ERR_NO_RESOURCE;
    return link->is_connected;
}

static bool admit(link_t *link, need_t need, const hit_t *hit)
{
    firing_t firing;

    link->answers_busy = false;
    pthread_mutex_lock(&lock);
    bool admitted = has_room(link, need);
    pthread_mutex_unlock(&lock);
    admitted = admitted && (need != NEED_MESSAGE || !point_needs_queues() || is_connected(link));
    if (!admitted || link->is_granted || !hit || !point_is_armed(hit->point)) {
        return admitted;
    }
    link->is_granted = true;
    if (!point_hit(hit, &firing)) {
        return true;
    }
    if (!link_obstruct(link, &firing)) {
        /* BUSY promises room, so it cannot follow a lasting refusal. */
        link->answers_busy = !link->dispatcher;
    }
    return false;
}

bool link_admit(link_t *link, need_t need, const hit_t *hit)
{
    bool admitted = admit(link, need, hit);

    if (hit && hit->point == point_of_send(MESSAGE_GET_REP) && link->owes_get_reply == admitted) {
        link->owes_get_reply = !admitted;
        links_owing_get_replies += admitted ? -1 : 1;
    }
    /* No transport finds new resources while one pending callback runs, and UCP relies on that. */
    if (!admitted && link->dispatcher == &thread_state) {
        link->refuses_callback = true;
    }
    return admitted;
}

static ucs_status_t ep_pending_add(uct_ep_h ep, uct_pending_req_t *request, unsigned flags)
{
    link_t *link = link_of(ep);

    if (!point_needs_queues() || link->iface->is_loopback) {
        ucs_status_t status = link->iface->real.ep_pending_add(ep, request, flags);
        link->is_backlogged = status == UCS_OK;
        return status;
    }
    if (link->answers_busy) {
        link->answers_busy = false;
        return UCS_ERR_BUSY;
    }
    pending_push(link, request, false);
    activate(link);
    return UCS_OK;
}

static void ep_pending_purge(uct_ep_h ep, uct_pending_purge_callback_t callback, void *argument)
{
    link_t *link = link_of(ep);
    uint32_t count = link->pending_count;
    uct_pending_req_t *request;
    INSIDE_GATE(link->iface->gate);

    link->is_backlogged = false;
    link->iface->real.ep_pending_purge(ep, callback, argument);
    /* Counted, because the callback may queue a request here again. */
    while (count-- > 0 && (request = pending_pop(link))) {
        if (callback) {
            callback(request, argument);
        }
    }
}

static void ep_destroy(uct_ep_h ep)
{
    link_t *link = link_of(ep);
    iface_t *iface = link->iface;
    INSIDE_GATE(iface->gate);

    link_drain(link);
    iface->real.ep_destroy(ep);
    link_drain(link); /* the completions that destroying has called */
    pthread_mutex_lock(&lock);
    unlist(iface, link);
    link->first_pending = NULL;
    link->pending_count = 0;
    link->iface = NULL;
    link->generation++;
    pthread_mutex_unlock(&lock);
}

static bool iface_has_work(const iface_t *iface)
{
    bool has_work = false;
    pthread_mutex_lock(&lock);
    for (link_t *link = iface->active; link && !has_work; link = link->next_active) {
        has_work = link_has_work(link);
    }
    pthread_mutex_unlock(&lock);
    return has_work;
}

static ucs_status_t iface_flush(uct_iface_h handle, unsigned flags, uct_completion_t *completion)
{
    const iface_t *iface = pointer_map_find(&ifaces, handle);
    INSIDE_GATE(RELAXED(links_are_watched) ? iface->gate : NULL);

    if (unlikely(iface->active) && !completion && iface_has_work(iface)) {
        return UCS_INPROGRESS;
    }
    return iface->real.iface_flush(handle, flags, completion);
}

static ucs_status_t iface_event_arm(uct_iface_h handle, unsigned events)
{
    const iface_t *iface = pointer_map_find(&ifaces, handle);
    INSIDE_GATE(iface->gate);

    if (iface_has_work(iface)) {
        return UCS_ERR_BUSY;
    }
    thread_state.armed_over_work = false;
    ucs_status_t status = iface->real.iface_event_arm(handle, events);
    return status == UCS_OK && thread_state.armed_over_work ? UCS_ERR_BUSY : status;
}

static void iface_close(uct_iface_h handle)
{
    iface_t *iface = pointer_map_find(&ifaces, handle);

    INSIDE_GATE(iface->gate);

    iface->real.iface_close(handle);
    if (iface->is_driven) {
        REAL(uct_worker_progress_unregister_safe)(iface->worker, &iface->driver);
    }
    /* Endpoints that the transport made and freed by itself. */
    for (link_t *link = NULL; (link = pointer_map_next(&links, link));) {
        if (link->iface == iface) {
            link->iface = NULL;
            link->is_active = false;
        }
    }
    pthread_mutex_lock(&lock);
    iface->active = NULL;
    pthread_mutex_unlock(&lock);
}

void link_install(uct_iface_ops_t *ops)
{
    ops->ep_pending_add = ep_pending_add;
    ops->ep_pending_purge = ep_pending_purge;
    ops->ep_destroy = ep_destroy;
    ops->iface_flush = iface_flush;
    ops->iface_close = iface_close;
    if (ops->iface_event_arm) {
        ops->iface_event_arm = iface_event_arm;
    }
}
