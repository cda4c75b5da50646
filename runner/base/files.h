/* Files and directories, where GLib has no call that does the job. The caller frees what these
 * return. */
#ifndef CHAOS_BASE_FILES_H
#define CHAOS_BASE_FILES_H

#include "runner/base/list.h"

/* The whole file with a NUL after it, or NULL with errno set; EFBIG beyond
 * `limit`. `size` may be NULL. */
char *file_read(const char *path, size_t limit, size_t *size);

/* At most the last `lines` lines; empty if there is no such file. */
char *file_tail(const char *path, unsigned lines);

/* Readers see the old file or the new one, never a part. */
bool file_write(const char *path, const void *data, size_t size, problem_t *problem);

bool file_exists(const char *directory, const char *name);
bool directory_make(const char *path, problem_t *problem); /* as mkdir -p */

/* Makes PARENT/PREFIX-date-time-random, and returns its absolute path. */
char *directory_make_unique(const char *parent, const char *prefix, problem_t *problem);

/* The names in it, sorted, without those that start with a dot. */
strings_t directory_list(const char *path);

/* Follows no symbolic link. */
void directory_remove(const char *path);

#endif
