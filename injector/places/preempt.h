/* The fault `preempt`. Once the program has a second thread, a trap on each function shows which of
 * them run. Those get traps wherever another thread could change what this one has just seen, and a
 * thread that meets one is paused while the others go on. */
#ifndef CHAOS_INJECTOR_PLACES_PREEMPT_H
#define CHAOS_INJECTOR_PLACES_PREEMPT_H

/* As the program starts a thread, from the code at `caller`. */
void preempt_note_thread(const void *caller);
/* Once MPI or UCP has started. */
void preempt_note_start(void);

#endif
