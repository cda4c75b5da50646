#include "injector/runtime/turns.h"

#include "injector/runtime/rank.h"
#include "injector/runtime/rest.h"

#define LEASE         (200 * MILLISECOND)
#define WAIT_PER_RANK (300 * MICROSECOND)

enum { CROWDED_RANKS_PER_CORE = 8, TURNS_PER_CORE = 4 };

static uint64_t turn_count, wait_between_tries;
static _Thread_local _Atomic uint64_t *held;
static _Thread_local uint64_t held_until;

void turns_configure(uint64_t ranks, uint64_t cores)
{
    if (ranks > CROWDED_RANKS_PER_CORE * cores && cores * TURNS_PER_CORE <= MAX_TURNS) {
        turn_count = cores * TURNS_PER_CORE;
        wait_between_tries = WAIT_PER_RANK * ranks;
    }
}

void turn_take(void)
{
    while (turn_count && !held) {
        uint64_t now = clock_now();

        for (uint64_t i = 0; i < turn_count; i++) {
            uint64_t until = board->turns[i];
            if (until <= now &&
                atomic_compare_exchange_strong(&board->turns[i], &until, now + LEASE)) {
                held = &board->turns[i];
                held_until = now + LEASE;
                return;
            }
        }
        rest_briefly(wait_between_tries);
    }
}

void turn_give_up(void)
{
    if (held) {
        atomic_compare_exchange_strong(held, &held_until, 0); /* unless it has run out */
        held = NULL;
    }
}
