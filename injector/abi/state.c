/* The variables of abi.h. They are in a file of their own so that a unit test can fill them with a
 * fake ABI, and link no real one. */
#include "injector/abi/abi.h"

abi_t abi = {.handle_mask = UINTPTR_MAX};
mpi_functions_t mpi;
bool abi_is_active;
