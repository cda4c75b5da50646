#include "injector/ucx/socket.h"

#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rest.h"
#include "injector/ucx/silence.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    MAX_SHORTENED_IOV = 16,
    /* No socket buffer is full with fewer bytes: Linux's least SO_SNDBUF is 4,608. */
    SMALLEST_BUFFER = 4608,
    /* A full buffer takes a smaller write whole or not at all, unless kernel memory runs out. */
    SMALLEST_SPLIT = 1024
};

/* One direction of one connection. It is found by inode, since descriptors are used again. */
typedef struct {
    _Atomic uint64_t refused_until; /* after that, the next call goes through, or none ever might */
    _Atomic uint64_t offered;       /* bytes */
} stream_t;

typedef struct {
    pointer_node_t node;
    _Atomic uint32_t round;
    stream_t in, out;
} socket_t;

static pointer_map_t sockets;

static stream_t *stream_of(int fd, point_t point)
{
    struct stat status = {0};

    fstat(fd, &status);

    socket_t *socket = pointer_map_get(&sockets, (void *)(uintptr_t)status.st_ino, sizeof(*socket));
    /* What earlier rounds carried must not fill a buffer that a fresh launch would not fill. */
    if (atomic_exchange(&socket->round, record->head.loops_done) != record->head.loops_done) {
        socket->out.offered = 0;
        socket->out.refused_until = 0;
    }
    return point == POINT_SOCKET_READ ? &socket->in : &socket->out;
}

bool socket_write_waits(void)
{
    for (const socket_t *socket = NULL; (socket = pointer_map_next(&sockets, socket));) {
        if (socket->round == record->head.loops_done && socket->out.refused_until) {
            return true;
        }
    }
    return false;
}

static size_t shortened(size_t length, const effect_t *effect, uint64_t random)
{
    size_t part =
        effect->amount > 0 ? (size_t)effect->amount : 1 + random % (length > 1 ? length - 1 : 1);

    return part < length ? part : length;
}

static void refuse_for(stream_t *stream, uint64_t duration)
{
    stream->refused_until = clock_after(duration);
    rest_announce_delay(duration);
    errno = EAGAIN;
}

static size_t decide(stream_t *stream, point_t point, int fd, size_t length)
{
    hit_t hit = {.point = point, .peer = silence_peer_of(fd), .size = length};
    firing_t firing;
    const effect_t *effect;

    hit.unable = (length > 1 ? 0 : ACTION_BIT(ACTION_SHORTEN)) |
                 (stream->offered >= SMALLEST_BUFFER ? 0 : ACTION_BIT(ACTION_FILL));
    if (!point_hit(&hit, &firing)) {
        return length;
    }
    if (firing_for(&firing, ACTION_RESET)) {
        silence_abort(fd);
        return length;
    }
    if ((effect = firing_for(&firing, ACTION_FILL))) {
        refuse_for(stream, effect->duration);
        return firing.random % 2 || length < SMALLEST_SPLIT
                   ? 0
                   : shortened(length, effect, firing.random / 2);
    }
    if ((effect = firing_for(&firing, ACTION_REFUSE))) {
        refuse_for(stream, effect->duration);
        return 0;
    }
    if (firing_for(&firing, ACTION_REFUSE_ONCE)) {
        stream->refused_until = 1;
        errno = EINTR;
        return 0;
    }
    return shortened(length, firing_for(&firing, ACTION_SHORTEN), firing.random);
}

/* Returns how much of `length` to move; 0 with errno set refuses the call. */
static COLD size_t socket_allows(point_t point, int fd, size_t length)
{
    stream_t *stream = stream_of(fd, point);
    int error = point_plan_has(ACTION_SILENCE) ? silence_error(fd, point == POINT_SOCKET_READ) : 0;

    if (error) {
        errno = error;
        return 0;
    }
    if (!stream->refused_until) {
        length = decide(stream, point, fd, length);
    } else if (clock_now() < stream->refused_until) {
        errno = EAGAIN;
        return 0;
    } else {
        stream->refused_until = 0;
    }
    stream->offered += length;
    return length;
}

/* UCX also talks to the kernel in netlink's datagrams, which never come in parts. */
static bool is_stream(int fd)
{
    int type = 0;

    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)});
    return type == SOCK_STREAM;
}

static bool is_socket_point(point_t point, int fd, const void *caller, size_t length)
{
    return point_is_armed(point) && length > 0 && symbol_is_ucx(caller) && is_stream(fd);
}

static ssize_t as_known(int fd, ssize_t result, size_t length)
{
    return unlikely(result < 0 && (errno == EPIPE || errno == ECONNRESET)) &&
                   point_plan_has(ACTION_SILENCE) && silence_hides_error(fd)
               ? (ssize_t)length
               : result;
}

EXPORT ssize_t send(int fd, const void *buffer, size_t length, int flags)
{
    if (is_socket_point(POINT_SOCKET_WRITE, fd, CALLER, length) &&
        !(length = socket_allows(POINT_SOCKET_WRITE, fd, length))) {
        return -1;
    }
    return as_known(fd, REAL(send)(fd, buffer, length, flags), length);
}

EXPORT ssize_t recv(int fd, void *buffer, size_t length, int flags)
{
    if (is_socket_point(POINT_SOCKET_READ, fd, CALLER, length) &&
        !(length = socket_allows(POINT_SOCKET_READ, fd, length))) {
        return -1;
    }
    return REAL(recv)(fd, buffer, length, flags);
}

EXPORT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    size_t length = 0;

    for (size_t i = 0; point_is_armed(POINT_SOCKET_WRITE) && i < message->msg_iovlen; i++) {
        length += message->msg_iov[i].iov_len;
    }
    if (!is_socket_point(POINT_SOCKET_WRITE, fd, CALLER, length)) {
        return REAL(sendmsg)(fd, message, flags);
    }

    size_t allowed = socket_allows(POINT_SOCKET_WRITE, fd, length);
    if (allowed == 0 || allowed == length) {
        return allowed ? as_known(fd, REAL(sendmsg)(fd, message, flags), length) : -1;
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
