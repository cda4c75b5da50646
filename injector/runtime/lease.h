/* Where ranks far outnumber cores, only a few at a time work in MPI_Init.
 * There a rank hands each of its thousands of look-ups to PMIx's
 * thread, and with a hundred other ranks run in between, every one finds cold caches.
 *
 * Each holds a lease on the board. It runs out by itself, so a rank that blocks or
 * dies with one holds up no other for long. */
#ifndef CHAOS_RUNTIME_LEASE_H
#define CHAOS_RUNTIME_LEASE_H

#include <stdint.h>

/* Until this is called, the other two do nothing. */
void leases_configure(uint64_t ranks, uint64_t cores);

void lease_take(void);
void lease_release(void);

#endif
