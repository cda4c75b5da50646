/* --help. */
#include "runner/commands/table.h"

#include <string.h>

enum { MEANING_COLUMN = 28, LINE_WIDTH = 100 };

static void print_option(FILE *out, const option_t *option)
{
    g_auto(GStrv) words = g_strsplit(option->help, " ", -1);
    int column = fprintf(out, "  %s %s", option->name, option_placeholder(option));

    for (char **word = words; *word; word++) {
        if (word == words ? column >= MEANING_COLUMN : column + (int)strlen(*word) >= LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%s", MAX(MEANING_COLUMN - column, 1), "", *word);
    }
    fputc('\n', out);
}

static void print_options(FILE *out, const char *command)
{
    const option_t *previous = NULL;

    for (const option_t *option = option_table; option < option_table + option_count; option++) {
        if (!word_listed(option->commands, command)) {
            continue;
        }
        if (!previous || previous->group != option->group) {
            fprintf(out, "\n%s:\n", option_group_titles[option->group]);
        }
        print_option(out, option);
        previous = option;
    }
}

void print_help(FILE *out, const subcommand_t *subcommand)
{
    if (!subcommand) {
        fputs("chaos makes the rare failures of MPI and UCX programs happen on demand.\n\n"
              "usage: chaos COMMAND [OPTION]...\n\n",
              out);
        for (size_t i = 0; i < subcommand_count; i++) {
            fprintf(out, "  %-8s %s\n", subcommand_table[i].name, subcommand_table[i].help);
        }
        fputs("\nTry:  chaos sweep --np 4 -- ./app\n      chaos run --fault dup_ats\n"
              "      chaos COMMAND --help\n",
              out);
        return;
    }
    fprintf(out, "usage: chaos %s %s\n%s\n", subcommand->name, subcommand->usage, subcommand->help);
    print_options(out, subcommand->name);
    if (word_listed("run sweep", subcommand->name)) {
        fputs("\nA SPEC is a fault and key=value words, such as delay_ats:rank=0-3:nth=3:for=20ms\n"
              "Keys: point at site spare rank peer thread msg size since path life nth every after "
              "prob\n"
              "times, and the fault's own. `chaos list` describes the faults.\n",
              out);
    }
}
