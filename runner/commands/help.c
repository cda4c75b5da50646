/* --help. */
#include "runner/commands/table.h"

void print_help(FILE *out, const subcommand_t *subcommand)
{
    if (!subcommand) {
        fputs("chaos makes rare UCX and Open MPI failures happen on demand.\n\n"
              "usage: chaos COMMAND [OPTION]...\n\n",
              out);
        for (size_t i = 0; i < subcommand_count; i++) {
            fprintf(out, "  %-8s %s\n", subcommand_table[i].name, subcommand_table[i].help);
        }
        fputs("\nTry:  chaos run --fault dup_ats\n      chaos sweep --np 4 --budget 60s -- ./app\n"
              "      chaos COMMAND --help\n",
              out);
        return;
    }
    fprintf(out, "usage: chaos %s %s\n%s\n\n", subcommand->name, subcommand->usage,
            subcommand->help);
    for (size_t i = 0; i < option_count; i++) {
        if (word_listed(option_table[i].commands, subcommand->name)) {
            g_autofree char *form = g_strdup_printf("%s %s", option_table[i].name,
                                                    option_placeholder(&option_table[i]));
            fprintf(out, "  %-26s %s\n", form, option_table[i].help);
        }
    }
    if (word_listed("run sweep", subcommand->name)) {
        fputs("\nA SPEC is a fault and key=value words, such as delay_ats:rank=0-3:nth=3:for=20ms\n"
              "Keys: point at site spare rank peer thread msg size since path life nth every after "
              "prob\n"
              "times, and the fault's own.\n"
              "Faults (`chaos list` describes them):",
              out);
        for (size_t i = 0; i < fault_count(); i++) {
            fprintf(out, "%s%s", i % 5 ? " " : "\n  ", fault_at(i)->name);
        }
        fputc('\n', out);
    }
}
