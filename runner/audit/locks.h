/* The order that locks give: whoever takes one learns what its earlier holders knew. */
#ifndef CHAOS_AUDIT_LOCKS_H
#define CHAOS_AUDIT_LOCKS_H

#include "runner/audit/window_state.h"

void lock_clear(lock_t *lock);
void lock_free(void *lock);

/* The strongest lock that a rank holds on a target. */
locking_t locks_held(const member_t *member, int32_t target);

/* These two take the events of a window's locks, and of OpenSHMEM's, which have an address. */
void locks_take(const play_t *play);
void locks_give_back(const play_t *play);

/* MPI may take a lock late, so those that a rank holds are taken again when an access completes. */
void locks_take_again(const play_t *play);

/* MPI_Win_sync in a shared window orders a rank after those that have called it before. */
void locks_synchronise(const play_t *play, uint64_t window);

#endif
