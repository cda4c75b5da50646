#include "injector/mpi/shim.h"

#include <dlfcn.h>

bool shim_is_active;

/* Looked up, not linked: most processes that load the injector have no MPI.
 * The program's own copy of the object comes first. */
void *shim_object(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);

    return found ? found : symbol_find(name);
}

bool shim_progress(void)
{
    /* Its address stays good: symbol_find keeps the library loaded. */
    static int (*progress)(void);

    if (shim_is_active && !progress) {
        progress = (int (*)(void))symbol_find("opal_progress");
    }
    if (shim_is_active && progress) {
        progress();
    }
    return shim_is_active && progress;
}
