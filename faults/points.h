/* The registry of points: the named places where a fault can act. A point's name is its identity.
 * Its number holds only inside one process, so plans and records carry the names. The built-in
 * points below come first, and others are added as they are met. Any thread may use it. */
#ifndef CHAOS_FAULTS_POINTS_H
#define CHAOS_FAULTS_POINTS_H

#include <stdbool.h>
#include <stdint.h>

#include "faults/actions.h"

/* clang-format off */

/* UCP's active messages: id, value of msg=, point prefix, name in reports. */
#define FOREACH_MESSAGE(X) \
    X(WIREUP,     "wireup",            "ucp/wireup",      "wire-up message") \
    X(EAGER,      "eager",             "ucp/eager",       "eager message") \
    X(SYNC_ACK,   "sync_ack",          "ucp/eager/ack",   "acknowledgement") \
    X(RTS,        "rts",               "ucp/rndv/rts",    "RTS") \
    X(ATS,        "ats",               "ucp/rndv/ats",    "ATS") \
    X(RTR,        "rtr",               "ucp/rndv/rtr",    "RTR") \
    X(DATA,       "rndv_data",         "ucp/rndv/data",   "rendezvous data") \
    X(ATP,        "atp",               "ucp/rndv/atp",    "ATP") \
    X(STREAM,     "stream",            "ucp/stream",      "stream data") \
    X(PUT,        "put",               "ucp/rma/put",     "put") \
    X(GET_REQ,    "get_req get",       "ucp/rma/get_req", "get request") \
    X(GET_REP,    "get_rep",           "ucp/rma/get_rep", "get reply") \
    X(ATOMIC_REQ, "atomic_req atomic", "ucp/amo/req",     "atomic request") \
    X(ATOMIC_REP, "atomic_rep",        "ucp/amo/rep",     "atomic reply") \
    X(CMPL,       "cmpl",              "ucp/rma/cmpl",    "remote completion") \
    X(USER,       "am",                "ucp/am",          "active message") \
    X(OTHER,      "other",             "ucp/other",       "message")

/* Public UCP operations; each has an enter point and a leave point. */
#define FOREACH_API(X) \
    X(PROGRESS, "progress") X(TAG_SEND, "tag_send") X(TAG_RECV, "tag_recv") \
    X(TAG_PROBE, "tag_probe") X(MSG_RECV, "tag_msg_recv") X(PUT, "put") \
    X(GET, "get") X(ATOMIC, "atomic") X(AM_SEND, "am_send") \
    X(AM_RECV, "am_recv_data") X(STREAM_SEND, "stream_send") \
    X(STREAM_RECV, "stream_recv") X(EP_CREATE, "ep_create") \
    X(EP_FLUSH, "ep_flush") X(EP_CLOSE, "ep_close") \
    X(WORKER_FLUSH, "worker_flush") X(FENCE, "worker_fence") \
    X(ARM, "worker_arm") X(WAIT, "worker_wait") \
    X(WORKER_DESTROY, "worker_destroy") X(REQUEST_FREE, "request_free") \
    X(REQUEST_CANCEL, "request_cancel") X(MEM_MAP, "mem_map") \
    X(MEM_UNMAP, "mem_unmap") X(RKEY_UNPACK, "rkey_unpack") \
    X(RKEY_DESTROY, "rkey_destroy")

/* Every other point, in any order: id, name, flags, actions, values of msg=, where it is. */
#define FOREACH_PLACE(X) \
    X(EP_PUT, "uct/ep/put", POINT_LINK, \
      ACTIONS_ON_LINK, "put", "a transport's own put") \
    X(EP_GET, "uct/ep/get", POINT_LINK, \
      ACTIONS_ON_LINK, "get", "a transport's own get") \
    X(EP_ATOMIC, "uct/ep/atomic", POINT_LINK, \
      ACTIONS_ON_LINK, "atomic", "a transport's own atomic") \
    X(EP_FLUSH, "uct/ep/flush", POINT_LINK | POINT_RACY, \
      ACTIONS_ON_LINK, "flush", "the flush of one lane") \
    X(DONE_SEND, "uct/completion/am", POINT_LINK, \
      ACTIONS_ON_COMPLETION | CAN(DUPLICATE), "am", "a zero-copy send completes") \
    X(DONE_PUT, "uct/completion/put", POINT_LINK, \
      ACTIONS_ON_COMPLETION | CAN(DUPLICATE), "put", "a put completes") \
    X(DONE_GET, "uct/completion/get", POINT_LINK, \
      ACTIONS_ON_COMPLETION | CAN(DUPLICATE), "get", "a get completes") \
    X(DONE_ATOMIC, "uct/completion/atomic", POINT_LINK, \
      ACTIONS_ON_COMPLETION | CAN(DUPLICATE), "atomic", "a fetching atomic completes") \
    X(DONE_FLUSH, "uct/completion/flush", POINT_LINK | POINT_RACY, \
      ACTIONS_ON_COMPLETION | CAN(DUPLICATE), "flush", "a flush completes") \
    X(FLUSH_EPOCH, "ucp/flush/epoch", POINT_PEER | POINT_SIZE, \
      ACTIONS_ANYWHERE | CAN(STALL_PEER), "", "the first put or get that the next flush will wait for") \
    X(WIREUP_PROGRESS, "ucp/wireup/progress", 0, \
      ACTIONS_ANYWHERE, "", "a worker's first progress") \
    X(MEM_REG, "uct/md/reg", POINT_SIZE, \
      ACTIONS_ON_CALL, "", "memory is registered") \
    X(MEM_DEREG, "uct/md/dereg", 0, \
      ACTIONS_ON_CALL | CAN(CORRUPT), "", "memory is deregistered") \
    X(ASYNC_ADD, "ucs/async/add", 0, \
      ACTIONS_ON_CALL, "", "an event handler is registered") \
    X(SOCKET_WRITE, "sys/socket/write", POINT_PEER | POINT_SIZE | POINT_RACY, \
      ACTIONS_ON_SOCKET | CAN(FILL), "", "UCX writes to a socket") \
    X(SOCKET_READ, "sys/socket/read", POINT_PEER | POINT_SIZE | POINT_RACY, \
      ACTIONS_ON_SOCKET, "", "UCX reads from a socket") \
    X(SOCKET_CONNECT, "sys/socket/connect", 0, \
      ACTIONS_ON_CALL, "", "UCX connects a socket") \
    X(SOCKET_ACCEPT, "sys/socket/accept", 0, \
      ACTIONS_ON_CALL, "", "UCX accepts a connection") \
    X(CMA, "sys/cma", POINT_SIZE, \
      ACTIONS_ON_CALL, "", "process_vm_readv or process_vm_writev") \
    X(SHM_UNLINK, "sys/shm/unlink", 0, \
      ACTIONS_ON_CALL, "", "UCX unlinks a shared-memory file") \
    X(FIU, "fiu", 0, \
      ACTIONS_ON_CALL & ~CAN(PAUSE), "", "a libfiu point of the program, or of libfiu's POSIX preload") \
    X(MPOOL_GROW, "ucs/mpool/grow", POINT_POOL | POINT_SIZE, \
      ACTIONS_ON_CALL, "", "a pool allocates a chunk") \
    X(MPOOL_PUT, "ucs/mpool/put", POINT_INNER | POINT_TRAPPED | POINT_POOL | POINT_RACY, \
      ACTIONS_ANYWHERE | CAN(SHUFFLE) | CAN(POISON) | CAN(DUPLICATE), "", "an object returns to its pool") \
    X(MPOOL_WINDOW, "ucs/mpool/put/window", POINT_INNER | POINT_TRAPPED | POINT_POOL | POINT_RACY, \
      ACTIONS_ANYWHERE | CAN(RACE), "", "between reading and writing a free list's head") \
    X(ASYNC_DISPATCH, "ucs/async/dispatch", POINT_INNER | POINT_RACY, \
      ACTIONS_ANYWHERE | CAN(HOLD), "", "the async thread is about to run a handler") \
    X(RCACHE_GC, "ucs/rcache/gc", POINT_INNER | POINT_TRAPPED | POINT_RACY, \
      ACTIONS_ANYWHERE | CAN(HOLD), "", "the registration cache is about to collect garbage") \
    X(MM_ATTACH, "uct/mm/attach", POINT_INNER | POINT_TRAPPED | POINT_PEER | POINT_SIZE, \
      ACTIONS_ON_CALL, "", "a peer's segment is attached") \
    X(MM_CLAIMED, "uct/mm/fifo/claimed", POINT_INNER | POINT_TRAPPED | POINT_PEER, \
      ACTIONS_ANYWHERE, "", "a FIFO slot is claimed and not yet published") \
    X(MM_DRAINED, "uct/mm/fifo/drained", POINT_INNER | POINT_TRAPPED | POINT_RACY, \
      ACTIONS_ANYWHERE | CAN(AGE), "", "the receiver has emptied its FIFO") \
    X(PROGRESS_GUARD, "ucp/worker/progress/guard", POINT_INNER | POINT_TRAPPED, \
      ACTIONS_ANYWHERE, "", "just inside the guard against concurrent progress") \
    X(FLUSH_PROGRESS, "ucp/flush/progress", POINT_INNER | POINT_TRAPPED | POINT_RACY, \
      ACTIONS_ANYWHERE, "", "an endpoint flush is about to visit its lanes") \
    X(PML_START, "pml/persistent/start", POINT_PML, \
      ACTIONS_ANYWHERE, "", "MPI_Start has reset a request") \
    X(PML_LINK, "pml/persistent/link", POINT_PML, \
      ACTIONS_ANYWHERE, "", "MPI_Start, between the completion test and the link") \
    X(PML_COMPLETE, "pml/persistent/complete", POINT_PML, \
      ACTIONS_ANYWHERE, "", "a persistent request completes") \
    X(PML_FREE, "pml/persistent/free", POINT_PML, \
      ACTIONS_ANYWHERE | CAN(RACE), "", "MPI_Request_free, between reading and detaching the UCP request") \
    X(PML_RETURN, "pml/persistent/return", POINT_PML, \
      ACTIONS_ANYWHERE | CAN(AUDIT), "", "a persistent request returns to its free list") \
    X(VERBS_POST, "verbs/post", POINT_VERBS | POINT_SIZE | POINT_RACY, \
      ACTIONS_ON_CALL | CAN(RESET), "", "ibv_post_send takes a work request") \
    X(VERBS_PACKET, "verbs/ud/packet", POINT_VERBS | POINT_SIZE | POINT_RACY, \
      ACTIONS_ON_PACKET, "", "a UD packet leaves") \
    X(VERBS_SENT, "verbs/wc/send", POINT_VERBS | POINT_RACY, \
      ACTIONS_ON_COMPLETION, "", "ibv_poll_cq gives a completion of the send queue") \
    X(VERBS_RECEIVED, "verbs/wc/recv", POINT_VERBS | POINT_SIZE | POINT_RACY, \
      ACTIONS_ON_COMPLETION, "", "ibv_poll_cq gives a receive completion") \
    X(VERBS_REG, "verbs/mr/reg", POINT_VERBS | POINT_SIZE, \
      ACTIONS_ON_CALL, "", "ibv_reg_mr") \
    X(VERBS_DEREG, "verbs/mr/dereg", POINT_VERBS, \
      ACTIONS_ON_CALL, "", "ibv_dereg_mr") \
    X(UCP_INIT, "ucp/init", POINT_JOINT, \
      CAN(CONFIGURE), "", "UCP starts, with its settings") \
    X(CALL_ENTER, "call/enter", POINT_AT_SITE, \
      ACTIONS_ANYWHERE, "", "the program is about to call MPI, OpenSHMEM or UCP; not a poll that follows a failed one") \
    X(CALL_LEAVE, "call/leave", POINT_AT_SITE, \
      ACTIONS_ANYWHERE, "", "such a call has returned; not a poll that found nothing") \
    X(MPI_INIT, "mpi/init", POINT_MPI | POINT_JOINT, \
      CAN(CHECK), "", "MPI has started") \
    X(MPI_SEND, "mpi/send", POINT_MPI | POINT_SIZE, \
      ACTIONS_ANYWHERE, "", "a send of any mode begins") \
    X(MPI_STANDARD_SEND, "mpi/send/standard", POINT_MPI | POINT_SIZE, \
      CAN(UNBUFFER), "", "MPI_Send, MPI_Isend or MPI_Send_init chooses whether to buffer") \
    X(MPI_RECEIVE, "mpi/receive", POINT_MPI | POINT_SIZE, \
      ACTIONS_ANYWHERE, "", "a receive begins") \
    X(MPI_WILDCARD, "mpi/wildcard", POINT_MPI, \
      CAN(STEER), "", "a receive or a probe with MPI_ANY_SOURCE chooses its sender") \
    X(MPI_PROBE, "mpi/probe", POINT_MPI, \
      CAN(HOLD), "", "MPI_Iprobe or MPI_Improbe finds a message") \
    X(MPI_REQUEST, "mpi/request", POINT_MPI, \
      CAN(HOLD), "", "a request becomes active") \
    X(MPI_RESULT, "mpi/result", POINT_MPI | POINT_SIZE, \
      CAN(POSTPONE), "", "a non-blocking receive, collective or get is given its buffer") \
    X(MPI_ENTER, "mpi/collective/enter", POINT_MPI, \
      ACTIONS_ANYWHERE, "", "a collective call begins") \
    X(MPI_SYNC, "mpi/collective/sync", POINT_MPI | POINT_JOINT, \
      CAN(SYNCHRONISE), "", "the members of a collective choose whether to wait for each other") \
    X(MPI_LEAVE, "mpi/collective/leave", POINT_MPI, \
      ACTIONS_ANYWHERE, "", "a blocking collective is about to return") \
    X(MPI_UPDATE, "mpi/rma/update", POINT_MPI | POINT_SIZE, \
      ACTIONS_ANYWHERE | CAN(POSTPONE), "", "a put or an accumulate begins") \
    X(MPI_RMA_SYNC, "mpi/rma/sync", POINT_MPI, \
      ACTIONS_ANYWHERE, "", "a flush, an unlock or a fence is about to complete operations") \
    X(SHMEM_PUT, "shmem/put", POINT_AT_SITE | POINT_PEER | POINT_SIZE, \
      ACTIONS_ANYWHERE | CAN(POSTPONE), "", "a put of OpenSHMEM begins") \
    X(SHMEM_LEAVE, "shmem/collective/leave", 0, \
      ACTIONS_ANYWHERE, "", "a collective call of OpenSHMEM is about to return") \
    X(THREAD_START, "thread/start", 0, \
      ACTIONS_ANYWHERE, "", "a thread of the program begins") \
    X(THREAD_CODE, "thread/code", 0, \
      CAN(PREEMPT), "", "one of several threads has touched shared memory, or returned from a call") \
    X(THREAD_CLAIM, "thread/claim", 0, \
      ACTIONS_ANYWHERE, "", "an OpenMP thread is about to claim a `single` or a section") \
    X(THREAD_WORK, "thread/work", 0, \
      ACTIONS_ANYWHERE, "", "a thread begins an OpenMP task, or its share of a parallel region that another has opened") \
    X(UCP_OWN_WORKER, "ucp/own/worker", POINT_JOINT, \
      CAN(CHECK), "", "the program has made a UCP worker of its own") \
    X(UCP_OWN_PUT, "ucp/own/put", POINT_AT_SITE | POINT_PEER | POINT_SIZE, \
      CAN(POSTPONE), "", "the program itself begins a UCP put") \
    X(MPI_CALL, "mpi/call", POINT_MPI, \
      CAN(FAIL), "", "an MPI call that communicates or waits begins") \
    X(MPI_TAG, "mpi/tag", POINT_MPI, \
      CAN(LIMIT), "", "a send, a receive or a probe has its tag checked") \
    X(MPI_WRITE, "mpi/file/write", POINT_MPI | POINT_SIZE, \
      CAN(POSTPONE), "", "a blocking write of MPI-IO begins") \
    X(MPI_MEMORY, "mpi/memory", POINT_MPI | POINT_SIZE, \
      CAN(CHECK), "", "a buffer or a window's memory is handed to MPI") \
    X(FILE_ENTER, "file/enter", POINT_AT_SITE | POINT_PATH, \
      ACTIONS_ANYWHERE, "", "the program is about to open, test, read, change or remove a file") \
    X(FILE_LEAVE, "file/leave", POINT_AT_SITE | POINT_PATH, \
      ACTIONS_ANYWHERE, "", "such a call has returned") \
    X(FILE_WRITE, "file/write", POINT_AT_SITE | POINT_PATH | POINT_SIZE, \
      ACTIONS_ON_CALL, "", "bytes are about to go to a file; for stdio, as its buffer is flushed") \
    X(FILE_SYNC, "file/sync", POINT_AT_SITE | POINT_PATH, \
      ACTIONS_ON_CALL, "", "fsync or fdatasync begins") \
    X(FILE_RENAME, "file/rename", POINT_AT_SITE | POINT_PATH, \
      ACTIONS_ON_CALL, "", "a file is about to get the name that path= matches") \
    X(CLOCK_READ, "clock/read", POINT_AT_SITE, \
      CAN(SKEW), "", "the program reads the time") \
    X(HOST_START, "host/start", POINT_JOINT, \
      CAN(CONFIGURE), "", "a rank starts on its host") \
    X(HOST_QUERY, "host/query", 0, \
      0, "", "the program asks about its host, or shares a file that is local to it")

typedef enum {
#define X(id, ...) MESSAGE_##id,
    FOREACH_MESSAGE(X)
#undef X
    MESSAGE_COUNT
} message_t;

typedef enum {
#define X(id, ...) API_##id,
    FOREACH_API(X)
#undef X
    API_COUNT
} api_t;

typedef enum {
    POINT_FIRST_SEND  = 0,
    POINT_FIRST_RECV  = MESSAGE_COUNT,
    POINT_FIRST_ENTER = 2 * MESSAGE_COUNT,
    POINT_FIRST_LEAVE = POINT_FIRST_ENTER + API_COUNT,
    POINT_LAST_LEAVE  = POINT_FIRST_LEAVE + API_COUNT - 1,
#define X(id, ...) POINT_##id,
    FOREACH_PLACE(X)
#undef X
    POINT_FIRST_ADDED,
    POINT_NONE = 255
} point_t;

/* clang-format on */

enum {
    POINT_PEER = 1 << 0,   /* knows the rank at the other end */
    POINT_SIZE = 1 << 1,   /* knows a size */
    POINT_POOL = 1 << 2,   /* knows a pool's name */
    POINT_INNER = 1 << 3,  /* needs the instrumented UCX */
    POINT_PML = 1 << 4,    /* needs the instrumented pml/ucx */
    POINT_QUEUED = 1 << 5, /* acts through an endpoint's queues */
    POINT_VERBS = 1 << 6,  /* needs an RDMA device */
    POINT_RACY = 1 << 7,   /* how often it is hit depends on timing */
    POINT_MPI = 1 << 8,    /* in the MPI wrappers; needs an ABI that we know */
    POINT_JOINT = 1 << 9,  /* all ranks must decide alike there, so no filter may tell them apart */
    POINT_TRAPPED = 1 << 10, /* or else a UCX with debug information, where it is a trap */
    POINT_AT_SITE = 1 << 11, /* like an MPI point, it is counted for each call site */
    POINT_PATH = 1 << 12,    /* knows the path of a file */
    POINT_LINK = POINT_PEER | POINT_SIZE | POINT_QUEUED
};

enum { POINT_MAX = 256, MAX_ADDED_POINTS = 64, POINT_NAME_SIZE = 128 };

/* The points that a program marks with chaos.h are named so. */
#define USER_POINT_PREFIX "user/"
/* And those that at= makes, with the place after it. */
#define PLACE_PREFIX "at/"

/* The names of the added points, in the order of their numbers. */
typedef char added_points_t[MAX_ADDED_POINTS][POINT_NAME_SIZE];

typedef struct {
    const char *name;
    unsigned flags;
    action_set_t actions;
    const char *messages; /* the values of msg= that select it */
    const char *help;
} point_info_t;

typedef struct {
    uint64_t words[POINT_MAX / 64];
} point_set_t;

point_t point_count(void);
const point_info_t *point_info(point_t point);
/* POINT_NONE for an unknown name. */
point_t point_find(const char *name);
/* Finds a point, or adds one of the program's own. POINT_NONE if the name is no such point's, or
 * too long, or if there are too many. */
point_t point_register(const char *name);
void point_list_added(added_points_t names);
/* Our number for `point` of a process that had added `names`; POINT_NONE if there can be none. */
point_t point_import(point_t point, const added_points_t names);
point_set_t point_set_import(const point_set_t *set, const added_points_t names);

/* The points that match any of the globs, parted by spaces or commas. */
point_set_t point_set_matching(const char *globs);

/* The text after at=, or NULL for any other point. */
const char *point_place(point_t point);

/* Is `word` one of the space-separated `words`? */
bool word_listed(const char *words, const char *word);

const char *message_title(message_t message);

/* A rank that spins on an RMA lock exchanges these without end. */
static inline bool message_may_be_spin(message_t message)
{
    return 1U << message &
           (1U << MESSAGE_ATOMIC_REQ | 1U << MESSAGE_ATOMIC_REP | 1U << MESSAGE_CMPL);
}

static inline point_t point_of_send(message_t message)
{
    return (point_t)(POINT_FIRST_SEND + (int)message);
}

static inline point_t point_of_recv(message_t message)
{
    return (point_t)(POINT_FIRST_RECV + (int)message);
}

static inline point_t point_of_enter(api_t api)
{
    return (point_t)(POINT_FIRST_ENTER + (int)api);
}

static inline point_t point_of_leave(api_t api)
{
    return (point_t)(POINT_FIRST_LEAVE + (int)api);
}

/* An idle rank goes on hitting these, so a hit is no sign of progress. */
static inline bool point_is_polled(point_t point)
{
    return point == point_of_enter(API_PROGRESS) || point == point_of_leave(API_PROGRESS) ||
           point == point_of_enter(API_TAG_PROBE) || point == point_of_leave(API_TAG_PROBE) ||
           point == POINT_PROGRESS_GUARD;
}

static inline bool point_set_has(const point_set_t *set, point_t point)
{
    return (set->words[point / 64] >> (point % 64)) & 1;
}

static inline void point_set_add(point_set_t *set, point_t point)
{
    set->words[point / 64] |= UINT64_C(1) << (point % 64);
}

static inline bool point_set_is_empty(const point_set_t *set)
{
    return (set->words[0] | set->words[1] | set->words[2] | set->words[3]) == 0;
}

#endif
