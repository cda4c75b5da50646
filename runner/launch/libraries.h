/* What a job would load and read, as far as that shows before it runs. Answers are remembered. */
#ifndef CHAOS_LAUNCH_LIBRARIES_H
#define CHAOS_LAUNCH_LIBRARIES_H

#include "runner/parse/schedule.h"

/* The files that its command line names, with the libraries of those that are programs. */
strings_t libraries_and_files(const schedule_t *schedule);

/* Does the program, a library of its own or its Python script name MPI_Win_allocate_shared? */
bool libraries_use_shared_windows(const schedule_t *schedule);

/* Has the job's UCX debug information? */
bool libraries_ucx_has_debug_info(const schedule_t *schedule);

/* Is the job's UCX the release that our instrumented build was made from? */
bool libraries_ucx_is_our_release(const schedule_t *schedule);

#endif
