/* The fault late_put, in OpenSHMEM. A put is held until a fence, a quiet or a barrier, and those
 * that are held land last first. The standard promises progress, so one also lands after a while.
 */
#ifndef CHAOS_SHMEM_PUTS_H
#define CHAOS_SHMEM_PUTS_H

#include "injector/shmem/call.h"

/* Makes any call of the program's, or holds it. Any thread may call it. */
shmem_result_t puts_vary(const shmem_call_t *call);

#endif
