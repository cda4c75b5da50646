#include "runner/commands/table.h"

#include "runner/commands/commands.h"

const subcommand_t subcommand_table[] = {
    {"run", "[OPTION]... [--job NAME | -- PROGRAM ARG... | -- mpirun ... | -- SUITE ARG...]",
     "run a job with faults, or only watch it, and give a verdict", 0, command_run},
    {"sweep", "[OPTION]... (--job NAME | -- PROGRAM ARG... | -- SUITE ARG...)",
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
const size_t subcommand_count = G_N_ELEMENTS(subcommand_table);
