/* The subcommands. Only this folder prints to the user or picks an exit code. */
#ifndef CHAOS_COMMANDS_COMMANDS_H
#define CHAOS_COMMANDS_COMMANDS_H

#include "runner/diagnose/result.h"
#include "runner/parse/options.h"

typedef struct {
    const char *name;
    const char *usage;
    const char *help;
    size_t most_operands;
    int (*run)(const options_t *options);
} subcommand_t;

extern const subcommand_t subcommand_table[];
extern const size_t subcommand_count;

int command_run(const options_t *options);
int command_replay(const options_t *options);
int command_sweep(const options_t *options);
int command_shrink(const options_t *options);
int command_list(const options_t *options);
int command_report(const options_t *options);
int command_inspect(const options_t *options);
int command_doctor(const options_t *options);

/* `chaos reference KIND` prints the generated parts of the manual. */
int command_reference(const char *kind);
void print_help(FILE *out, const subcommand_t *subcommand);

/* Prints the problem, and returns `code`. */
int complain(const problem_t *problem, int code);

/* The file's schedule with the command line laid over it, resolved. */
bool schedule_from_options(const options_t *options, const char *path, schedule_t *schedule,
                           problem_t *problem);

int print_dry_run(const options_t *options, const schedule_t *schedule);

/* As JSON or as text, whichever was asked for. */
void print_document(const options_t *options, const json_t *document);

/* The code for a signal, if one has come; else `code`. */
int unless_interrupted(int code);

#endif
