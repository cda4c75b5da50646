#include "runner/watch/mail.h"

#include "runner/base/files.h"

#include <stdlib.h>

typedef struct {
    uint32_t rank, asked, seen;
} stall_t;

#define RAISE(signal, value)                                                                       \
    for (__typeof__((signal) + 0) old = (signal);                                                  \
         old < (value) && !atomic_compare_exchange_weak(&(signal), &old, value);) {                \
    }

bool mail_send(const char *path, letter_t *letter, const pulse_t *pulses, const board_t *board,
               size_t np)
{
    OWNED stall_t *stalls = NULL;
    OWNED char *data = NULL;
    size_t stall_count = 0, size;
    problem_t ignored; /* the reader sees the letters stop */

    for (uint32_t rank = 0; rank < np && rank < MAX_RANKS; rank++) {
        if (board->stall_asked[rank]) {
            *APPEND(stalls, stall_count) =
                (stall_t){rank, board->stall_asked[rank], board->stall_seen[rank]};
        }
    }
    for (size_t i = 0; i < MAX_SPECS; i++) {
        letter->reached[i] = board->reached[i];
    }
    letter->clock = clock_now();
    letter->stall_count = (uint32_t)stall_count;

    FILE *out = open_memstream(&data, &size);
    fwrite(letter, sizeof(*letter), 1, out);
    if (letter->pulse_count) {
        fwrite(pulses, sizeof(*pulses), letter->pulse_count, out);
    }
    if (stall_count) {
        fwrite(stalls, sizeof(*stalls), stall_count, out);
    }
    fclose(out);
    return file_write(path, data, size, &ignored);
}

letter_t *mail_receive(const char *path, board_t *board)
{
    size_t size = 0;
    letter_t *letter = (letter_t *)file_read(path, 64 << 20, &size);

    if (!letter || size < sizeof(*letter) ||
        size != sizeof(*letter) + letter->pulse_count * sizeof(pulse_t) +
                    letter->stall_count * sizeof(stall_t)) {
        free(letter);
        return NULL;
    }
    letter->directory[sizeof(letter->directory) - 1] = '\0';
    const stall_t *stalls = (const stall_t *)(letter_pulses(letter) + letter->pulse_count);
    for (uint32_t i = 0; i < letter->stall_count; i++) {
        RAISE(board->stall_asked[stalls[i].rank % MAX_RANKS], stalls[i].asked)
        RAISE(board->stall_seen[stalls[i].rank % MAX_RANKS], stalls[i].seen)
    }
    for (size_t i = 0; i < MAX_SPECS; i++) {
        RAISE(board->reached[i], letter->reached[i])
    }
    return letter;
}
