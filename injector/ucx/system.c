/* System calls. Only those that UCX makes are points: the same calls from
 * PMIx or from the program pass by. */
#include "injector/runtime/point.h"
#include "injector/ucx/directory.h"
#include "injector/watch/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

static bool call_fails(point_t point, const void *caller, size_t size)
{
    return point_is_armed(point) && symbol_is_ucx(caller) && point_fails(point, size);
}

static size_t iovec_bytes(const struct iovec *iov, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += iov[i].iov_len;
    }
    return bytes;
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    int result =
        call_fails(POINT_SOCKET_CONNECT, CALLER, 0) ? -1 : REAL(connect)(fd, address, length);
    struct sockaddr_storage own = {0};

    /* A listener knows its client by this port. */
    if ((result == 0 || errno == EINPROGRESS) && symbol_is_ucx(CALLER) &&
        getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof(own)}) == 0) {
        directory_enter_port((struct sockaddr *)&own);
    }
    return result;
}

EXPORT int accept(int fd, __SOCKADDR_ARG address, socklen_t *restrict length)
{
    return call_fails(POINT_SOCKET_ACCEPT, CALLER, 0) ? -1 : REAL(accept)(fd, address, length);
}

static ssize_t finish_copy(const cross_copy_t *copy, ssize_t done)
{
    size_t local = iovec_bytes(copy->local, copy->local_count);
    size_t remote = iovec_bytes(copy->remote, copy->remote_count);
    ssize_t whole = (ssize_t)(local < remote ? local : remote);

    return done < whole && (done >= 0 || errno == EFAULT) && peers_force_copy(copy) ? whole : done;
}

/* UCX calls these through a table, so the caller is always its cma module. */
#define CROSS_MEMORY(name, writes)                                                                 \
    EXPORT ssize_t name(pid_t pid, const struct iovec *local, unsigned long local_count,           \
                        const struct iovec *remote, unsigned long remote_count,                    \
                        unsigned long flags)                                                       \
    {                                                                                              \
        if (point_is_armed(POINT_CMA) && pid != record->head.pid &&                                \
            call_fails(POINT_CMA, CALLER, iovec_bytes(local, local_count))) {                      \
            return -1;                                                                             \
        }                                                                                          \
        ssize_t done = REAL(name)(pid, local, local_count, remote, remote_count, flags);           \
        return !watch_closes_pages()                                                               \
                   ? done                                                                          \
                   : finish_copy(                                                                  \
                         &(cross_copy_t){pid, local, remote, local_count, remote_count, writes},   \
                         done);                                                                    \
    }

CROSS_MEMORY(process_vm_readv, false)
CROSS_MEMORY(process_vm_writev, true)

/* A rank killed between these two calls would leave the file behind. MPICH keeps its file until
 * MPI_Finalize. */
EXPORT int shm_open(const char *name, int flags, mode_t mode)
{
    bool is_temporary = (flags & O_CREAT) && (flags & O_EXCL) &&
                        (symbol_is_ucx(CALLER) || symbol_is_in(CALLER, "libmpi"));

    if (is_temporary) {
        rank_note_temp_file("/dev/shm", name);
    }
    int file = REAL(shm_open)(name, flags, mode);
    if (is_temporary && file < 0) {
        rank_forget_temp_file("/dev/shm", name);
    }
    return file;
}

EXPORT int shm_unlink(const char *name)
{
    if (call_fails(POINT_SHM_UNLINK, CALLER, 0)) {
        REAL(shm_unlink)(name); /* the real call below then finds it gone */
    }
    int result = REAL(shm_unlink)(name);
    rank_forget_temp_file("/dev/shm", name);
    return result;
}
