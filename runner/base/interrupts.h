/* The signals that ask the command to stop. */
#ifndef CHAOS_BASE_INTERRUPTS_H
#define CHAOS_BASE_INTERRUPTS_H

/* After this, SIGINT, SIGTERM and SIGHUP only set the value below. */
void interrupts_catch(void);
int interrupted_by(void);

#endif
