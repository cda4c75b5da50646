/* The points that the patches put inside UCX and pml/ucx. */
#ifndef CHAOS_UCX_INNER_H
#define CHAOS_UCX_INNER_H

#include <stdbool.h>
#include <stdint.h>

/* Notes in the record which instrumented libraries are loaded. Any thread may call it. */
void inner_report_tables(void);

/* The logic of three of them. Each takes the arguments that its patch passes. */
bool inner_attach_fails(const uintptr_t *arguments);
bool inner_fifo_polled(const uintptr_t *arguments);
bool inner_garbage_stays(const uintptr_t *arguments);

#endif
