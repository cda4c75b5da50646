/* The inner points in a UCX without our patches, as traps. A pool's growth needs only a function
 * that UCX exports; the rest need its symbols and debug information. */
#ifndef CHAOS_INJECTOR_UCX_TRAPPED_H
#define CHAOS_INJECTOR_UCX_TRAPPED_H

/* As UCX starts: sets those that the plan names. Does nothing under the instrumented UCX. */
void trapped_bind(void);

#endif
