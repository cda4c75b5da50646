/* What a rank says about itself, in a file mapped on its own host.
 *
 * Only the rank writes, and no reader waits for it. A reader may see an entry
 * half written, or one that the program has scribbled on, so it copies first
 * and checks every index after. The rank itself masks each index that it reads
 * back. Runs store these structures, with their sizes, so one may grow at its
 * end. Any other change needs a new RECORD_VERSION and a reader for the old. */
#ifndef CHAOS_PROTOCOL_RECORD_H
#define CHAOS_PROTOCOL_RECORD_H

#include "protocol/board.h"
#include "protocol/calls.h"
#include "protocol/sites.h"

#define RECORD_PREFIX "rank-"
#define COMMS_PREFIX  "comms-" /* an array of comm_entry_t, which grows as needed */
#define RECORD_MAGIC  UINT64_C(0x314345524f414843)

enum {
    RECORD_VERSION = 2,
    MAX_THREADS = 64,
    MAX_SERVICE_THREADS = 32,
    MAX_OPS = 4096,
    MAX_EVENTS = 2048,
    MAX_FIRINGS = 64,
    MAX_COMMS = 1 << 20, /* as many as pml/ucx can have */
    COLLECTIVE_HISTORY = 16,
    FREED_COMMS_KEPT = 64,
    MAX_LOCKS = 32,
    MAX_UNEXPECTED = 32,
    MAX_STUCK_LINKS = 32,
    MAX_POOLS = 32,
    MAX_PREEMPTED = 8,
    MAX_PREEMPTED_THREADS = 8,
    MAX_JOINERS =
        256, /* processes that join the run after this one's job, and get messages from it */
    MAX_TEMP_FILES = 8,
    TEMP_PATH_SIZE = 192,
    MAX_FRAMES = 64,
    MAX_AWAITED = 256,
    MESSAGE_SLOTS = 32,
    CONTEXT_BITS = 20,       /* the low end of a tag under pml/ucx */
    MPICH_SOURCE_SHIFT = 32, /* in a tag under ch4:ucx */
    MPICH_CONTEXT_SHIFT = 48,
    NO_PEER = -1
};

/* How a rank ended. The first one noted stays. */
typedef enum {
    END_NONE,
    END_EXIT,     /* code: the exit status */
    END_SIGNAL,   /* code: the signal, or 0 for a sanitizer's report */
    END_ABORT,    /* MPI_Abort or an MPI error handler; code: its argument */
    END_CORRUPT,  /* a data or integrity check failed */
    END_INJECTED, /* killed by a fault */
    END_COUNT
} end_kind_t;

typedef struct {
    uint32_t kind;
    _Atomic uint32_t complete; /* the frames are there too */
    int32_t code, tid;
    uint64_t time;
    uint32_t frame_count;
    uint32_t unused;
    uint64_t frames[MAX_FRAMES];
    char message[512];
} ending_t;

typedef struct {
    uint64_t activity;    /* grows with each thing that counts as progress */
    uint64_t polls;       /* calls of progress that found nothing to do */
    uint64_t object;      /* handle of the communicator or window */
    int32_t peer, tag;    /* as passed to the call */
    uint16_t call;        /* the call that it is in */
    uint16_t polled_call; /* its last call that came back empty-handed */
    uint32_t serial;      /* counts calls, to tie operations to one */
    int32_t tid;
    uint16_t parked;
    uint16_t is_progressing; /* in a ucp_worker_progress that has not entered its worker's gate */
    uint64_t paused_until;
    uint16_t paused_point, paused_spec;

    /* Kept only while the watcher measures: see injector/runtime/idle.h. */
    uint16_t repeats;           /* samples in a row that found its loop in a state seen before */
    uint8_t is_napping;         /* in sleep() or the like, outside MPI */
    uint8_t is_bystander;       /* it has never used MPI or UCP */
    uint32_t naps, clock_reads; /* the second also counts between any two polls */
    uint64_t tight_time;        /* spent polling with no work in between */
    uint64_t work_time;         /* between polls, in gaps too long for a bare loop */
    uint64_t worker;            /* the last that it polled before it parked, counted from 1 */
    uint64_t site;              /* of its MPI call */
    uint64_t unused[3];         /* so that no two threads share a cache line */
} thread_entry_t;

/* An MPI request that a thread waits for, and that has not completed. */
typedef struct {
    uint64_t request, object;
    uint64_t site;     /* the return address of the call that posted it */
    uint64_t sequence; /* of a collective, on its object */
    int32_t peer, tag;
    uint16_t call; /* that posted it; CALL_nothing if that was not seen */
    uint8_t thread;
    uint8_t unused[5];
} awaited_entry_t;

typedef enum {
    OP_SEND,
    OP_SYNC_SEND,
    OP_RECV,
    OP_MATCHED_RECV,
    OP_PUT,
    OP_GET,
    OP_ATOMIC,
    OP_FLUSH,
    OP_CLOSE,
    OP_STREAM_SEND,
    OP_STREAM_RECV,
    OP_AM,
    OP_KIND_COUNT
} op_kind_t;

/* A UCP request that has not been released. */
typedef struct {
    uint64_t request; /* 0: the entry is free */
    uint64_t tag, tag_mask, bytes;
    int32_t peer;
    uint32_t serial;
    uint8_t kind, thread;
    uint8_t completed;           /* as of the last refresh */
    uint8_t worker, peer_worker; /* counted from 1 in their processes; 0 if not known */
    uint8_t unused[3];
} op_entry_t;

typedef enum { EVENT_NONE, EVENT_SENT, EVENT_RECEIVED } event_kind_t;

typedef struct {
    uint64_t time;
    uint64_t id; /* the request that a rendezvous message speaks of */
    uint64_t tag, bytes;
    int32_t peer;
    uint8_t kind, message;
    uint8_t worker, peer_worker; /* as in op_entry_t */
} event_t;

typedef struct {
    uint64_t time, hit;
    int32_t peer;
    uint16_t spec, point;
} firing_entry_t;

typedef struct {
    uint64_t site;
    int32_t root; /* NO_PEER where it has none */
    uint16_t call;
    uint16_t unused;
} collective_entry_t;

/* The handle in the copy that a rank keeps of an entry which it has freed. */
#define FREED_HANDLE UINT64_MAX

/* Whatever has members that make collective calls in one order: a communicator, a window, a file
 * or a persistent collective. */
typedef struct {
    uint64_t handle;      /* 0: the entry is free */
    uint64_t id;          /* the same on all its members */
    uint64_t collectives; /* how many this rank has entered */
    int32_t context;      /* as found in UCP tags; -1 if it has none, or that is not known */
    int32_t rank;
    uint16_t last_collective;
    uint8_t is_inter, side;
    uint32_t inside; /* how many threads are in a collective call on it */
    collective_entry_t history[COLLECTIVE_HISTORY]; /* by sequence number, counted from 1 */
    collective_entry_t overlap[2];                  /* the first two that were in at once */
    int32_t partner; /* a member of the group of the latest MPI_Win_start or MPI_Win_post */
    int32_t partner_count;
    uint32_t has_strangers; /* some members are of another job */
    uint32_t members;       /* of both sides; 0 if that is not known */
} comm_entry_t;

typedef struct {
    uint64_t window; /* 0: the entry is free */
    int32_t target;  /* NO_PEER: all of them */
    uint32_t exclusive;
} lock_entry_t;

typedef struct {
    uint64_t tag, bytes;
} unexpected_entry_t;

/* An endpoint with unfinished business. */
typedef struct {
    int32_t peer;
    uint32_t pending, held, completions;
    uint32_t wiring_up;
} link_entry_t;

typedef struct {
    _Atomic uint64_t reached, fired;
} counter_t;

typedef struct {
    char name[56];
    uint64_t grown;
} pool_entry_t;

enum {
    RANK_HAS_WORKER = 1 << 0,
    RANK_INSTRUMENTED = 1 << 1,
    RANK_HAS_PML_POINTS = 1 << 2,
    RANK_HAS_SHIM = 1 << 3,
    RANK_FINALIZED = 1 << 4,
    RANK_EASED = 1 << 5,
    RANK_FROZEN = 1 << 6,      /* stopped by a fault */
    RANK_UCX_REFUSED = 1 << 7, /* a layout that the injector does not know */
    RANK_THREAD_OVERFLOW = 1 << 8,
    RANK_OP_OVERFLOW = 1 << 9,
    RANK_USES_LOOP = 1 << 10,
    RANK_USES_NETWORK = 1 << 11,
    RANK_STARVES_WORKER = 1 << 12, /* it polls, but never MPI's worker for tagged messages */
    RANK_ONE_MPI_THREAD = 1 << 13, /* MPI was started below MPI_THREAD_MULTIPLE */
    RANK_AWAITED_OVERFLOW = 1 << 14,
    RANK_USES_MPI = 1 << 15,
    RANK_HOLDS_PUT = 1 << 16, /* late_put keeps one from its target */
    RANK_SWAPS = 1 << 17, /* with Open MPI 4's MPI_Get_accumulate, which is a get and then a put */
    RANK_PUT_OVERTOOK =
        1 << 18, /* a put arrived while the reply to a get had yet to read its data */
    RANK_UCX_UNTESTED = 1 << 19,
    RANK_IS_BARE = 1 << 20, /* no launcher started it */
    RANK_SERVES = 1 << 21,  /* --server did */
    RANK_WAS_SPAWNED = 1 << 22,
    RANK_MEETS_OTHER_JOB = 1 << 23, /* through accept, connect or join */
    RANK_USES_SHMEM = 1 << 24,
    RANK_CAN_REENTER = 1 << 25,     /* its main() could run again */
    RANK_LEFT_MESSAGE = 1 << 26,    /* a round of main() ended with one that nobody had received */
    RANK_WRITE_WAITS = 1 << 27,     /* UCX has yet to repeat a write that a socket refused */
    RANK_POLLS_NO_WORKER = 1 << 28, /* it spins on a window, and that never progresses UCX */
    RANK_IS_SINGLETON = 1 << 29,    /* its MPI did not find the job that the launcher started */
    RANK_IS_MPICH = 1 << 30         /* the last bit that an enum has; more need another field */
};

/* A call of the program's that a report should point at. It can be named after the rank has gone.
 */
typedef struct {
    uint64_t time;   /* 0: there is none */
    uint64_t offset; /* of the return address, in `module` */
    uint32_t spec;
    char call[36], module[208], text[160];
} remark_t;

typedef enum {
    REMARK_FREEDOM,     /* the latest on which a fault acted; text: what it did */
    REMARK_VIOLATION,   /* one that failed an audit; text: the usual fix */
    REMARK_COUNTERPART, /* what that one collided with */
    REMARK_PAUSE, /* the latest place at which a thread was paused; text: what went on meanwhile */
    REMARK_COUNT
} remark_kind_t;

/* What a violation is. Its remark has this in place of a SPEC. */
typedef enum {
    BREACH_FORBIDDEN,
    BREACH_THREAD_LEVEL,
    BREACH_EXHAUSTS,
    BREACH_UNRECEIVED,
    BREACH_COUNT
} breach_t;

/* The program's own line above a call that a library makes: one of Python, or else one of the
 * executable, whose path `script` then holds. With an empty path there is none. */
typedef struct {
    script_line_t script;
    uint64_t offset;
} origin_t;

/* What a rank holds after a round of main(). */
typedef enum { HELD_MEMORY, HELD_FILES, HELD_THREADS, HELD_HANDLES, HELD_COUNT } held_t;

/* Bytes that io_error kept from a file, and that the rank has not written anew. */
typedef struct {
    uint64_t size; /* 0: there are none */
    uint64_t inode, birth, offset, hash;
    char path[512];
} lost_write_t;

typedef struct {
    uint64_t magic;
    int32_t rank, world_size, local_size, pid;
    _Atomic uint32_t flags;
    _Atomic uint32_t thread_count;
    _Atomic uint32_t loops_done;
    _Atomic uint32_t refreshes;
    uint64_t start_time;
    uint64_t delayed_until; /* an injected delay lasts at least this long */
    uint64_t last_failure;  /* when a fault last made a call fail */
    uint64_t event_count, firing_count;
    uint64_t sent[MESSAGE_SLOTS], arrived[MESSAGE_SLOTS];
    uint64_t dropped;
    char host[64], ucx_version[16];
    ending_t ending;
    uint64_t alarm_at; /* when the program's own alarm is due */
    struct {
        uint64_t tag, sent, room;
    } truncated; /* the latest receive that was too short, if `sent` is not 0 */
    _Atomic uint32_t program_threads; /* that have used MPI or UCP */
    int32_t script_tid;
    char script[112];        /* file:line in the interpreter, of that thread as it parked */
    uint64_t quiet_deadline; /* until then, something waits for until=quiet */
    remark_t remarks[REMARK_COUNT];
    uint64_t placed; /* a bit for each at= place, in the plan's order, that was found in a module */
    int32_t first_rank; /* of its job, whose own ranks count from there */
    _Atomic uint32_t worker_count;
    uint64_t held[HELD_COUNT];
    char open_mpi_version[16];      /* empty under another MPI */
    script_line_t script_line;      /* `script` in full */
    origin_t origins[REMARK_COUNT]; /* of the call that the thread was in, for each remark */
    uint32_t handles_peer_errors;   /* it has asked UCP for that, on some endpoint */
    uint32_t is_heir;               /* it took the place of a process that was killed */
    lost_write_t lost_write;
} record_head_t;

/* The latest pauses of one thread under the fault `preempt`, as a ring. */
typedef struct {
    int32_t tid;
    uint32_t count;
    uint64_t times[MAX_PREEMPTED];
    char places[MAX_PREEMPTED][POINT_NAME_SIZE];
} preempted_t;

/* What the program reaches. It is counted only in a survey. */
typedef struct {
    uint64_t hits[POINT_MAX];
    point_set_t fired;
    pool_entry_t pools[MAX_POOLS];
    _Atomic uint32_t preempted_places, preempted_threads;
    preempted_t preempted[MAX_PREEMPTED_THREADS];
} survey_t;

typedef struct {
    record_head_t head;
    _Alignas(64) thread_entry_t threads[MAX_THREADS];
    _Atomic int32_t service_threads[MAX_SERVICE_THREADS];
    char temp_files[MAX_TEMP_FILES][TEMP_PATH_SIZE]; /* files to remove if the rank cannot */
    added_points_t added_points; /* this rank's, whose numbers the rest of the record uses */
    survey_t survey;
    counter_t counters[MAX_SPECS];
    firing_entry_t firings[MAX_FIRINGS];
    lock_entry_t locks[MAX_LOCKS];
    uint32_t unexpected_count, link_count;
    unexpected_entry_t unexpected[MAX_UNEXPECTED];
    link_entry_t links[MAX_STUCK_LINKS];
    uint32_t awaited_count, unused;
    awaited_entry_t awaited[MAX_AWAITED];
    event_t events[MAX_EVENTS];
    op_entry_t ops[MAX_OPS];
    uint64_t tail_magic;
    uint32_t sent_to[]; /* messages, for each of world_size + MAX_JOINERS peers */
} record_t;

/* A blocking call keeps its request on its stack, and may never say that it is
 * done. That one takes the entry of `ops` with its thread's number, and is
 * void once the call has ended. */
static inline bool op_outlived_call(const record_t *record, size_t slot)
{
    return slot < MAX_THREADS && (record->threads[slot].call == CALL_nothing ||
                                  record->threads[slot].serial != record->ops[slot].serial);
}

static inline size_t record_size(int32_t world_size)
{
    return sizeof(record_t) + ((size_t)world_size + MAX_JOINERS) * sizeof(uint32_t);
}

#endif
