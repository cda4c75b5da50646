#include "protocol/board.h"
#include "runner/base/interrupts.h"
#include "runner/base/json.h"
#include "runner/base/process.h"
#include "runner/commands/commands.h"
#include "runner/launch/command.h"
#include "runner/launch/resolve.h"
#include "runner/run/oracle.h"
#include "runner/workspace/workspace.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* For ending the jobs and writing the report. */
#define DEADLINE_RESERVE (2 * SECOND)

enum { SEARCH_PERCENT = 60 };

int complain(const problem_t *problem, int code)
{
    fputs("chaos: ", stderr);
    text_print_safely(stderr, problem->text);
    fputc('\n', stderr);
    return code;
}

void print_document(const options_t *options, const document_t *document)
{
    (options->json ? report_json : report_text)(stdout, document);
    fflush(stdout);
}

int unless_interrupted(int code)
{
    return interrupted_by() ? 128 + interrupted_by() : code;
}

uint64_t start_deadline(const options_t *options, uint64_t budget)
{
    if (!options->deadline || options->deadline == FOREVER) {
        return budget;
    }

    uint64_t time = options->deadline - MIN(DEADLINE_RESERVE, options->deadline / 4);
    interrupts_set_deadline(clock_after(time));
    return MIN(budget ? budget : FOREVER, time / 100 * SEARCH_PERCENT + 1);
}

bool schedule_from_options(const options_t *options, const char *path, schedule_t *schedule,
                           problem_t *problem)
{
    schedule_init(schedule);
    if (options->given.job && options->given.argv.count) {
        return fail(problem, "give --job or a program after --, not both");
    }
    if (options->given.directory && access(options->given.directory, X_OK) != 0) {
        return fail(problem, "cannot enter %s: %s", options->given.directory, strerror(errno));
    }
    if ((path && !schedule_load(path, schedule, problem)) ||
        !schedule_merge(schedule, &options->given, problem)) {
        return false;
    }
    /* The default job would pass in place of whatever a file that was cut short held. */
    if (options->operands.count && !schedule->spec_count && !schedule->job &&
        !schedule->argv.count) {
        return fail(problem, "%s names no fault and no job", path);
    }
    /* Even to see what kind of command it is, the files must be as the user had them. */
    if (!options->dry_run && schedule->argv.count) {
        g_autofree char *directory =
            realpath(schedule->directory ? schedule->directory : ".", NULL);

        workspace_recover(or_empty(directory));
    }
    return schedule_resolve(schedule, problem) && oracles_check(schedule, problem);
}

int print_dry_run(const options_t *options, const schedule_t *schedule)
{
    g_autofree char *run_dir = g_strdup_printf("%s/RUN", options->out);
    command_t command = command_build(
        schedule,
        &(placement_t){.run_dir = run_dir, .host_dir = "/dev/shm/RUN", .cores = process_cores()});
    g_autofree char *line = strings_shell_line(&command.argv);
    g_autofree char *text = schedule_text(schedule);

    if (options->json) {
        OWNED_JSON *document = json_document();

        put_text(document, "schedule_text", text);
        put_strings(document, "argv", &command.argv);
        put_strings(document, "environment", &command.settings);
        json_print(stdout, document);
    } else {
        printf("%s\nenv \\\n", text);
        EACH (setting, command.settings) {
            g_autofree char *word = text_shell_word(*setting);
            printf("    %s \\\n", word);
        }
        printf("    %s\n", line);
    }
    command_clear(&command);
    return 0;
}
