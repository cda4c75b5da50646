#include "injector/runtime/lease.h"

#include "injector/runtime/rank.h"
#include "injector/runtime/rest.h"

#define LEASE         (200 * MILLISECOND)
#define WAIT_PER_RANK (300 * MICROSECOND)

enum { CROWDED_RANKS_PER_CORE = 8, LEASES_PER_CORE = 4 };

static uint64_t lease_count, wait_between_tries;
static _Thread_local _Atomic uint64_t *held;
static _Thread_local uint64_t held_until;

void leases_configure(uint64_t ranks, uint64_t cores)
{
    if (ranks > CROWDED_RANKS_PER_CORE * cores && cores * LEASES_PER_CORE <= MAX_LEASES) {
        lease_count = cores * LEASES_PER_CORE;
        wait_between_tries = WAIT_PER_RANK * ranks;
    }
}

void lease_take(void)
{
    while (lease_count && !held) {
        uint64_t now = clock_now();

        for (uint64_t i = 0; i < lease_count; i++) {
            uint64_t until = board->leases[i];
            if (until <= now &&
                atomic_compare_exchange_strong(&board->leases[i], &until, now + LEASE)) {
                held = &board->leases[i];
                held_until = now + LEASE;
                return;
            }
        }
        rest_briefly(wait_between_tries);
    }
}

void lease_release(void)
{
    if (held) {
        atomic_compare_exchange_strong(held, &held_until, 0); /* unless it has run out */
        held = NULL;
    }
}
