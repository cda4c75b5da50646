#include "injector/process/handover.h"

#include "injector/runtime/pointer_map.h"
#include "protocol/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

void handover_if_launcher(int argc, char **argv)
{
    char *command = getenv(ENV_COMMAND), *path = (char *)getauxval(AT_EXECFN);

    /* For a script of such a name, the path is the script's and the arguments its interpreter's. */
    if (!getenv(ENV_SUITE) || !command || !word_listed(LAUNCHER_PROGRAMS, basename(path)) ||
        !word_listed(LAUNCHER_PROGRAMS, program_invocation_short_name)) {
        return;
    }

    char **words = allocate(((size_t)argc + 3) * sizeof(*words));
    words[0] = command;
    words[1] = "take-up";
    words[2] = path;
    memcpy(&words[3], &argv[1], (size_t)argc * sizeof(*words));
    execv(command, words);
    fprintf(stderr, "chaos: cannot start %s: %s\n", command, strerror(errno));
    _Exit(127);
}
