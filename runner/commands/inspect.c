/* chaos inspect. */
#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/commands/commands.h"
#include "runner/layout/run_dir.h"
#include "runner/run/foreign.h"
#include "runner/run/session.h"

#include <unistd.h>

#define ANSWER_PATIENCE (120 * SECOND)

static bool is_running(const char *directory)
{
    return file_exists(directory, PLAN_FILE) && !run_dir_end_announced(directory);
}

/* The run itself, or the latest one running below it. */
static char *find_run(const char *directory)
{
    OWNED_STRINGS strings_t names = directory_list(directory);

    if (is_running(directory)) {
        return g_strdup(directory);
    }
    for (size_t i = names.count; i-- > 0;) {
        g_autofree char *path = g_strdup_printf("%s/%s", directory, names.items[i]);
        if (is_running(path)) {
            return g_strdup(path);
        }
    }
    return NULL;
}

/* The command that runs the job answers, since it can reach every host. */
static result_t *ask_run(const char *directory, problem_t *problem)
{
    g_autofree char *run = find_run(directory);
    g_autofree char *requests = g_strdup_printf("%s/" INSPECT_DIR, run ? run : "");
    g_autofree char *request = run ? directory_make_unique(requests, "at", problem) : NULL;
    uint64_t deadline = clock_after(ANSWER_PATIENCE);

    if (!run) {
        fail(problem, "no job is running in %s; for one that has ended, use `chaos report`",
             directory);
    }
    while (request && !file_exists(request, RESULT_FILE)) {
        if (!is_running(run) || clock_now() > deadline) {
            rmdir(request);
            fail(problem, "the job in %s %s", run,
                 is_running(run) ? "does not answer" : "has ended");
            return NULL;
        }
        clock_sleep(20 * MILLISECOND);
    }
    return request ? result_load(request, problem) : NULL;
}

int command_inspect(const options_t *options)
{
    problem_t problem;

    if (options->pid && options->operands.count) {
        fail(&problem, "give a directory or --pid, not both");
        return complain(&problem, EXIT_USAGE);
    }
    g_autoptr(result_t) result =
        options->pid ? foreign_inspect((pid_t)options->pid, &problem)
                     : ask_run(options->operands.count ? options->operands.items[0] : options->out,
                               &problem);
    if (!result) {
        return complain(&problem, EXIT_USAGE);
    }
    print_document(options, &(document_t){.run = result});
    return 0;
}
