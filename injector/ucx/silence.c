#include "injector/ucx/silence.h"

#include "injector/runtime/outage.h"
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/directory.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>

#define TIMER_PERIOD (10 * MILLISECOND)

/* It is found by inode, since descriptors are used again. */
typedef struct {
    pointer_node_t node;
    _Atomic int socket; /* plus one, once the peer is known */
    int32_t peer;
    char device[DEVICE_NAME_SIZE];
    _Atomic uint64_t unanswered_since; /* its first write in the present silence */
    _Atomic int error;
    atomic_bool was_deaf;
} connection_t;

static pointer_map_t connections;

static void *inode_of(int socket)
{
    struct stat status = {0};

    fstat(socket, &status);
    return (void *)(uintptr_t)status.st_ino;
}

static void find_device(const struct sockaddr_in *address, char device[DEVICE_NAME_SIZE])
{
    struct ifaddrs *all = NULL;

    snprintf(device, DEVICE_NAME_SIZE, "?");
    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        const struct sockaddr_in *own = (const struct sockaddr_in *)each->ifa_addr;

        if (own && own->sin_family == AF_INET && own->sin_addr.s_addr == address->sin_addr.s_addr) {
            snprintf(device, DEVICE_NAME_SIZE, "%s", each->ifa_name);
        }
    }
    freeifaddrs(all);
}

/* The peer may enter its port only after we have accepted it, so this is tried until it is known.
 */
static connection_t *connection_of(int socket)
{
    connection_t *connection = pointer_map_get(&connections, inode_of(socket), sizeof(*connection));
    union {
        struct sockaddr any;
        struct sockaddr_in internet;
        struct sockaddr_storage room;
    } address;

    memset(&address, 0, sizeof(address));

    if (!connection->socket) {
        connection->peer = getpeername(socket, &address.any, &(socklen_t){sizeof(address)}) == 0
                               ? directory_find_port(&address.any)
                               : NO_PEER;
    }
    if (!connection->socket && connection->peer != NO_PEER) {
        if (point_plan_has(ACTION_SILENCE)) {
            find_device(&address.internet, connection->device);
        }
        connection->socket = socket + 1;
    }
    return connection;
}

int32_t silence_peer_of(int socket)
{
    return connection_of(socket)->peer;
}

static const silence_t *silence_of(const connection_t *connection, bool is_inbound)
{
    return connection->socket
               ? outage_silence(point_plan(), is_inbound ? connection->peer : rank_self,
                                is_inbound ? rank_self : connection->peer, connection->device)
               : NULL;
}

/* Silence in either direction stops the acknowledgements. */
static const silence_t *any_silence_of(const connection_t *connection)
{
    return silence_of(connection, true) ? silence_of(connection, true)
                                        : silence_of(connection, false);
}

static uint64_t option_of(int socket, int level, int name)
{
    int value = 0;

    getsockopt(socket, level, name, &value, &(socklen_t){sizeof(value)});
    return (uint64_t)value;
}

/* As tcp(7) gives it. With neither timeout set, Linux would go on trying for a quarter of an hour.
 */
static uint64_t deadline_of(const connection_t *connection, const silence_t *silence)
{
    int socket = connection->socket - 1;
    uint64_t patience = option_of(socket, IPPROTO_TCP, TCP_USER_TIMEOUT) * MILLISECOND;
    uint64_t idle = option_of(socket, IPPROTO_TCP, TCP_KEEPIDLE) * SECOND,
             probe = option_of(socket, IPPROTO_TCP, TCP_KEEPINTVL) * SECOND;

    if (connection->unanswered_since) {
        return patience ? connection->unanswered_since + patience : FOREVER;
    }
    return !option_of(socket, SOL_SOCKET, SO_KEEPALIVE) ? FOREVER
           : patience ? silence->since + (patience > idle + probe ? patience : idle + probe)
                      : silence->since + idle + probe * option_of(socket, IPPROTO_TCP, TCP_KEEPCNT);
}

void silence_abort(int socket)
{
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};

    REAL(connect)(socket, &nowhere, sizeof(nowhere));
    shutdown(socket, SHUT_RDWR); /* or epoll would not call it readable */
}

static void *run_timers(void *unused)
{
    for (;; clock_sleep(TIMER_PERIOD)) {
        for (connection_t *each = NULL;
             board->silence_count && (each = pointer_map_next(&connections, each));) {
            const silence_t *silence = each->error ? NULL : any_silence_of(each);

            if (!silence) {
                each->unanswered_since = 0;
            } else if (inode_of(each->socket - 1) == each->node.key &&
                       clock_now() >= deadline_of(each, silence)) {
                each->error = ETIMEDOUT;
                silence_abort(each->socket - 1);
            }
        }
    }
    return unused;
}

static void start_timers(void)
{
    thread_start_own(run_timers, "chaos-silence");
}

static void start_timers_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_timers);
}

static bool was_reset(int socket)
{
    struct tcp_info state = {0};

    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &(socklen_t){sizeof(state)});
    return state.tcpi_state == TCP_CLOSE;
}

int silence_error(int socket, bool is_read)
{
    connection_t *connection = connection_of(socket);
    uint64_t none = 0;

    start_timers_once();
    if (connection->error) {
        return connection->error;
    }
    if (!is_read && any_silence_of(connection)) {
        atomic_compare_exchange_strong(&connection->unanswered_since, &none, clock_now());
    }

    /* What a peer sent into the silence before it gave up never arrives. */
    if (is_read && atomic_exchange(&connection->was_deaf, false) && was_reset(socket)) {
        connection->error = ECONNRESET;
    }
    return connection->error;
}

bool silence_hides_input(int socket)
{
    connection_t *connection = connection_of(socket);
    bool is_deaf = !connection->error && silence_of(connection, true);

    start_timers_once();
    connection->was_deaf = connection->was_deaf || is_deaf;
    return is_deaf;
}

bool silence_hides_error(int socket)
{
    const connection_t *connection = connection_of(socket);

    return !connection->error && silence_of(connection, true);
}
