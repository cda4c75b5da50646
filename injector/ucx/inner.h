/* The points that the patches put inside UCX and pml/ucx. */
#ifndef CHAOS_UCX_INNER_H
#define CHAOS_UCX_INNER_H

#include <stdbool.h>
#include <stdint.h>

/* Notes in the record which instrumented libraries are loaded. */
void inner_report_tables(void);

/* Each takes the arguments of its point, and returns whether UCX must take its
 * fault path. */
bool pool_created(const uintptr_t *arguments);
bool pool_destroyed(const uintptr_t *arguments);
bool pool_refilled(const uintptr_t *arguments);
bool pool_cannot_grow(const uintptr_t *arguments);
bool pool_takes_return(const uintptr_t *arguments);
bool pool_in_window(const uintptr_t *arguments);

#endif
