/* Inner points that a UCX without our patches can have too, as traps on functions that it exports.
 */
#ifndef CHAOS_INJECTOR_UCX_EXPORTED_H
#define CHAOS_INJECTOR_UCX_EXPORTED_H

/* As UCP starts. Does nothing under the instrumented UCX. */
void exported_bind(void);

#endif
