/* Keeps LeakSanitizer, where the program has it, from blaming the job for what the stack allocates.
 * A list of libraries is not enough: MPI unloads its plug-ins, which then have no name. */
#ifndef CHAOS_RUNTIME_LEAKS_H
#define CHAOS_RUNTIME_LEAKS_H

#include <stdbool.h>

/* Before there are threads. */
void leaks_start(void);

/* While it is on, nothing that this thread allocates is a leak. Calls may nest. */
void leaks_excuse(bool is_on);

#endif
