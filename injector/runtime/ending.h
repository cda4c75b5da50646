/* Records how the rank ends. After a bad end it waits, so that the watcher can
 * look at it before the launcher tears the job down. */
#ifndef CHAOS_RUNTIME_ENDING_H
#define CHAOS_RUNTIME_ENDING_H

#include <stdbool.h>
#include <stddef.h>

void ending_install(void);

/* Before the handlers of atexit run. They may hang, and the failure would then be lost. */
void ending_begin_exit(int status);
bool ending_is_exiting(void);

/* The rank has failed, and its runtime shuts down before it calls exit(). This is no ending yet:
 * the record has only the message, for the case that the shutdown hangs. `what` is as
 * "an uncaught ValueError", and `place` as "job.py:4". */
void ending_foretell(const char *what, const char *place);

/* `kind` is as "AddressSanitizer: heap-use-after-free". */
void ending_by_sanitizer(const char *kind);

/* An integrity check of the injector failed. */
__attribute__((format(printf, 1, 2), noreturn)) void ending_corrupt(const char *format, ...);

/* A check of the program's own failed. */
void ending_wrong_data(const char *what);

/* MPI is about to abort the job. */
void ending_abort(int code, const char *how);

/* MPICH's fatal error handler calls nothing that could be wrapped, until it writes to its launcher.
 */
void ending_see_write(const void *data, size_t size);

void ending_by_fault(void);

#endif
