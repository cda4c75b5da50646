/* Help, and the parts of the manual that are made from the tables. */
#include "runner/commands/commands.h"
#include "runner/launch/builtin.h"

#include <string.h>

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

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
            OWNED char *form =
                text_format("%s %s", option_table[i].name, option_placeholder(&option_table[i]));
            fprintf(out, "  %-26s %s\n", form, option_table[i].help);
        }
    }
    if (word_listed("run sweep", subcommand->name)) {
        fputs("\nA SPEC is a fault and key=value words, such as delay_ats:rank=0-3:nth=3:for=20ms\n"
              "Keys: point rank peer thread msg size since nth every after prob times, and the "
              "fault's own.\n"
              "Faults (`chaos list` describes them):",
              out);
        for (size_t i = 0; i < fault_count(); i++) {
            fprintf(out, "%s%s", i % 5 ? " " : "\n  ", fault_at(i)->name);
        }
        fputc('\n', out);
    }
}

static void print_cell(const char *text, const char *quote)
{
    printf(" %s", *text ? quote : "");
    for (; *text; text++) {
        printf("%s%c", *text == '|' ? "\\" : "", *text);
        if (!text[1]) {
            fputs(quote, stdout);
        }
    }
    fputs(" |", stdout);
}

static void markdown_faults(void)
{
    puts("\n## Faults\n\nA SPEC with no trigger and no job runs on the job, and with the triggers, "
         "in the last column.");
    for (size_t i = 0; i < fault_count(); i++) {
        const fault_t *fault = fault_at(i);
        OWNED char *alone = text_format("%s %s%s%s", fault->job, transport_names[fault->transport],
                                        fault->typical ? " " : "", or_empty(fault->typical));
        if (i == 0 || fault_family_title(i) != fault_family_title(i - 1)) {
            printf("\n### %s\n\n| fault | class | what it does | points | own keys | defaults | "
                   "alone |\n"
                   "|---|---|---|---|---|---|---|\n",
                   fault_family_title(i));
        }
        printf("| `%s` | %s |", fault->name, class_names[fault->class]);
        print_cell(fault->help, "");
        print_cell(fault->points, "`");
        print_cell(or_empty(fault->parameters), "`");
        print_cell(or_empty(fault->defaults), "`");
        print_cell(alone, "`");
        putchar('\n');
    }
}

static void print_markdown(void)
{
    puts("# Reference\n\n`make docs` writes this page from the tables in the source.\n\n## "
         "Commands\n");
    for (size_t i = 0; i < subcommand_count; i++) {
        printf("    chaos %s%s%s\n", subcommand_table[i].name,
               *subcommand_table[i].usage ? " " : "", subcommand_table[i].usage);
    }
    puts("\n## Options\n\n| option | commands | meaning |\n|---|---|---|");
    for (size_t i = 0; i < option_count; i++) {
        const char *placeholder = option_placeholder(&option_table[i]);
        OWNED char *form =
            text_format("%s%s%s", option_table[i].name, *placeholder ? " " : "", placeholder);
        putchar('|');
        print_cell(form, "`");
        print_cell(strstr(option_table[i].commands, "doctor") ? "all" : option_table[i].commands,
                   "");
        print_cell(option_table[i].help, "");
        putchar('\n');
    }
    markdown_faults();
    puts("\n## Jobs\n\n| job | ranks by default | what it does |\n|---|---|---|");
    for (size_t i = 0; i < job_count; i++) {
        printf("| `%s` | %d | %s |\n", job_table[i].name, job_table[i].default_np,
               job_table[i].help);
    }
    puts("\n## Points\n\n| point | `msg=` | needs | where |\n|---|---|---|---|");
    for (point_t point = 0; point < POINT_COUNT; point++) {
        const point_info_t *info = &point_table[point];
        printf("| `%s` | %s | %s | %s |\n", info->name, info->messages,
               info->flags & POINT_VERBS ? "an RDMA device" : info->flags & POINT_INNER ? "instrumented UCX"
               : info->flags & POINT_PML ? "instrumented pml/ucx"
                                         : "",
               info->help);
    }
}

static void print_man_commands(void)
{
    puts(".SH COMMANDS");
    for (size_t i = 0; i < subcommand_count; i++) {
        printf(".TP\n\\fBchaos %s\\fR %s\n%s\n", subcommand_table[i].name,
               subcommand_table[i].usage, subcommand_table[i].help);
    }
    puts(".SH OPTIONS");
    for (size_t i = 0; i < option_count; i++) {
        printf(".TP\n\\fB\\%s\\fR %s\n\\&%s\n.br\n(%s)\n", option_table[i].name,
               option_placeholder(&option_table[i]), option_table[i].help,
               option_table[i].commands);
    }
}

static void print_man_faults(void)
{
    for (size_t i = 0; i < fault_count(); i++) {
        const fault_t *fault = fault_at(i);
        if (i == 0 || fault_family_title(i) != fault_family_title(i - 1)) {
            printf(".SS %s\n", fault_family_title(i));
        }
        printf(".TP\n\\fB%s\\fR (%s)\n\\&%s\n.br\nPoints: %s\n", fault->name,
               class_names[fault->class], fault->help, fault->points);
        if (fault->parameters) {
            printf(".br\nOwn keys: %s\n", fault->parameters);
        }
        if (fault->defaults) {
            printf(".br\nDefaults: %s\n", fault->defaults);
        }
    }
}

int command_reference(const char *kind)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"markdown", print_markdown},
                 {"man-commands", print_man_commands},
                 {"man-faults", print_man_faults}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kind, kinds[i].name) == 0) {
            kinds[i].print();
            return 0;
        }
    }
    return EXIT_USAGE;
}
