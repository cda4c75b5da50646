/* chaos take-up: what a launcher becomes inside a suite. The job's output, input and exit code are
 * the suite's, as if nothing had come between. */
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/commands/commands.h"
#include "runner/diagnose/diagnose.h"
#include "runner/launch/launcher.h"
#include "runner/launch/resolve.h"
#include "runner/layout/run_dir.h"
#include "runner/run/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What shells and make set for themselves. */
#define INCIDENTAL                                                                                 \
    "_ PWD OLDPWD SHLVL MAKEFLAGS MAKELEVEL MFLAGS MAKE_TERMOUT MAKE_TERMERR LD_PRELOAD"

static void leave_suite(void)
{
    g_auto(GStrv) others = g_regex_split_simple("[^: ]*libchaos\\.so[: ]?",
                                                or_empty(getenv("LD_PRELOAD")), G_REGEX_RAW, 0);
    g_autofree char *preload = g_strjoinv("", others);

    setenv("LD_PRELOAD", preload, 1);
    unsetenv(ENV_SUITE);
}

static void add_variables(const char *host_dir, schedule_t *job)
{
    g_autofree char *path = g_build_filename(host_dir, SUITE_ENVIRONMENT, NULL);
    g_autofree char *first = file_read(path, SIZE_MAX / 8, NULL);

    for (char **variable = environ; *variable; variable++) {
        g_autofree char *line = g_strconcat("\n", *variable, "\n", NULL);
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));

        if (!strstr(or_empty(first), line) && !word_listed(INCIDENTAL, name) &&
            !strpbrk(name, "% \t")) {
            settings_put(&job->environment, *variable, true);
        }
    }
}

static bool describe(const char *host_dir, char **argv, schedule_t *job, problem_t *problem)
{
    g_autofree char *path = g_build_filename(host_dir, SUITE_FILE, NULL);

    if (!schedule_load(path, job, problem)) {
        return false;
    }
    job->started_by = strings_shell_line(&job->argv);
    job->suite = job->isolate = UNSET;
    text_replace(&job->check, NULL);
    text_replace(&job->directory, NULL);
    strings_clear(&job->argv);
    strings_add_all(&job->argv, &(strings_t){argv, g_strv_length(argv)});
    add_variables(host_dir, job);
    return true;
}

static int run_job(const char *host_dir, schedule_t *job, problem_t *problem)
{
    g_autofree char *link = g_build_filename(host_dir, JOBS_DIR, NULL);
    g_autofree char *directory = directory_make_unique(link, "run", problem);
    session_options_t options = {.is_only_launch = true,
                                 .suite_host_dir = host_dir,
                                 .skips_gdb = file_exists(host_dir, SUITE_SKIPS_GDB)};
    session_t *session = directory && schedule_resolve(job, problem)
                             ? session_start(job, directory, &options, problem)
                             : NULL;
    g_autoptr(result_t) result =
        session ? session_finish(session) : result_untested(job, problem->text);
    int code = session ? session_let_go(session) : complain(problem, EXIT_UNTESTED);

    if (directory && !session) {
        schema_save(directory, RESULT_FILE, &result_schema, result, problem);
    }
    session_stop(session);
    return unless_interrupted(code);
}

int command_take_up(char **argv)
{
    g_autofree char *host_dir = g_strdup(or_empty(getenv(ENV_SUITE)));
    OWNED_SCHEDULE schedule_t job;
    problem_t problem;

    schedule_init(&job);
    leave_suite();
    if (!describe(host_dir, argv, &job, &problem)) {
        return complain(&problem, EXIT_UNTESTED);
    }
    /* A line such as `mpirun --version` starts no job. */
    if (launcher_program(&job) == 0 && !strings_has(&job.argv, "--app")) {
        execv(argv[0], argv);
        fail(&problem, "cannot start %s: %s", argv[0], strerror(errno));
        return complain(&problem, 127);
    }
    interrupts_catch();
    return run_job(host_dir, &job, &problem);
}
