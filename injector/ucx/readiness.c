/* The wrappers of epoll for UCX. A socket whose peer is silent must not be reported as readable: a
 * read that then found nothing is something that no kernel does, and UCX does not survive it. */
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/ucx/silence.h"

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>

/* By the data that its events come with. */
typedef struct {
    pointer_node_t node;
    _Atomic int socket; /* plus one; 0 for another kind of descriptor */
} watched_t;

static pointer_map_t watched;

static bool may_be_silenced(const void *caller)
{
    return point_plan() && point_plan_has(ACTION_SILENCE) && symbol_is_ucx(caller);
}

static bool is_tcp(int descriptor)
{
    int protocol = 0;

    getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof(protocol)});
    return protocol == IPPROTO_TCP;
}

EXPORT int epoll_ctl(int set, int operation, int descriptor, struct epoll_event *event)
{
    if (event && operation != EPOLL_CTL_DEL && may_be_silenced(CALLER)) {
        watched_t *entry = pointer_map_get(&watched, event->data.ptr, sizeof(*entry));

        entry->socket = is_tcp(descriptor) ? descriptor + 1 : 0;
    }
    return REAL(epoll_ctl)(set, operation, descriptor, event);
}

EXPORT int epoll_wait(int set, struct epoll_event *events, int room, int timeout)
{
    int count = REAL(epoll_wait)(set, events, room, timeout), kept = 0;

    if (likely(count <= 0 || !may_be_silenced(CALLER))) {
        return count;
    }
    for (int i = 0; i < count; i++) {
        const watched_t *entry = pointer_map_find(&watched, events[i].data.ptr);

        events[kept] = events[i];
        if (entry && entry->socket && silence_hides_input(entry->socket - 1)) {
            events[kept].events &= EPOLLOUT;
        }
        kept += events[kept].events != 0;
    }
    return kept;
}
