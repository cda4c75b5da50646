/* System calls. Only those that UCX makes are points: the same calls from
 * PMIx or from the program pass by. */
#include "injector/runtime/point.h"
#include "injector/runtime/rest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { TRACKED_SOCKETS = 256, MAX_SHORTENED_IOV = 16 };

#define CALLER __builtin_return_address(0)

static bool is_ucx(const void *caller)
{
    static _Thread_local const void *last_ucx_caller;
    if (caller != last_ucx_caller && !symbol_is_in(caller, "libuc")) {
        return false;
    }
    last_ucx_caller = caller;
    return true;
}

static bool call_fails(point_t point, const void *caller, size_t size)
{
    return point_is_armed(point) && is_ucx(caller) && point_fails(point, size);
}

/* A connect to AF_UNSPEC aborts the connection: the peer gets an RST. */
static void reset_connection(int fd)
{
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    REAL(connect)(fd, &nowhere, sizeof(nowhere));
}

static size_t shortened(size_t length, const spec_t *spec, uint64_t random)
{
    size_t part =
        spec->amount > 0 ? (size_t)spec->amount : 1 + random % (length > 1 ? length - 1 : 1);
    return part < length ? part : length;
}

/* Returns how much of `length` to move; 0 with errno set refuses the call. */
static COLD size_t socket_allows(point_t point, int fd, size_t length)
{
    /* After a refusal the next call goes through, or none ever might. */
    static struct {
        _Atomic uint64_t refused_until;
    } sockets[2][TRACKED_SOCKETS];
    _Atomic uint64_t *refused_until =
        &sockets[point == POINT_SOCKET_READ][fd % TRACKED_SOCKETS].refused_until;
    firing_t firing;
    const spec_t *spec;

    if (*refused_until) {
        errno = EAGAIN;
        if (clock_now() < *refused_until) {
            return 0;
        }
        *refused_until = 0;
        return length;
    }
    if (!point_hit(&(hit_t){.point = point,
                            .peer = NO_PEER,
                            .size = length,
                            .unable = length > 1 ? 0 : 1U << ACTION_SHORTEN},
                   &firing)) {
        return length;
    }
    if (firing_for(&firing, ACTION_RESET)) {
        reset_connection(fd);
        return length;
    }
    if ((spec = firing_for(&firing, ACTION_REFUSE))) {
        *refused_until = clock_after(spec->duration);
        rest_announce_delay(spec->duration);
        errno = EAGAIN;
        return 0;
    }
    if (firing_for(&firing, ACTION_REFUSE_ONCE)) {
        *refused_until = 1;
        errno = EINTR;
        return 0;
    }
    return shortened(length, firing_for(&firing, ACTION_SHORTEN), firing.random);
}

static bool is_socket_point(point_t point, const void *caller, size_t length)
{
    return point_is_armed(point) && length > 0 && is_ucx(caller);
}

EXPORT ssize_t send(int fd, const void *buffer, size_t length, int flags)
{
    if (is_socket_point(POINT_SOCKET_WRITE, CALLER, length) &&
        !(length = socket_allows(POINT_SOCKET_WRITE, fd, length))) {
        return -1;
    }
    return REAL(send)(fd, buffer, length, flags);
}

EXPORT ssize_t recv(int fd, void *buffer, size_t length, int flags)
{
    if (is_socket_point(POINT_SOCKET_READ, CALLER, length) &&
        !(length = socket_allows(POINT_SOCKET_READ, fd, length))) {
        return -1;
    }
    return REAL(recv)(fd, buffer, length, flags);
}

static size_t iovec_bytes(const struct iovec *iov, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += iov[i].iov_len;
    }
    return bytes;
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    size_t length =
        point_is_armed(POINT_SOCKET_WRITE) ? iovec_bytes(message->msg_iov, message->msg_iovlen) : 0;
    if (!is_socket_point(POINT_SOCKET_WRITE, CALLER, length)) {
        return REAL(sendmsg)(fd, message, flags);
    }
    size_t allowed = socket_allows(POINT_SOCKET_WRITE, fd, length);
    if (allowed == 0 || allowed == length) {
        return allowed ? REAL(sendmsg)(fd, message, flags) : -1;
    }
    struct iovec iov[MAX_SHORTENED_IOV];
    struct msghdr part = *message;
    part.msg_iov = iov;
    for (part.msg_iovlen = 0; allowed && part.msg_iovlen < MAX_SHORTENED_IOV; part.msg_iovlen++) {
        struct iovec *piece = &iov[part.msg_iovlen];
        *piece = message->msg_iov[part.msg_iovlen];
        piece->iov_len = piece->iov_len < allowed ? piece->iov_len : allowed;
        allowed -= piece->iov_len;
    }
    return REAL(sendmsg)(fd, &part, flags);
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    return call_fails(POINT_SOCKET_CONNECT, CALLER, 0) ? -1 : REAL(connect)(fd, address, length);
}

EXPORT int accept(int fd, __SOCKADDR_ARG address, socklen_t *restrict length)
{
    return call_fails(POINT_SOCKET_ACCEPT, CALLER, 0) ? -1 : REAL(accept)(fd, address, length);
}

/* UCX calls these through a table, so the caller is always its cma module. */
#define CROSS_MEMORY(name)                                                                         \
    EXPORT ssize_t name(pid_t pid, const struct iovec *local, unsigned long local_count,           \
                        const struct iovec *remote, unsigned long remote_count,                    \
                        unsigned long flags)                                                       \
    {                                                                                              \
        if (point_is_armed(POINT_CMA) && pid != record->head.pid &&                                \
            call_fails(POINT_CMA, CALLER, iovec_bytes(local, local_count))) {                      \
            return -1;                                                                             \
        }                                                                                          \
        return REAL(name)(pid, local, local_count, remote, remote_count, flags);                   \
    }

CROSS_MEMORY(process_vm_readv)
CROSS_MEMORY(process_vm_writev)

/* A rank killed between these two calls would leave the file behind. */
EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
    if ((flags & O_CREAT) && (flags & O_EXCL) && is_ucx(CALLER)) {
        rank_note_litter("/dev/shm", name);
    }
    return REAL(shm_open)(name, flags, mode);
}

EXPORT int shm_unlink(const char *name)
{
    if (call_fails(POINT_SHM_UNLINK, CALLER, 0)) {
        REAL(shm_unlink)(name); /* the real call below then finds it gone */
    }
    int result = REAL(shm_unlink)(name);
    rank_forget_litter("/dev/shm", name);
    return result;
}
