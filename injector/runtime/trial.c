#include "injector/runtime/trial.h"

#include "protocol/journal.h"
#include "protocol/plan.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { LONGEST_REPORT = 512 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

/* The first call comes from a constructor at the latest, before there are threads. */
const trial_t *trial_self(void)
{
    static trial_t trial = {"", "", "", "", ""};
    static atomic_bool is_known;

    if (!is_known && environ) {
        if (strcmp((const char *)getauxval(AT_EXECFN), variable(ENV_COMMAND)) != 0) {
            trial = (trial_t){variable(ENV_TRIAL), variable(ENV_JOURNAL), variable(ENV_RUN_DIR),
                              variable(ENV_HOST_DIR), variable(ENV_SUITE)};
        }
        is_known = true;
    }
    return &trial;
}

void trial_report(const char *file, const char *format, ...)
{
    const trial_t *trial = trial_self();
    char path[PATH_MAX], line[LONGEST_REPORT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof(line) - 1, format, arguments);
    va_end(arguments);
    memcpy(line + strlen(line), "\n", 2);
    snprintf(path, sizeof(path), "%s/%s", trial->directory, file);

    int out = *trial->directory ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (out >= 0) {
        (void)!write(out, line, strlen(line));
        close(out);
    }
}
