/* Writes the journal of protocol/journal.h. Paths are absolute, with no symbolic link before their
 * last part. Each call that returns false has set errno, and has told the runner why. They
 * allocate nothing and take no lock, so any thread, signal handler or child of vfork may call. */
#ifndef CHAOS_FILES_JOURNAL_H
#define CHAOS_FILES_JOURNAL_H

#include "protocol/journal.h"

#include <sys/stat.h>

/* A range of bytes that reaches past the end of any file. */
#define TO_THE_END UINT64_MAX

/* `status` describes the file as it is now; for one that is to be created, its folder. */
bool journal_log(change_kind_t kind, const char *path, const char *other,
                 const struct stat *status);

/* Before the bytes from `start` to `end` change. With none, it keeps the size, mode and times.
 * `source` opens the file; `path` is NULL if it has no name any more. */
bool journal_keep_bytes(const char *path, const char *source, const struct stat *status,
                        uint64_t start, uint64_t end);

/* Before this name is removed or replaced. */
bool journal_keep_name(const char *path, const struct stat *status);

/* The job has just made this regular file. */
/* Tells the runner that a change cannot be kept, for the reason in errno. Returns false. */
bool journal_refuse(const char *path);

void journal_mark_fresh(const struct stat *status);
bool journal_is_fresh(const struct stat *status);

#endif
