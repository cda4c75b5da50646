#include "injector/ucx/gate.h"

#include <sched.h>

#define SEIZED (UINT32_C(1) << 31)

static pointer_map_t gates;
/* A transport may call back into our wrappers while the courier sends. */
static _Thread_local const gate_t *seized;

gate_t *gate_of(const void *uct_worker)
{
    return pointer_map_get(&gates, uct_worker, sizeof(gate_t));
}

gate_t *gate_enter(gate_t *gate)
{
    if (!gate || gate == seized) {
        return NULL;
    }
    gate->state++;
    while (gate->state & SEIZED) {
        sched_yield();
    }
    return gate;
}

void gate_leave(gate_t *const *entered)
{
    if (*entered) {
        (*entered)->state--;
    }
}

bool gate_seize(gate_t *gate)
{
    uint32_t vacant = 0;

    seized = atomic_compare_exchange_strong(&gate->state, &vacant, SEIZED) ? gate : NULL;
    return seized;
}

void gate_release(gate_t *gate)
{
    seized = NULL;
    gate->state &= ~SEIZED;
}
