#include "injector/runtime/fiu.h"

#include "injector/runtime/thread.h"

#define FIU_ENABLE 1
#include <errno.h>
#include <fiu-control.h>
#include <fiu.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIU_NAME_SIZE = 64 };

static void name_fault_point(const spec_t *spec, char name[FIU_NAME_SIZE])
{
    snprintf(name, FIU_NAME_SIZE, "chaos/%s", fault_at(spec->fault)->name);
}

bool fiu_bridge_is_armed(const spec_t *spec)
{
    char name[FIU_NAME_SIZE];
    name_fault_point(spec, name);
    /* libfiu does not answer from inside its own callback. */
    return point_set_has(&spec->points, POINT_FIU) || REAL(fiu_fail)(name) != 0;
}

/* The POSIX points also lie under mpirun and PMIx, whose failures say nothing
 * about the program. They must not even enter libfiu: its locks can deadlock
 * with the loader's while MPI_Init loads plug-ins and starts threads. */
EXPORT int fiu_fail(const char *name)
{
    const thread_entry_t *entry = thread_state.entry;
    call_kind_t kind = entry ? call_kind(entry->call) : KIND_NONE;
    bool is_spared = rank_self < 0 || thread_state.is_service || thread_state.in_library ||
                     thread_state.is_journaling || kind == KIND_INIT || kind == KIND_FINALIZE;

    /* libfiu shortens a transfer by a random number modulo its length, which divides by zero. */
    if (thread_state.moves_nothing && strstr(name, "/reduce")) {
        return 0;
    }
    return is_spared && fiu_name_is_system(name) ? 0 : REAL(fiu_fail)(name);
}

/* The name is known in advance, and libfiu would listen to a pipe that another
 * user had put there. */
static bool make_pipe(const char *directory, const char *end)
{
    char name[FIU_NAME_SIZE], path[PATH_MAX];

    snprintf(name, sizeof(name), "fiu-ctrl-%d.%s", getpid(), end);
    snprintf(path, sizeof(path), "%s/%s", directory, name);
    unlink(path); /* a dead process's, if it is ours to remove */
    if (mkfifo(path, 0600) != 0) {
        fprintf(stderr, "chaos: fiu-ctrl cannot reach this rank: %s: %s\n", path, strerror(errno));
        return false;
    }
    rank_note_temp_file(directory, name);
    return true;
}

void fiu_bridge_open(const plan_t *plan)
{
    const char *directory = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    char name[FIU_NAME_SIZE], prefix[TEMP_PATH_SIZE];

    if (!plan->fiu) {
        return;
    }
    fiu_init(0);
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        if (!plan->specs[i].only_by_fiu) {
            name_fault_point(&plan->specs[i], name);
            fiu_enable(name, 1, NULL, 0);
        }
    }
    /* Where fiu-ctrl looks for a process's pipes. */
    if (!make_pipe(directory, "in") || !make_pipe(directory, "out")) {
        return;
    }
    snprintf(prefix, sizeof(prefix), "%s/fiu-ctrl", directory);
    thread_state.in_library = true;
    fiu_rc_fifo(prefix);
    thread_state.in_library = false;
}
