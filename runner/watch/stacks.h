/* Takes the stacks of a live process, and names addresses in it. */
#ifndef CHAOS_WATCH_STACKS_H
#define CHAOS_WATCH_STACKS_H

#include "runner/watch/symbols.h"

#include <sys/types.h>

typedef struct tracee tracee_t;

/* If the process cannot be read, its frames have no names. */
tracee_t *tracee_open(pid_t pid);
void tracee_close(tracee_t *tracee);

/* Fills in `threads`. False if the process cannot be traced. */
bool tracee_take_threads(tracee_t *tracee, rank_stacks_t *stacks, problem_t *problem);
/* These name return addresses that the process took itself, and need no ptrace. */
frames_t tracee_name_frames(tracee_t *tracee, const uint64_t *addresses, size_t count);
/* Its location is file:line, or the function where there is no line. The caller owns it. */
site_t tracee_name_site(tracee_t *tracee, uint64_t address);

/* Such a location for an offset in a program or library on disk. The caller frees it. */
char *file_name_site(const char *path, uint64_t offset, bool with_function);

#endif
