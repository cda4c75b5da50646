/* The wrappers of libc's calls on an open file. They keep the bytes of a deferred file just before
 * those change, and tell the bridge to libfiu when a transfer is empty. */
#include "injector/files/changes.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/thread.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define AT_POSITION ((off_t)-1)

static bool before_bytes(int file, off_t offset, uint64_t size)
{
    if (!changes_are_deferred(file) || size == 0) {
        return true;
    }

    int error = errno;
    bool appends = fcntl(file, F_GETFL) & O_APPEND;

    offset = offset == AT_POSITION ? lseek(file, 0, SEEK_CUR) : offset;
    errno = error;
    return appends || offset < 0 ||
           changes_before_write(file, NULL, 0, (uint64_t)offset, (uint64_t)offset + size);
}

static bool before_vector(int file, off_t offset, const struct iovec *parts, int count)
{
    uint64_t size = 0;

    for (int i = 0; changes_are_deferred(file) && i < count; i++) {
        size += parts[i].iov_len;
    }
    return before_bytes(file, offset, size);
}

static bool before_requests(struct aiocb *const *requests, int count)
{
    bool is_kept = true;

    for (int i = 0; i < count && is_kept; i++) {
        const struct aiocb *request = requests[i];

        is_kept = !request || request->aio_lio_opcode != LIO_WRITE ||
                  before_bytes(request->aio_fildes, request->aio_offset, request->aio_nbytes);
    }
    return is_kept;
}

#define TRANSFER(name, parameters, arguments, is_kept)                                             \
    WRAPPER(ssize_t, name, (int file, UNPACK parameters))                                          \
    {                                                                                              \
        if (!(is_kept)) {                                                                          \
            return -1;                                                                             \
        }                                                                                          \
        thread_state.moves_nothing = count == 0;                                                   \
        return NEXT(name)(file, UNPACK arguments);                                                 \
    }

#define GUARDED(type, failure, name, parameters, arguments, is_kept)                               \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        return (is_kept) ? NEXT(name)(UNPACK arguments) : (failure);                               \
    }

/* A descriptor for appending may have been inherited, with nothing of its file kept. */
static bool before_cut(int file, off_t start)
{
    return !(changes_are_deferred(file) || fcntl(file, F_GETFL) & O_APPEND) ||
           changes_before_write(file, NULL, 0, (uint64_t)start, TO_THE_END);
}

/* clang-format off */
/* Each of these also has a name with 64 in it. */
#define IN_BOTH_SIZES(BITS) \
    TRANSFER(pread##BITS, (void *data, size_t count, off_t at), (data, count, at), true) \
    TRANSFER(preadv##BITS, (const struct iovec *parts, int count, off_t at), (parts, count, at), true) \
    TRANSFER(pwrite##BITS, (const void *data, size_t count, off_t at), (data, count, at), \
             before_bytes(file, at, count)) \
    TRANSFER(pwritev##BITS, (const struct iovec *parts, int count, off_t at), (parts, count, at), \
             before_vector(file, at, parts, count)) \
    GUARDED(int, -1, ftruncate##BITS, (int file, off_t size), (file, size), before_cut(file, size)) \
    GUARDED(int, -1, fallocate##BITS, (int file, int mode, off_t at, off_t size), (file, mode, at, size), \
            before_cut(file, at)) \
    GUARDED(int, errno, posix_fallocate##BITS, (int file, off_t at, off_t size), (file, at, size), \
            before_cut(file, INT64_MAX)) \
    GUARDED(void *, MAP_FAILED, mmap##BITS, (void *start, size_t size, int rights, int flags, int file, off_t at), \
            (start, size, rights, flags, file, at), \
            changes_before_map(file, flags, (uint64_t)at, size)) \
    GUARDED(int, -1, aio_write##BITS, (struct aiocb *request), (request), \
            before_bytes(request->aio_fildes, request->aio_offset, request->aio_nbytes)) \
    GUARDED(int, -1, lio_listio##BITS, (int mode, struct aiocb *const *requests, int count, void *event), \
            (mode, requests, count, event), before_requests(requests, count)) \
    GUARDED(ssize_t, -1, sendfile##BITS, (int file, int from, off_t *at, size_t count), (file, from, at, count), \
            before_bytes(file, AT_POSITION, count))
IN_BOTH_SIZES()
IN_BOTH_SIZES(64)

TRANSFER(read, (void *data, size_t count), (data, count), true)
TRANSFER(readv, (const struct iovec *parts, int count), (parts, count), true)
TRANSFER(write, (const void *data, size_t count), (data, count),
         (ending_see_write(data, count), before_bytes(file, AT_POSITION, count)))
TRANSFER(writev, (const struct iovec *parts, int count), (parts, count),
         before_vector(file, AT_POSITION, parts, count))
TRANSFER(pwritev2, (const struct iovec *parts, int count, off_t at, int flags), (parts, count, at, flags),
         before_vector(file, at, parts, count))
TRANSFER(pwritev64v2, (const struct iovec *parts, int count, off_t at, int flags), (parts, count, at, flags),
         before_vector(file, at, parts, count))
GUARDED(ssize_t, -1, copy_file_range, (int from, off_t *from_at, int file, off_t *at, size_t count, unsigned flags),
        (from, from_at, file, at, count, flags), before_bytes(file, at ? *at : AT_POSITION, count))
GUARDED(ssize_t, -1, splice, (int from, off_t *from_at, int file, off_t *at, size_t count, unsigned flags),
        (from, from_at, file, at, count, flags), before_bytes(file, at ? *at : AT_POSITION, count))

GUARDED(FILE *, NULL, fdopen, (int file, const char *mode), (file, mode), changes_before_handover(file))
GUARDED(int, -1, dup, (int file), (file), changes_before_handover(file))
GUARDED(int, -1, dup2, (int file, int copy), (file, copy), changes_before_handover(file))
GUARDED(int, -1, dup3, (int file, int copy, int flags), (file, copy, flags), changes_before_handover(file))
/* clang-format on */

/* Every command's one argument fits a word. */
#define CONTROL(name)                                                                              \
    WRAPPER(int, name, (int file, int command, ...))                                               \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, command);                                                                   \
        long argument = va_arg(rest, long);                                                        \
        va_end(rest);                                                                              \
        return (command != F_DUPFD && command != F_DUPFD_CLOEXEC) || changes_before_handover(file) \
                   ? NEXT(name)(file, command, argument)                                           \
                   : -1;                                                                           \
    }

CONTROL(fcntl)
CONTROL(fcntl64)
