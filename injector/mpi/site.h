/* Where in the program a call was made. Any thread may ask. */
#ifndef CHAOS_MPI_SITE_H
#define CHAOS_MPI_SITE_H

#include "injector/runtime/symbols.h"

#include <stdint.h>

/* The addresses that the MPI's Fortran binding spans; set once, as MPI starts. */
extern INTERNAL uintptr_t site_binding_start, site_binding_size;

void site_find_binding(void);
COLD uint64_t site_past_binding(const void *caller, const void *frame);

/* In a wrapper: the return address into the program. */
#define CALL_SITE()                                                                                \
    (unlikely((uintptr_t)CALLER - site_binding_start < site_binding_size)                          \
         ? site_past_binding(CALLER, __builtin_dwarf_cfa())                                        \
         : (uint64_t)(uintptr_t)CALLER)

#endif
