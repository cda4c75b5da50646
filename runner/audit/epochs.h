/* The one-sided accesses that are under way, and the calls that complete them. */
#ifndef CHAOS_AUDIT_EPOCHS_H
#define CHAOS_AUDIT_EPOCHS_H

#include "runner/audit/window_state.h"

/* For a member's `traffic`. */
GHashTable *epochs_create(void);

/* Puts the play's access into the epoch that is open at its target. */
void epochs_add(const play_t *play, part_t *part, access_t *access);

/* For a read that has been added, and may see a flag by the time that a flush completes it. */
void epochs_add_looker(const play_t *play, access_t *looker);

/* Takes a flush, an unlock or a shmem_fence. */
void epochs_synchronise(const play_t *play);

/* Ends the origin's side of an epoch, and gives the updates that the target will complete. */
epoch_t *epochs_hand_over(const play_t *play);

#endif
