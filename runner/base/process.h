/* Processes: what /proc says of them, and our own children. */
#ifndef CHAOS_BASE_PROCESS_H
#define CHAOS_BASE_PROCESS_H

#include "runner/base/text.h"

#include <sys/types.h>

typedef struct {
    char state;
    pid_t parent;
    uint64_t cpu_time;
    uint64_t started; /* tells a process from a later one with its id */
} process_status_t;

/* `thread` is 0 for the process as a whole. False if it is gone. */
bool process_status(pid_t pid, pid_t thread, process_status_t *status);

/* Reads /proc/PID/task/THREAD/NAME; an empty string if that fails. */
void process_read(pid_t pid, pid_t thread, const char *name, char *buffer, size_t size);

/* Does its list of memory mappings hold this text? */
bool process_maps(pid_t pid, const char *text);

/* The caller frees the array. */
pid_t *process_children(pid_t parent, size_t *count);

/* Kills and reaps every descendant of a process that is a subreaper. */
void process_kill_descendants(void);

/* In a child before exec: default signals, and none blocked. */
void process_reset_signals(void);

/* Closes every descriptor from `first` on. */
void process_close_from(int first);

/* What a program prints within ten seconds; NULL if it fails. */
char *process_output(char *const argv[]);

/* A status of waitpid, as a shell gives it. */
int process_exit_code(int status);

unsigned process_cores(void);

#endif
