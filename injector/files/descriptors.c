/* The wrappers of libc's calls on an open file. They keep the bytes of a deferred file just before
 * those change, follow the call for the points on files, and tell the bridge to libfiu when a
 * transfer is empty. */
#include "injector/files/changes.h"
#include "injector/files/losses.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/thread.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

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

static size_t size_of(const struct iovec *parts, int count)
{
    size_t size = 0;

    for (int i = 0; i < count; i++) {
        size += parts[i].iov_len;
    }
    return size;
}

static bool before_vector(int file, off_t offset, const struct iovec *parts, int count)
{
    return !changes_are_deferred(file) || before_bytes(file, offset, size_of(parts, count));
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

#define READING(name, parameters, arguments)                                                       \
    WRAPPER(ssize_t, name, (int file, UNPACK parameters))                                          \
    {                                                                                              \
        FOLLOW_FILE(#name, file, NULL, false)                                                      \
        thread_state.moves_nothing = count == 0;                                                   \
        return NEXT(name)(file, UNPACK arguments);                                                 \
    }

/* What io_error leaves of a write is at most its first piece. */
static COLD ssize_t write_part(int file, off_t offset, const struct iovec *parts, ssize_t allowed)
{
    while (allowed > 0 && !parts->iov_len) {
        parts++;
    }

    struct iovec first = {parts->iov_base,
                          (size_t)allowed < parts->iov_len ? (size_t)allowed : parts->iov_len};
    return allowed < 0 ? -1
           : offset == AT_POSITION
               ? syscall(SYS_writev, file, &first, 1)
               : syscall(SYS_pwrite64, file, first.iov_base, first.iov_len, offset);
}

#define WRITING(name, parameters, arguments, offset, pieces, piece_count)                          \
    WRAPPER(ssize_t, name, (int file, UNPACK parameters))                                          \
    {                                                                                              \
        FOLLOW_FILE(#name, file, NULL, true)                                                       \
        const struct iovec *all = pieces;                                                          \
        if (!before_vector(file, offset, all, piece_count)) {                                      \
            return -1;                                                                             \
        }                                                                                          \
        if (unlikely(followed.is_followed)) {                                                      \
            ssize_t allowed = losses_allow(&followed, file, offset, all, piece_count);             \
            if (allowed != (ssize_t)size_of(all, piece_count)) {                                   \
                return write_part(file, offset, all, allowed);                                     \
            }                                                                                      \
        }                                                                                          \
        thread_state.moves_nothing = count == 0;                                                   \
        return NEXT(name)(file, UNPACK arguments);                                                 \
    }

#define ONE_PIECE(data, count) (&(struct iovec){(void *)(data), count})

#define SYNCING(name)                                                                              \
    WRAPPER(int, name, (int file))                                                                 \
    {                                                                                              \
        FOLLOW_FILE(#name, file, NULL, true)                                                       \
        return file_call_fails(&followed, POINT_FILE_SYNC) ? -1 : NEXT(name)(file);                \
    }

#define CUTTING(name)                                                                              \
    WRAPPER(int, name, (int file, off_t size))                                                     \
    {                                                                                              \
        FOLLOW_FILE(#name, file, NULL, true)                                                       \
        return before_cut(file, size) ? NEXT(name)(file, size) : -1;                               \
    }

#define SEEKING(name)                                                                              \
    WRAPPER(off_t, name, (int file, off_t offset, int from))                                       \
    {                                                                                              \
        if (from != SEEK_CUR || offset) {                                                          \
            losses_note_seek(file);                                                                \
        }                                                                                          \
        return NEXT(name)(file, offset, from);                                                     \
    }

/* It fails as it is queued, and is never cut short. */
#define QUEUEING(name)                                                                             \
    WRAPPER(int, name, (struct aiocb * request))                                                   \
    {                                                                                              \
        FOLLOW_FILE(#name, request->aio_fildes, NULL, true)                                        \
        return before_bytes(request->aio_fildes, request->aio_offset, request->aio_nbytes) &&      \
                       (!followed.is_followed ||                                                   \
                        losses_allow(&followed, request->aio_fildes, request->aio_offset,          \
                                     ONE_PIECE(request->aio_buf, request->aio_nbytes), 1) >= 0)    \
                   ? NEXT(name)(request)                                                           \
                   : -1;                                                                           \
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
    READING(pread##BITS, (void *data, size_t count, off_t at), (data, count, at)) \
    READING(preadv##BITS, (const struct iovec *parts, int count, off_t at), (parts, count, at)) \
    WRITING(pwrite##BITS, (const void *data, size_t count, off_t at), (data, count, at), at, ONE_PIECE(data, count), 1) \
    WRITING(pwritev##BITS, (const struct iovec *parts, int count, off_t at), (parts, count, at), at, parts, count) \
    CUTTING(ftruncate##BITS) \
    SEEKING(lseek##BITS) \
    GUARDED(int, -1, fallocate##BITS, (int file, int mode, off_t at, off_t size), (file, mode, at, size), \
            before_cut(file, at)) \
    GUARDED(int, errno, posix_fallocate##BITS, (int file, off_t at, off_t size), (file, at, size), \
            before_cut(file, INT64_MAX)) \
    GUARDED(void *, MAP_FAILED, mmap##BITS, (void *start, size_t size, int rights, int flags, int file, off_t at), \
            (start, size, rights, flags, file, at), \
            changes_before_map(file, flags, (uint64_t)at, size)) \
    QUEUEING(aio_write##BITS) \
    GUARDED(int, -1, lio_listio##BITS, (int mode, struct aiocb *const *requests, int count, void *event), \
            (mode, requests, count, event), before_requests(requests, count)) \
    GUARDED(ssize_t, -1, sendfile##BITS, (int file, int from, off_t *at, size_t count), (file, from, at, count), \
            before_bytes(file, AT_POSITION, count))
IN_BOTH_SIZES()
IN_BOTH_SIZES(64)

READING(read, (void *data, size_t count), (data, count))
READING(readv, (const struct iovec *parts, int count), (parts, count))
WRITING(write, (const void *data, size_t count), (data, count), AT_POSITION,
        (ending_see_write(data, count), ONE_PIECE(data, count)), 1)
WRITING(writev, (const struct iovec *parts, int count), (parts, count), AT_POSITION, parts, count)
SYNCING(fsync)
SYNCING(fdatasync)
WRITING(pwritev2, (const struct iovec *parts, int count, off_t at, int flags), (parts, count, at, flags), at, parts, count)
WRITING(pwritev64v2, (const struct iovec *parts, int count, off_t at, int flags), (parts, count, at, flags), at, parts, count)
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
