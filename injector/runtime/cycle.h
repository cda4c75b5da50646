/* Tells a loop that only waits from one that gets somewhere. If the program's registers and stack
 * are as they were on an earlier pass, it has no counter or result there that could end the loop.
 */
#ifndef CHAOS_RUNTIME_CYCLE_H
#define CHAOS_RUNTIME_CYCLE_H

#include <stdbool.h>

/* Has the calling thread's program been in this very state before? It takes a few microseconds. */
bool cycle_repeats(void);

#endif
