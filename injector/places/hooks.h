/* glibc calls madvise and munmap with every signal blocked as a thread ends. Open MPI and UCX
 * divert those functions to their own code, where a trap would then kill the process. */
#ifndef CHAOS_INJECTOR_PLACES_HOOKS_H
#define CHAOS_INJECTOR_PLACES_HOOKS_H

/* Makes each function that is diverted by now unblock SIGILL first. One thread at a time. */
void hooks_allow_traps(void);

#endif
