/* Keeps the courier, the injector's own thread, off a worker's transports while any other thread
 * uses them. Users never exclude each other: that is UCX's business, and the program's. */
#ifndef CHAOS_UCX_GATE_H
#define CHAOS_UCX_GATE_H

#include "injector/runtime/pointer_map.h"

/* One for each UCT worker. Gates are never freed. */
typedef struct {
    pointer_node_t node;
    _Atomic uint32_t state; /* the number of users, and a bit for the courier */
    bool is_programs;       /* the program made this worker, and not UCP */
} gate_t;

gate_t *gate_of(const void *uct_worker);

/* Calls may nest. Both take NULL; gate_enter() returns what gate_leave() needs. */
gate_t *gate_enter(gate_t *gate);
void gate_leave(gate_t *const *entered);
#define INSIDE_GATE(gate)                                                                          \
    gate_t *entered_ __attribute__((cleanup(gate_leave), unused)) = gate_enter(gate)

/* For the courier. It never waits: false means that the gate has a user. */
bool gate_seize(gate_t *gate);
void gate_release(gate_t *gate);

#endif
