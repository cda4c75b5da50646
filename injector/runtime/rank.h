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

extern INTERNAL record_t *record;
extern INTERNAL board_t *board;

/* Private copies, which a stray write to the record cannot spoil. */
extern INTERNAL int32_t rank_self, rank_count;

/* Idempotent. False if `chaos` did not start this process as a rank. */
bool rank_attach(void);

bool rank_is_attached(void);
bool rank_watcher_lives(void);

/* Reads the plan that the runner has left for the next turn of the loop. */
bool rank_load_next_plan(void);

static inline void rank_set_flag(uint32_t flag)
{
    atomic_fetch_or(&record->head.flags, flag);
}

/* A file that the watcher removes, should the rank be killed first. */
void rank_note_litter(const char *directory, const char *name);
void rank_forget_litter(const char *directory, const char *name);

#endif
