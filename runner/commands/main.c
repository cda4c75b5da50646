#include "runner/base/interrupts.h"
#include "runner/base/nearest.h"
#include "runner/commands/commands.h"
#include "runner/report/report.h"
#include "runner/watch/agent.h"

#include <string.h>

const subcommand_t subcommand_table[] = {
    {"run", "[OPTION]... [--job NAME | -- PROGRAM ARG... | -- mpirun ... | -- srun ...]",
     "run a job with faults, or only watch it, and give a verdict", 0, command_run},
    {"sweep", "[OPTION]... (--job NAME | -- PROGRAM ARG...)",
     "search for schedules that make a job fail, and shrink them", 1, command_sweep},
    {"shrink", "FILE [OPTION]...", "make a failing schedule as small as it can be", 1,
     command_shrink},
    {"replay", "FILE [OPTION]...", "run a saved schedule again", 1, command_replay},
    {"list", "[faults|points|jobs|scenarios]", "list what there is", 1, command_list},
    {"report", "DIR... [--format FORMAT]", "report on a run or a sweep, merging shards", SIZE_MAX,
     command_report},
    {"inspect", "(DIR | --pid PID)", "show what a running job waits for, and leave it running", 1,
     command_inspect},
    {"doctor", "", "check this machine, and say how to mend what is wrong", 0, command_doctor},
};
const size_t subcommand_count = COUNT_OF(subcommand_table);

int complain(const problem_t *problem, int code)
{
    fputs("chaos: ", stderr);
    text_print_safely(stderr, problem->text);
    fputc('\n', stderr);
    return code;
}

void print_document(const options_t *options, const json_t *document)
{
    if (options->json) {
        json_print(stdout, document);
    } else {
        report_text(stdout, document);
    }
    fflush(stdout);
}

int unless_interrupted(int code)
{
    return interrupted_by() ? 128 + interrupted_by() : code;
}

static int dispatch(const subcommand_t *subcommand, char **argv)
{
    options_t options;
    problem_t problem;
    int code = 0;

    if (!options_parse(subcommand->name, argv, &options, &problem)) {
        code = complain(&problem, EXIT_USAGE);
    } else if (options.help) {
        print_help(stdout, subcommand);
    } else if (options.operands.count > subcommand->most_operands) {
        fail(&problem, "unexpected '%s'\nusage: chaos %s %s",
             options.operands.items[subcommand->most_operands], subcommand->name,
             subcommand->usage);
        code = complain(&problem, EXIT_USAGE);
    } else {
        code = subcommand->run(&options);
    }
    options_clear(&options);
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == 0) {
        fail(&problem, "cannot write to standard output");
        code = complain(&problem, EXIT_UNTESTED);
    }
    return code;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    nearest_t nearest = {.word = name};
    problem_t problem;

    if (argc < 2 || word_listed("--help -h help", name)) {
        print_help(argc < 2 ? stderr : stdout, NULL);
        return argc < 2 ? EXIT_USAGE : 0;
    }
    if (strcmp(name, "--version") == 0) {
        puts("chaos " CHAOS_VERSION);
        return 0;
    }
    /* These two are for the injector and the build, not for users. */
    if (argc == 4 && strcmp(name, "watch-host") == 0) {
        return agent_main(argv[2], argv[3]);
    }
    if (argc == 3 && strcmp(name, "reference") == 0) {
        return command_reference(argv[2]);
    }
    for (size_t i = 0; i < subcommand_count; i++) {
        if (strcmp(name, subcommand_table[i].name) == 0) {
            return dispatch(&subcommand_table[i], argv + 2);
        }
        nearest_consider(&nearest, subcommand_table[i].name);
    }
    fail(&problem, "unknown command '%s'; did you mean %s? (see `chaos --help`)", name,
         nearest.best);
    return complain(&problem, EXIT_USAGE);
}
