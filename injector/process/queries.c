/* A program that asks for the name of its host may work otherwise on several, so a survey notes it.
 */
#include "injector/runtime/point.h"
#include "injector/runtime/thread.h"
#include "injector/sites/table.h"

#include <unistd.h>

static void note_query(void)
{
    if (point_is_armed(POINT_HOST_QUERY) && !thread_state.is_service && !thread_state.in_library &&
        !thread_state.is_journaling && thread_state.entry &&
        thread_state.entry->call == CALL_nothing) {
        point_pass(POINT_HOST_QUERY, NO_PEER, 0);
    }
}

WRAPPER(int, gethostname, (char *name, size_t size))
{
    if (point_is_armed(POINT_HOST_QUERY) && !table_is_ucx_code((uintptr_t)CALLER)) {
        note_query();
    }
    return NEXT(gethostname)(name, size);
}

#define ASKING(name)                                                                               \
    WRAPPER(int, name, (char *text, int *length))                                                  \
    {                                                                                              \
        note_query();                                                                              \
        return NEXT(name)(text, length);                                                           \
    }

ASKING(MPI_Get_processor_name)
ASKING(PMPI_Get_processor_name)
