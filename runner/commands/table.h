/* The table of subcommands, and what is made from it. */
#ifndef CHAOS_COMMANDS_TABLE_H
#define CHAOS_COMMANDS_TABLE_H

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

/* `chaos reference KIND` prints the generated parts of the manual. */
int command_reference(const char *kind);
void print_help(FILE *out, const subcommand_t *subcommand);

#endif
