/* The injector's own threads. */
#ifndef CHAOS_PROCESS_THREADS_H
#define CHAOS_PROCESS_THREADS_H

/* Starts a detached one, which takes none of the program's signals. */
void threads_start_own(void *(*routine)(void *), const char *name);

#endif
