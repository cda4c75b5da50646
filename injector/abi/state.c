/* The variables of abi.h, apart from the code that fills them, so that a unit test can. */
#include "injector/abi/abi.h"

abi_t abi = {.handle_mask = UINTPTR_MAX};
mpi_functions_t mpi;
bool abi_is_active;
