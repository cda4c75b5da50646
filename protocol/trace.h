/* What a rank has done, for the audits that compare ranks: one file in the run's directory, which
 * the rank maps. The runner reads and removes it once the job has ended.
 *
 * The file is an array of events, of which the first place holds a trace_head_t. An event is named
 * by its index. Its kind is written last, and one with none was never finished. */
#ifndef CHAOS_PROTOCOL_TRACE_H
#define CHAOS_PROTOCOL_TRACE_H

#include <stdbool.h>
#include <stdint.h>

#define TRACE_PREFIX "trace-" /* and the rank, a dot and the process id */

enum {
    MAX_TRACE_EVENTS = 1 << 22,
    /* A write of no more bytes may be a flag, by which one rank tells another to go on. */
    LARGEST_FLAG = 16,
    TRACE_ANY = -1, /* a peer or tag that a wildcard has yet to settle; also all targets */
    /* The tags of what MPI_Win_post and MPI_Win_complete tell the other side. */
    TAG_OF_POST = -2,
    TAG_OF_COMPLETE = -3
};

typedef enum {
    TRACE_NONE,
    /* These two are followed by their path or name, in `tag` further places. */
    TRACE_MODULE, /* start, size; object: its bias */
    TRACE_TYPE,   /* size; start: its extent. Only a predefined type has a name. */
    TRACE_PART,   /* the type `link` goes on with `size` items of `type` */
    TRACE_RUN,    /* the type `link` covers `size` bytes from `start`; with none, it has no gaps */

    TRACE_SEND,    /* object, rank, peer, tag, type, size */
    TRACE_RECEIVE, /* the same, as it is posted */
    TRACE_PROBED,  /* object, rank, peer, tag */
    /* object, start: its number, rank, peer: the root, tag: how many take part, link: a flow_t */
    TRACE_COLLECTIVE,
    TRACE_SIGNATURE, /* the collective `link` has `size` bytes of `type` for each block */
    TRACE_DONE,      /* what `link` began is complete */

    /* On the window `object`, at the target `peer`. `tag` is a context of OpenSHMEM, or 0. */
    TRACE_WINDOW, /* rank; size: its unit of displacements */
    TRACE_ACCESS, /* `size` items of `type` at the displacement `start`; link: its operation */
    TRACE_FLUSH,
    TRACE_ORDER,  /* shmem_fence */
    TRACE_LOCK,   /* start: which of OpenSHMEM's locks, or 0 */
    TRACE_UNLOCK, /* the same */
    TRACE_LOOK,   /* at its own memory, as by MPI_Win_sync */
    /* A load or store at the byte `start`; size: the address of the instruction, or else a count */
    TRACE_TOUCH,
    /* A load from the buffer of the call at the site `object`; size: as before */
    TRACE_EARLY_LOAD,
    /* The first use of the buffer of the send `link`, whose request was freed; tag: a reuse_t */
    TRACE_REUSE
} trace_kind_t;

typedef enum { REUSE_STORE, REUSE_FREE, REUSE_RETURN } reuse_t;

enum {
    /* Of any event. */
    TRACED_BLIND = 1 << 0,  /* the rank may have touched a window unseen since its last event */
    TRACED_SPARED = 1 << 1, /* the audit spares its site */
    /* Of a message. */
    TRACED_SIDE = 1 << 2, /* of its sender, between two groups */
    TRACED_SYNCHRONOUS = 1 << 3,
    TRACED_CANCELLED = 1 << 4,
    /* Of an access or a touch. */
    TRACED_READS = 1 << 2,
    TRACED_WRITES = 1 << 3,
    TRACED_ATOMIC = 1 << 4,
    TRACED_ALONE = 1 << 5, /* it completes by a TRACE_DONE of its own, or else by a flush */
    TRACED_COUNT = 1 << 6, /* the size of a touch is a count of bytes */
    /* Of the other events on a window. */
    TRACED_LOCAL = 1 << 2,
    TRACED_EXCLUSIVE = 1 << 3,
    TRACED_SHARED = 1 << 4, /* all members of the window can load and store in it */
    TRACED_PASSIVE = 1 << 5 /* it needs no epoch, as in OpenSHMEM */
};

/* Whose data a member of a collective waits for. */
typedef enum {
    FLOW_UNKNOWN,
    FLOW_ALL,
    FLOW_FROM_ROOT,
    FLOW_TO_ROOT,
    FLOW_UPWARD /* from the lower ranks */
} flow_t;

/* The operation of an access that goes with any other, as MPI_NO_OP does. */
#define ANY_OPERATION UINT32_MAX

typedef struct {
    uint64_t time, site, object;
    int64_t start;
    uint64_t size;
    uint32_t link, type;
    int32_t rank, peer, tag; /* ranks are those of the object */
    uint16_t call;
    uint8_t flags, kind;
} trace_event_t;

typedef struct {
    uint32_t count; /* of places that were taken; it may exceed the file */
    bool is_cut, compares_types;
    bool has_threads; /* several of them have made calls */
    char host[57];
} trace_head_t;

_Static_assert(sizeof(trace_head_t) == sizeof(trace_event_t), "it takes one place");

#endif
