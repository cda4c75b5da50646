/* What asks the command to stop: a signal, or its deadline. A process that it forks inherits both.
 */
#ifndef CHAOS_BASE_INTERRUPTS_H
#define CHAOS_BASE_INTERRUPTS_H

#include <stdbool.h>
#include <stdint.h>

/* After this, SIGINT, SIGTERM and SIGHUP only set the value below. */
void interrupts_catch(void);
/* The signal that has come, or 0. */
int interrupted_by(void);

/* A time of clock_now(). */
void interrupts_set_deadline(uint64_t time);
uint64_t interrupts_deadline(void);

/* Has a signal come, or the deadline passed? */
bool must_stop(void);

#endif
