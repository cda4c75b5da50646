/* The kernel refuses a cross-memory copy where the peer has closed a page; see pages.h. */
#ifndef CHAOS_WATCH_PEERS_H
#define CHAOS_WATCH_PEERS_H

#include <stdbool.h>
#include <sys/uio.h>

typedef struct {
    pid_t peer;
    const struct iovec *local, *remote;
    size_t local_count, remote_count;
    bool writes;
} cross_copy_t;

/* Makes the whole copy as a debugger would. Returns whether that worked, and keeps errno. */
bool peers_force_copy(const cross_copy_t *copy);

#endif
