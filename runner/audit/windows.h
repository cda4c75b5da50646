/* Plays the events on windows, to find two accesses to the same bytes, of which one writes, that
 * nothing orders. */
#ifndef CHAOS_AUDIT_WINDOWS_H
#define CHAOS_AUDIT_WINDOWS_H

#include "runner/audit/shadow.h"

typedef struct windows windows_t;

/* NULL if the job has no window. `clocks` has one for each trace, and is changed by the plays. */
windows_t *windows_create(traces_t *traces, vector_clock_t **clocks);
void windows_free(windows_t *windows);

/* Takes every event of every trace, in an order in which they can have happened. */
bool windows_play(windows_t *windows, act_t act, breach_report_t *report);

/* For the send of an MPI_Win_complete. The target completes the epoch that this gives. */
epoch_t *windows_hand_over(windows_t *windows, act_t act);

/* Has it had to leave out accesses, because there were too many? */
bool windows_are_overwhelmed(const windows_t *windows);

#endif
