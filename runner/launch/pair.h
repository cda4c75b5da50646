/* `chaos start-pair`, which stands in for a launcher: it starts a server, and then its client.
 * Where the job must recover, it also starts again whatever a fault has killed. */
#ifndef CHAOS_LAUNCH_PAIR_H
#define CHAOS_LAUNCH_PAIR_H

#include <stdint.h>

/* `server` may be empty. `ready` is a port, some text of the server's output, or empty for when it
 * listens. With a `down_time` of 0 nothing is started again. Returns the first bad exit status of
 * the two. A server that goes on running is left to the guard. */
int pair_start(const char *server, const char *ready, uint64_t down_time, char *const *client);

#endif
