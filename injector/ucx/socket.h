/* What the faults on UCX's sockets know of them. */
#ifndef CHAOS_UCX_SOCKET_H
#define CHAOS_UCX_SOCKET_H

#include <stdbool.h>

/* A fault has refused a write, and UCX has not tried it again. */
bool socket_write_waits(void);

#endif
