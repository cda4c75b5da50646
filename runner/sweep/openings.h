/* A cell's first trials. Between them they use every freedom of MPI, and every choice of UCX, that
 * its job reaches. */
#ifndef CHAOS_SWEEP_OPENINGS_H
#define CHAOS_SWEEP_OPENINGS_H

#include "runner/sweep/space.h"

/* Those of the space's faults that the user gave no keys. The caller frees the array, which is
 * NULL if there are none, and clears each schedule; they hold only SPECs. */
schedule_t *openings_find(const space_t *space, const cell_t *cell, size_t *count);

#endif
