#include "injector/runtime/quiet.h"

#include "injector/runtime/rank.h"

enum { MOST_HALVINGS = 5 };

static _Atomic uint64_t last_release;
static atomic_uint misses;

uint64_t quiet_await(uint64_t at_most)
{
    uint64_t ticket = board->quiet / MAX_RANKS + 1;

    quiet_has_come(ticket); /* an earlier release must not clear this deadline */
    __atomic_store_n(&record->head.quiet_deadline, clock_after(at_most), __ATOMIC_RELAXED);
    return ticket;
}

bool quiet_has_come(uint64_t ticket)
{
    uint64_t signal = board->quiet;

    if (signal % MAX_RANKS == (uint64_t)rank_self &&
        atomic_exchange(&last_release, signal / MAX_RANKS) != signal / MAX_RANKS) {
        __atomic_store_n(&record->head.quiet_deadline, 0, __ATOMIC_RELAXED);
    }
    return last_release >= ticket;
}

void quiet_withdraw(void)
{
    __atomic_store_n(&record->head.quiet_deadline, 0, __ATOMIC_RELAXED);
}

uint64_t quiet_limit(uint64_t duration)
{
    unsigned count = misses;

    return duration == FOREVER ? FOREVER
                               : duration >> (count < MOST_HALVINGS ? count : MOST_HALVINGS);
}

void quiet_note_miss(void)
{
    misses++;
}
