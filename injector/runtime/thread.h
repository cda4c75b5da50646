/* What each thread is doing, for the hang detector. */
#ifndef CHAOS_RUNTIME_THREAD_H
#define CHAOS_RUNTIME_THREAD_H

#include "injector/runtime/rank.h"

typedef struct {
    thread_entry_t *entry; /* in the record; only this thread writes it */
    int32_t number;        /* in order of first use of MPI or UCP */
    uint8_t slot;
    bool is_caller;     /* it has used MPI or UCP, and so has its number */
    bool is_service;    /* started by MPI or UCX for their own use */
    bool in_library;    /* in a UCP call that may start such threads */
    bool measuring;     /* the watcher wants the gaps between polls */
    bool is_journaling; /* its calls on files are the journal's own */
    bool moves_nothing; /* its latest read or write was of no bytes */
    bool poll_is_tight;
    bool found_work;           /* since the last check for idleness */
    bool armed_over_work;      /* it asked for an event from a queue that a fault holds up */
    bool spinning;             /* repeats an atomic that changes nothing */
    uint64_t *wants_probe_tag; /* the next probe only reports its tag and mask here */
    int32_t locked_peer;       /* where its last atomic went */
    uint64_t layer_site;       /* of the call that a profiling layer of the user's is passing on */
    struct visit *visit;       /* the innermost; see visit.h */
    uint32_t idle_rounds;
    uint64_t last_poll_end, last_sample;
    uint64_t poll_began_at; /* in processor time; 0 where that is not measured */
    bool has_napped;        /* since its last poll */
} thread_t;

extern _Thread_local thread_t thread_state __attribute__((tls_model("initial-exec")));

/* Set once a second thread has used UCX: shared counters then need atomics. */
extern INTERNAL atomic_bool threads_compete;

/* Has the program started a thread of its own? */
extern INTERNAL atomic_bool program_has_threads;

/* For good, so a thread's first MPI or UCP call must attach the rank before it. */
COLD void thread_register(void);

/* Gives an entry, and no number, to a thread that has not used MPI or UCP. */
COLD void thread_register_bystander(void);
/* Starts a detached thread of the injector's, which takes none of the program's signals. */
void thread_start_own(void *(*routine)(void *), const char *name);

/* Drops this thread's entry, because `record` has changed. */
void thread_forget(void);

static inline thread_t *thread_self(void)
{
    if (unlikely(!thread_state.is_caller)) {
        thread_register();
    }
    return &thread_state;
}

static inline void thread_note_activity(void)
{
    thread_self()->entry->activity++;
}

/* Adds to a plain counter that several threads may share. */
#define SHARED_ADD(counter, amount)                                                                \
    (unlikely(RELAXED(threads_compete))                                                            \
         ? __atomic_fetch_add(&(counter), (amount), __ATOMIC_RELAXED)                              \
         : ((counter) += (amount)) - (amount))

/* Notes the outermost blocking call. Returns NULL inside another one. */
static inline thread_entry_t *thread_enter(call_t call, uint64_t object, int32_t peer, int32_t tag)
{
    thread_entry_t *entry = thread_self()->entry;
    if (unlikely(entry->call != CALL_nothing)) {
        return NULL;
    }
    entry->object = object;
    entry->peer = peer;
    entry->tag = tag;
    entry->serial++;
    entry->call = (uint16_t)call;
    return entry;
}

static inline void thread_leave(thread_entry_t *entry)
{
    if (likely(entry)) {
        entry->call = entry->polled_call = CALL_nothing;
        entry->activity++;
    }
}

#endif
