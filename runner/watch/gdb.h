/* Attaches gdb from outside, with plain commands that need no Python. */
#ifndef CHAOS_WATCH_GDB_H
#define CHAOS_WATCH_GDB_H

#include "runner/base/list.h"

#include <sys/types.h>

/* In the run's directory. The user's commands are copied there for all hosts. */
#define GDB_DIR    "gdb"
#define GDB_SCRIPT "commands.gdb"

typedef struct {
    int32_t rank;
    pid_t pid;
    bool wants_core;
} gdb_target_t;

/* Writes DIRECTORY/gdb/rank-N.txt, and core.N where wanted. Whatever goes wrong
 * is added to `notes` as text. */
void gdb_attach(const char *directory, const gdb_target_t *targets, size_t count, strings_t *notes);

#endif
