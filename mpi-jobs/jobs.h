/* The built-in jobs. Each is the program of the same name, or of the name in
 * `program`, in this folder. */
#ifndef CHAOS_MPI_JOBS_JOBS_H
#define CHAOS_MPI_JOBS_JOBS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;
    const char *help;
    const char *program, *argument;
    int default_np, max_np; /* max_np 0: any number from 2 up */
    const char *settings;   /* NAME=VALUE words that it needs */
    bool has_server;  /* its program runs twice with no launcher: as `server`, and as its client */
    bool needs_lanes; /* it runs on tcp2 unless told otherwise */
    bool shows_bug;   /* it is wrong, or leads into a known bug */
} job_t;

extern const job_t job_table[];
extern const size_t job_count;

#endif
