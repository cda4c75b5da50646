/* Between two schedules of one launch. */
#ifndef CHAOS_PROGRAM_ROUND_H
#define CHAOS_PROGRAM_ROUND_H

#include <stdbool.h>

/* Tells the watcher that this round is over, and arms the next plan. False if there is none. One
 * thread only. */
bool round_await_next(void);

#endif
