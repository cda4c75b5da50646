#include "runner/watch/exchange.h"

#include "runner/base/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint32_t rank, asked, seen;
} stall_t;

#define RAISE(signal, value)                                                                       \
    for (__typeof__((signal) + 0) old = (signal);                                                  \
         old < (value) && !atomic_compare_exchange_weak(&(signal), &old, value);) {                \
    }

bool exchange_send(const char *path, packet_t *packet, const pulse_t *pulses, const board_t *board,
                   size_t np)
{
    g_autofree stall_t *stalls = NULL;
    g_autofree char *data = NULL;
    size_t stall_count = 0, size;
    problem_t ignored; /* the reader sees the packets stop */

    for (uint32_t rank = 0; rank < np && rank < MAX_RANKS; rank++) {
        if (board->stall_asked[rank]) {
            *APPEND(stalls, stall_count) =
                (stall_t){rank, board->stall_asked[rank], board->stall_seen[rank]};
        }
    }
    for (size_t i = 0; i < MAX_SPECS; i++) {
        packet->reached[i] = board->reached[i];
    }
    packet->quiet = board->quiet;
    packet->clock = clock_now();
    packet->stall_count = (uint32_t)stall_count;

    FILE *out = open_memstream(&data, &size);
    fwrite(packet, sizeof(*packet), 1, out);
    if (packet->pulse_count) {
        fwrite(pulses, sizeof(*pulses), packet->pulse_count, out);
    }
    if (stall_count) {
        fwrite(stalls, sizeof(*stalls), stall_count, out);
    }
    fclose(out);
    return file_write(path, data, size, &ignored);
}

uint64_t exchange_longest_silence(long file_system)
{
    /* NFS may go on showing a replaced file for acdirmax, which is 60 s by default. */
    return (file_system == NFS_SUPER_MAGIC ? 75 : 6) * SECOND;
}

/* Opening a directory makes an NFS client check its cached names against the server's. */
static void revalidate(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    int directory = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (directory >= 0) {
        close(directory);
    }
}

packet_t *exchange_receive(const char *path, board_t *board)
{
    size_t size = 0;

    revalidate(path);

    packet_t *packet = (packet_t *)file_read(path, 64 << 20, &size);

    if (!packet || size < sizeof(*packet) ||
        size != sizeof(*packet) + packet->pulse_count * sizeof(pulse_t) +
                    packet->stall_count * sizeof(stall_t)) {
        free(packet);
        return NULL;
    }
    packet->directory[sizeof(packet->directory) - 1] = '\0';
    const stall_t *stalls = (const stall_t *)(packet_pulses(packet) + packet->pulse_count);
    for (uint32_t i = 0; i < packet->stall_count; i++) {
        RAISE(board->stall_asked[stalls[i].rank % MAX_RANKS], stalls[i].asked)
        RAISE(board->stall_seen[stalls[i].rank % MAX_RANKS], stalls[i].seen)
    }
    for (size_t i = 0; i < MAX_SPECS; i++) {
        RAISE(board->reached[i], packet->reached[i])
    }
    RAISE(board->quiet, packet->quiet)
    return packet;
}
