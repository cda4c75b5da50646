/* Every module, in the order in which they get each hook. */
#ifndef CHAOS_MODULES_LIST_H
#define CHAOS_MODULES_LIST_H

#include "injector/mpi/module.h"

/* NULL ends it. */
extern INTERNAL const module_t *const module_list[];

#endif
