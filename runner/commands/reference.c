/* The parts of the manual, and the words for completion, that come from the tables. */
#include "runner/commands/table.h"
#include "runner/launch/builtin.h"
#include "runner/report/report.h"

#include <string.h>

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
        g_autofree char *alone =
            g_strdup_printf("%s %s%s%s", fault->job, transport_names[fault->transport],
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

static void markdown_legal_faults(void)
{
    puts("\n### Why each legal fault is legal\n\n| fault | what a real system does |\n|---|---|");
    for (size_t i = 0; i < fault_count(); i++) {
        if (fault_at(i)->class == CLASS_LEGAL) {
            printf("| `%s` |", fault_at(i)->name);
            print_cell(fault_at(i)->real, "");
            putchar('\n');
        }
    }
}

static bool starts_group(size_t option)
{
    return option == 0 || option_table[option].group != option_table[option - 1].group;
}

static void print_markdown(void)
{
    puts("# Reference\n\n`make docs` writes this page from the tables in the source.\n\n## "
         "Commands\n");
    for (size_t i = 0; i < subcommand_count; i++) {
        printf("    chaos %s%s%s\n", subcommand_table[i].name,
               *subcommand_table[i].usage ? " " : "", subcommand_table[i].usage);
    }
    puts("\n## Options");
    for (size_t i = 0; i < option_count; i++) {
        const char *placeholder = option_placeholder(&option_table[i]);
        g_autofree char *form =
            g_strdup_printf("%s%s%s", option_table[i].name, *placeholder ? " " : "", placeholder);

        if (starts_group(i)) {
            printf("\n### %s\n\n| option | commands | meaning |\n|---|---|---|\n",
                   option_group_titles[option_table[i].group]);
        }
        putchar('|');
        print_cell(form, "`");
        print_cell(strstr(option_table[i].commands, "doctor") ? "all" : option_table[i].commands,
                   "");
        print_cell(option_table[i].help, "");
        putchar('\n');
    }
    markdown_faults();
    markdown_legal_faults();
    puts("\n## Jobs\n\n| job | ranks by default | what it does |\n|---|---|---|");
    for (size_t i = 0; i < job_count; i++) {
        printf("| `%s` | %d | %s |\n", job_table[i].name, job_table[i].default_np,
               job_table[i].help);
    }
    puts("\n## Points\n\n| point | `msg=` | needs | where |\n|---|---|---|---|");
    for (point_t point = 0; point < point_count(); point++) {
        const point_info_t *info = point_info(point);
        printf("| `%s` | %s | %s | %s |\n", info->name, info->messages,
               info->flags & POINT_VERBS   ? "an RDMA device"
               : info->flags & POINT_INNER ? "instrumented UCX"
               : info->flags & POINT_MPI   ? "Open MPI"
               : info->flags & POINT_PML   ? "instrumented pml/ucx"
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
        if (starts_group(i)) {
            printf(".SS %s\n", option_group_titles[option_table[i].group]);
        }
        printf(".TP\n\\fB\\%s\\fR %s\n\\&%s\n.br\n(%s)\n", option_table[i].name,
               option_placeholder(&option_table[i]), option_table[i].help,
               option_table[i].commands);
    }
}

static void print_man(void)
{
    print_man_commands();
    puts(".SH FAULTS");
    for (size_t i = 0; i < fault_count(); i++) {
        const fault_t *fault = fault_at(i);
        if (i == 0 || fault_family_title(i) != fault_family_title(i - 1)) {
            printf(".SS %s\n", fault_family_title(i));
        }
        printf(".TP\n\\fB%s\\fR (%s)\n\\&%s\n.br\nPoints: %s\n", fault->name,
               class_names[fault->class], fault->help, fault->points);
        if (fault->real) {
            printf(".br\nIn a real system: %s\n", fault->real);
        }
        if (fault->parameters) {
            printf(".br\nOwn keys: %s\n", fault->parameters);
        }
        if (fault->defaults) {
            printf(".br\nDefaults: %s\n", fault->defaults);
        }
    }
}

static void print_words(const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        puts(words[i]);
    }
}

static void print_classes(void)
{
    print_words(class_names, CLASS_COUNT);
}

static void print_verdicts(void)
{
    print_words(verdict_names, VERDICT_COUNT);
}

static void print_formats(void)
{
    for (size_t i = 0; i < report_format_count; i++) {
        puts(report_formats[i].name);
    }
}

int command_reference(const char *kind)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {{"markdown", print_markdown},
                 {"man", print_man},
                 {"values-of-class", print_classes},
                 {"values-of-expect", print_verdicts},
                 {"values-of-format", print_formats}};

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(kind, kinds[i].name) == 0) {
            kinds[i].print();
            return 0;
        }
    }
    return EXIT_USAGE;
}
