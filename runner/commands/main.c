#include "runner/base/nearest.h"
#include "runner/commands/commands.h"
#include "runner/commands/table.h"
#include "runner/launch/pair.h"
#include "runner/launch/pretend.h"
#include "runner/places/server.h"
#include "runner/watch/agent.h"

#include <string.h>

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
    /* These are for chaos itself and its build, not for users. */
    if (argc > 2 && strcmp(name, "take-up") == 0) {
        return command_take_up(argv + 2);
    }
    if (argc > 5 && strcmp(name, "start-pair") == 0) {
        return pair_start(argv[2], argv[3], g_ascii_strtoull(argv[4], NULL, 10), argv + 5);
    }
    if (argc > 2 && strcmp(text_base_name(argv[0]), PRETEND_SHELL) == 0) {
        return pretend_enter_host(argv + 1);
    }
    if (argc == 4 && strcmp(name, "watch-host") == 0) {
        return agent_main(argv[2], argv[3]);
    }
    if (argc == 3 && strcmp(name, "serve-places") == 0) {
        return places_serve(argv[2]);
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
