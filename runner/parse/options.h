/* The command line. One table drives parsing, --help and the manual. */
#ifndef CHAOS_PARSE_OPTIONS_H
#define CHAOS_PARSE_OPTIONS_H

#include "runner/parse/schedule.h"

#define DEFAULT_BUDGET (60 * SECOND)

typedef struct {
    schedule_t given; /* faults and settings; they win over a file's */
    strings_t operands;
    const char *schedule_file, *scenario, *out, *gdb_script, *format, *expect;
    bool help, json, dry_run, hold, core, no_gdb, show_output, follow;
    uint64_t repeat, pid;
    /* For sweeps. */
    strings_t jobs, rank_counts, transports, classes, ignored;
    uint64_t budget, deadline, trials, parallel, shard, shard_count;
    bool first, resume, exhaustive, matrix, no_shrink, no_loop, points;
} options_t;

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_COUNT,
    TAKES_TIME,
    TAKES_LIST,
    TAKES_ITEM,    /* one more for a list, commas and all */
    TAKES_SETTING, /* the schedule's setting of the same name */
    TAKES_FAULT,
    TAKES_SHARD,
    TAKES_SWITCH,         /* sets the schedule's setting in `placeholder` */
    TAKES_LAUNCHER_WORDS, /* goes to the launcher with `field` values */
    TAKES_LAUNCHER_ARG
} option_kind_t;

typedef enum {
    GROUP_COMMON,
    GROUP_FAULTS,
    GROUP_RESULT,
    GROUP_RECOVERY,
    GROUP_SEARCH,
    GROUP_ENDING,
    GROUP_JOB,
    GROUP_LAUNCHER
} option_group_t;

typedef struct {
    option_group_t group;
    const char *name;
    const char *commands;
    option_kind_t kind;
    size_t field;
    const char *placeholder;
    const char *help;
} option_t;

extern const char *const option_group_titles[];
extern const option_t option_table[];
extern const size_t option_count;

/* What follows the option on a command line; "" for none. */
const char *option_placeholder(const option_t *option);

/* `argv` starts after the command's name. */
bool options_parse(const char *command, char **argv, options_t *options, problem_t *problem);
void options_clear(options_t *options);

#endif
