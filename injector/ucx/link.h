/* A link is one UCT endpoint with the queues that faults need.
 *
 * It keeps UCT's promises while it delays things: messages leave in order,
 * nothing overtakes a pending request, a flush waits for all that is held, and
 * an interface with work left is never armed for sleep.
 *
 * Once any fault may act on links, pending requests wait here and not in the
 * transport, whose queue cannot take a refusal that it did not make itself.
 *
 * One lock guards the queues of all links against UCX's async thread. It is
 * never held across a call into UCX. Whoever calls the transport, other than on
 * the plain path, does so inside the interface's gate. */
#ifndef CHAOS_UCX_LINK_H
#define CHAOS_UCX_LINK_H

#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/ucx/gate.h"
#include "injector/ucx/headers.h"
#include "injector/ucx/wire.h"

#include <uct/api/uct.h>

typedef struct link link_t;

typedef struct {
    uct_am_callback_t callback;
    void *argument;
    uint8_t id;
    uint8_t message;
} handler_t;

typedef struct {
    pointer_node_t node;
    uct_iface_ops_t real;
    uct_worker_h worker;
    gate_t *gate;
    size_t max_bcopy, address_length, ep_address_length;
    uint8_t worker_number;
    bool is_programs;      /* its messages are the program's own, and not UCP's */
    bool connects_lazily;  /* tcp: an endpoint takes nothing until progress has connected it */
    bool takes_async_lock; /* to send; a thread that holds it may be waiting at the gate */
    bool is_loopback;      /* delivers inside the send call, so it is left alone */
    atomic_bool is_driven;
    uct_worker_cb_id_t driver;
    link_t *active; /* the links that have something queued */
    handler_t handlers[WIRE_IDS];
} iface_t;

/* Something that waits in a link until its time has come. */
typedef struct waiting {
    struct waiting *next;
    uint64_t due;
    uint64_t quiet_ticket; /* 0, or with it the item is also due once no rank can move */
    size_t bytes;
    /* Frees the item, unless it returns false to stay queued. With `last`, the
     * endpoint is going away and it must not stay. */
    bool (*release)(link_t *link, struct waiting *item, bool last);
} waiting_t;

typedef struct {
    waiting_t *head, *tail;
    uint32_t count;
    size_t bytes;
} queue_t;

typedef enum {
    QUEUE_MESSAGES, /* in order; all later traffic waits behind them */
    QUEUE_STRAYS,   /* duplicates and reordered messages */
    QUEUE_COMPLETIONS,
    QUEUE_COUNT
} queue_id_t;

struct link {
    pointer_node_t node;
    iface_t *iface; /* NULL after the endpoint is destroyed */
    int32_t peer;
    uint8_t peer_worker;
    atomic_bool is_active;
    bool is_granted;       /* the next operation has had its hit already */
    bool answers_busy;     /* to the next pending_add */
    bool refuses_callback; /* it has refused the pending request that is running */
    bool is_connected;
    bool owes_get_reply; /* it has refused one */
    bool is_full;        /* the transport refused the first held message */
    bool is_backlogged;  /* requests wait in the transport's own queue */
    bool is_wiring_up;   /* a wire-up message was refused */
    uint32_t generation;
    _Atomic uint32_t completions;
    uint64_t refused_until;
    link_t *next_active;
    const void *dispatcher; /* the thread that is running the queues */
    queue_t queues[QUEUE_COUNT];
    uct_pending_req_t *first_pending, *last_pending;
    uint32_t pending_count;
};

typedef enum { NEED_MESSAGE, NEED_OPERATION, NEED_FLUSH } need_t;

extern INTERNAL pointer_map_t links, ifaces;
/* Set for good once a link is clogged or the courier runs: no operation is plain after that. */
extern INTERNAL atomic_bool links_are_watched;

extern INTERNAL _Atomic int links_owing_get_replies;

/* Starts afresh for a new endpoint. */
COLD link_t *link_open(uct_ep_h ep, int32_t peer);

static inline link_t *link_if_known(uct_ep_h ep)
{
    link_t *link = pointer_map_find(&links, ep);

    return likely(link && link->iface && link->iface->node.key == ep->iface) ? link : NULL;
}

static inline link_t *link_of(uct_ep_h ep)
{
    link_t *link = link_if_known(ep);

    return likely(link) ? link : link_open(ep, NO_PEER);
}

/* The id by which a message is classed and read. */
static inline uint8_t iface_wire_id(const iface_t *iface, uint8_t id)
{
    return unlikely(iface->is_programs) ? AM_ID_AM_SINGLE : id;
}

static inline uct_ep_h link_ep(const link_t *link)
{
    return (uct_ep_h)link->node.key;
}

/* May the operation go straight to the transport? */
static inline bool link_is_plain(const link_t *link, point_t point)
{
    return likely(!(RELAXED(point_gates[point]) | RELAXED(link->is_active) |
                    RELAXED(links_are_watched))) ||
           link->iface->is_loopback;
}

/* False means UCS_ERR_NO_RESOURCE. An operation is one hit however often it
 * is retried, until the caller clears `is_granted`. `hit` is NULL for one that has no point. */
bool link_admit(link_t *link, need_t need, const hit_t *hit);

/* Carries out a firing's back-pressure and clogging; true if it had any. */
bool link_obstruct(link_t *link, const firing_t *firing);

/* Until when nothing may leave for this link's peer; 0 if it never was so. */
uint64_t link_clogged_until(const link_t *link);

void link_enqueue(link_t *link, queue_id_t queue, waiting_t *item);

/* For the courier: sends the messages that were due by `time`, where no thread is in the gate. */
void links_send_overdue(uint64_t time);
/* Releases all that is held, due or not. */
void link_drain(link_t *link);

/* Puts the link's own pending queue, flush and wake-up logic into `ops`. */
void link_install(uct_iface_ops_t *ops);

#endif
