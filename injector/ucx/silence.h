/* A partition, as UCX's tcp sockets meet it. What is sent is taken as usual, and its receiver reads
 * nothing until the silence has passed. A connection is aborted once the timeouts that UCX has set
 * on it would have run out, as the kernel would do. Any thread may call these. */
#ifndef CHAOS_UCX_SILENCE_H
#define CHAOS_UCX_SILENCE_H

#include <stdbool.h>
#include <stdint.h>

/* The rank at the other end, or NO_PEER. */
int32_t silence_peer_of(int socket);
/* The errno with which a read or a write must fail now, or 0. */
int silence_error(int socket, bool is_read);
/* Must the socket seem to have nothing to read? */
bool silence_hides_input(int socket);
/* May an error of this write not be known yet, since no answer can come? */
bool silence_hides_error(int socket);
/* Both ends see a reset. */
void silence_abort(int socket);

#endif
