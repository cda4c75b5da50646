/* Operations whose requests the program has given up, and that live on until MPI completes them.
 *
 * Every call that waits looks for those that have ended, so their number must not be its cost.
 * Receives with one envelope are matched in the order of their starts. They therefore stand in one
 * line, of which only the front is looked at. Any thread may call these. */
#ifndef CHAOS_MPI_ORPHANS_H
#define CHAOS_MPI_ORPHANS_H

#include "injector/mpi/module.h"

/* As a receive starts: gives it its place in the order. */
void orphans_note_start(operation_t *operation);

/* Takes over the hold of its request. `tag` is that of its call. */
void orphans_adopt(operation_t *operation, int tag);

/* Gives each that is complete to `end`. */
void orphans_serve(void (*end)(operation_t *operation));

/* Are there so many lines that more would slow every wait? */
bool orphans_are_crowded(void);

#endif
