#include "injector/ucx/directory.h"

#include "injector/runtime/rank.h"
#include "protocol/hash.h"

#include <netinet/in.h>

enum { PROBES = 16, PORT_MARK = 1 << 30 };

/* An entry is a key's upper bits above a rank. A later owner of an address takes it over. */
static uint64_t key_of(const void *address, size_t length)
{
    uint64_t hash = length;

    for (size_t i = 0; i < length; i++) {
        hash = hash_mix(hash, ((const uint8_t *)address)[i]);
    }
    return hash / MAX_RANKS | 1;
}

void directory_enter(const void *address, size_t length)
{
    uint64_t key = key_of(address, length), own = key * MAX_RANKS + (uint64_t)rank_self;

    for (uint64_t i = 0; length && rank_is_attached() && i < PROBES; i++) {
        _Atomic uint64_t *entry = &board->addresses[(key + i) % MAX_ADDRESSES];
        uint64_t present = *entry;

        if ((!present || present / MAX_RANKS == key || i + 1 == PROBES) &&
            atomic_compare_exchange_strong(entry, &present, own)) {
            return;
        }
    }
}

int32_t directory_find(const void *address, size_t length)
{
    uint64_t key = key_of(address, length);

    for (uint64_t i = 0; length && i < PROBES; i++) {
        uint64_t entry = board->addresses[(key + i) % MAX_ADDRESSES];

        if (entry / MAX_RANKS == key && entry % MAX_RANKS < (uint64_t)rank_count) {
            return (int32_t)(entry % MAX_RANKS);
        }
    }
    return NO_PEER;
}

/* Both families have the port in one place. */
static uint32_t port_of(const struct sockaddr *address)
{
    return PORT_MARK | ((const struct sockaddr_in *)address)->sin_port;
}

void directory_enter_port(const struct sockaddr *address)
{
    directory_enter(&(uint32_t){port_of(address)}, sizeof(uint32_t));
}

int32_t directory_find_port(const struct sockaddr *address)
{
    return directory_find(&(uint32_t){port_of(address)}, sizeof(uint32_t));
}
