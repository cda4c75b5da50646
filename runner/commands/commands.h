/* The subcommands. Only this folder prints to the user or picks an exit code. */
#ifndef CHAOS_COMMANDS_COMMANDS_H
#define CHAOS_COMMANDS_COMMANDS_H

#include "runner/parse/options.h"
#include "runner/report/report.h"

int command_run(const options_t *options);
int command_replay(const options_t *options);
int command_sweep(const options_t *options);
int command_shrink(const options_t *options);
int command_list(const options_t *options);
int command_report(const options_t *options);
int command_inspect(const options_t *options);
int command_doctor(const options_t *options);
/* `argv` is a launcher's line. */
int command_take_up(char **argv);

/* What they share, from common.c. */

/* Prints the problem, and returns `code`. */
int complain(const problem_t *problem, int code);

/* The file's schedule with the command line laid over it, resolved. */
bool schedule_from_options(const options_t *options, const char *path, schedule_t *schedule,
                           problem_t *problem);

int print_dry_run(const options_t *options, const schedule_t *schedule);

/* As JSON or as text, whichever was asked for. */
void print_document(const options_t *options, const document_t *document);

/* The code for a signal, if one has come; else `code`. */
int unless_interrupted(int code);

/* Sets --deadline going, and returns how much of `budget` fits into it. A budget of 0 is none. */
uint64_t start_deadline(const options_t *options, uint64_t budget);

#endif
