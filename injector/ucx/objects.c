#include "injector/ucx/objects.h"

_Thread_local ucx_thread_t ucx_thread __attribute__((tls_model("initial-exec")));
pointer_map_t workers, endpoints;
atomic_bool ucx_is_hooked;
_Atomic uint64_t measured_polls;
