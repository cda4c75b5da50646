/* chaos take-up: what a launcher becomes inside a suite. The job's output, input and exit code are
 * the suite's, as if nothing had come between. */
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/commands/commands.h"
#include "runner/diagnose/diagnose.h"
#include "runner/launch/launcher.h"
#include "runner/launch/libraries.h"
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
    job->suite = job->isolate = job->processes = UNSET;
    /* These judge the whole suite. */
    text_replace(&job->check, NULL);
    text_replace(&job->compare, NULL);
    text_replace(&job->tolerance, NULL);
    text_replace(&job->absolute_tolerance, NULL);
    strings_clear(&job->masks);
    text_replace(&job->directory, NULL);
    strings_clear(&job->argv);
    strings_add_all(&job->argv, &(strings_t){argv, g_strv_length(argv)});
    add_variables(host_dir, job);

    g_autofree char *line = strings_shell_line(&job->argv);
    if (strings_has(&job->spared_jobs, line) ||
        (job->only_jobs.count && !strings_has(&job->only_jobs, line))) {
        job->spec_count = 0;
    }
    strings_clear(&job->spared_jobs);
    strings_clear(&job->only_jobs);
    return true;
}

static void hand_in(const char *directory, const schedule_t *job, result_t *result)
{
    g_autofree char *path = g_build_filename(directory, JOB_RESULT, NULL);
    problem_t counted_by_suite;

    g_free(result->job_schedule);
    result->job_schedule = schedule_text(job);
    if (job->spec_count == 0 && result->coverage.points.count) {
        result->programs = libraries_and_files(job);
    }

    g_autofree char *text = schema_write(&result_schema, result, STYLE_INTERNAL);
    file_write(path, text, strlen(text), &counted_by_suite);
}

static int run_job(const char *host_dir, schedule_t *job, problem_t *problem)
{
    g_autofree char *link = g_build_filename(host_dir, JOBS_DIR, NULL);
    g_autofree char *directory = directory_make_unique(link, "run", problem);
    bool is_trial = file_exists(host_dir, SUITE_IS_TRIAL);
    session_options_t options = {.is_only_launch = true,
                                 .is_trial = is_trial,
                                 .survey = is_trial,
                                 .suite_host_dir = host_dir,
                                 .skips_gdb = file_exists(host_dir, SUITE_SKIPS_GDB)};
    session_t *session = directory && schedule_resolve(job, problem)
                             ? session_start(job, directory, &options, problem)
                             : NULL;
    g_autoptr(result_t) result =
        session ? session_finish(session) : result_untested(job, problem->text);

    if (directory) {
        hand_in(directory, job, result);
    }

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
