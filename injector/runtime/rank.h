/* This process as a rank of a watched job.
 *
 * The library is also loaded into launchers, wrapper scripts and their
 * children. A process becomes the rank only when it first uses MPI or UCP;
 * until then, and in a forked child, `record` and `board` lead to private
 * memory that nobody reads. */
#ifndef CHAOS_RUNTIME_RANK_H
#define CHAOS_RUNTIME_RANK_H

#include "injector/runtime/symbols.h"
#include "protocol/record.h"

#include <limits.h>

extern INTERNAL record_t *record;
extern INTERNAL board_t *board;

/* Private copies, which a stray write to the record cannot spoil: its number in the run, that of
 * its job's first rank, and the bound on its peers' numbers. */
extern INTERNAL int32_t rank_self, rank_first, rank_count;

/* The path of the file of comm_entry_t; empty until the rank is attached. */
extern INTERNAL char rank_comms_path[PATH_MAX];

/* Switch `record` and `board`, while no other thread can be using them. */
void rank_watch(record_t *own, board_t *shared);
void rank_unwatch(void);

/* As the library loads: the function that makes this process a rank, once. */
void rank_attach_by(void (*attach)(void));
/* At each first use of MPI or UCP; it returns once the rank is attached. False if `chaos` did not
 * start this process as a rank. */
bool rank_attach(void);

bool rank_is_attached(void);
bool rank_watcher_lives(void);

static inline void rank_set_flag(uint32_t flag)
{
    atomic_fetch_or(&record->head.flags, flag);
}

/* A file that the watcher removes, should the rank be killed first. */
void rank_note_temp_file(const char *directory, const char *name);
void rank_forget_temp_file(const char *directory, const char *name);

#endif
