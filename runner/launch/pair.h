/* `chaos start-pair`, which stands in for a launcher: it starts a server, and then its client. */
#ifndef CHAOS_LAUNCH_PAIR_H
#define CHAOS_LAUNCH_PAIR_H

/* `ready` is a port, some text of the server's output, or empty for when it listens. Returns the
 * first bad exit status of the two. A server that goes on running is left to the guard. */
int pair_start(const char *server, const char *ready, char *const *client);

#endif
