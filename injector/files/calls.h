/* The program's calls on files, as sites and points. A call inside one of MPI-IO belongs to the
 * site of that. Files of the system, of MPI and of chaos itself are left out. Any thread may call
 * these, and all keep errno unless they fail a call. */
#ifndef CHAOS_FILES_CALLS_H
#define CHAOS_FILES_CALLS_H

#include "injector/runtime/point.h"
#include "injector/sites/calls.h"

#include <sys/types.h>

#define AT_POSITION ((off_t)-1)

enum { LONGEST_FOLLOWED_PATH = sizeof(((lost_write_t *)0)->path) };

typedef struct {
    bool is_followed, changes;
    site_call_t site;
    char path[LONGEST_FOLLOWED_PATH]; /* absolute */
} file_call_t;

typedef struct {
    const char *name; /* a constant */
    const void *caller;
    int at; /* the folder, as for openat(); with no path, the file itself */
    const char *path;
    bool changes;
} file_use_t;

COLD void file_call_begin(file_call_t *call, file_use_t use);
COLD void file_call_finish(file_call_t *call);

static inline void file_call_end(file_call_t *call)
{
    if (unlikely(call->is_followed)) {
        file_call_finish(call);
    }
}

/* Declares `followed`, which lasts to the end of its block. */
#define FOLLOW_FILE(name, at, path, changes)                                                       \
    __attribute__((cleanup(file_call_end))) file_call_t followed;                                  \
    followed.is_followed = false;                                                                  \
    if (unlikely(RELAXED(point_needs_files))) {                                                    \
        file_call_begin(&followed, (file_use_t){name, CALLER, at, path, changes});                 \
    }

/* Must this sync or rename fail? If so, errno is set. */
bool file_call_fails(const file_call_t *call, point_t point);
/* Hits a point of this call. */
bool file_call_hits(const file_call_t *call, point_t point, uint64_t size, firing_t *firing);
/* Tells the report if the file was not found, and may be on another pretended host. */
void file_call_note_missing(const file_call_t *call, bool has_failed);

#endif
