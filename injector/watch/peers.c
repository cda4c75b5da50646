#include "injector/watch/peers.h"

#include "protocol/board.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A closed page of a shared mapping cannot be written even so, until the peer opens it. */
#define LONGEST_WAIT  SECOND
#define BETWEEN_TRIES (100 * MICROSECOND)

/* The system calls are made directly, since their wrappers are for the program's files. */
static bool copy_through(long memory, const cross_copy_t *copy)
{
    size_t in_local = 0, in_remote = 0;

    for (const struct iovec *local = copy->local, *remote = copy->remote;
         local < copy->local + copy->local_count && remote < copy->remote + copy->remote_count;) {
        size_t left = local->iov_len - in_local, room = remote->iov_len - in_remote;
        long done = syscall(copy->writes ? SYS_pwrite64 : SYS_pread64, memory,
                            (char *)local->iov_base + in_local, left < room ? left : room,
                            (char *)remote->iov_base + in_remote);

        if (done < 0 || (done == 0 && left && room)) {
            return false;
        }
        in_local = (size_t)done == left ? 0 : in_local + (size_t)done;
        in_remote = (size_t)done == room ? 0 : in_remote + (size_t)done;
        local += (size_t)done == left;
        remote += (size_t)done == room;
    }
    return true;
}

bool peers_force_copy(const cross_copy_t *copy)
{
    uint64_t deadline = clock_now() + (copy->writes ? LONGEST_WAIT : 0);
    int error = errno;
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/mem", copy->peer);

    long memory = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    bool is_copied = false;

    while (memory >= 0 && !(is_copied = copy_through(memory, copy)) && clock_now() < deadline) {
        clock_sleep(BETWEEN_TRIES);
    }
    syscall(SYS_close, memory);
    errno = error;
    return is_copied;
}
