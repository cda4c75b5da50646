/* What each call on a file is about to change, and so what the journal must keep first.
 *
 * A path is relative to the folder `at`, as for openat(). A function that returns false could not
 * keep something: the call must then fail with that errno, and change nothing. Otherwise errno is
 * left as it was. With no journal they do nothing. */
#ifndef CHAOS_FILES_CHANGES_H
#define CHAOS_FILES_CHANGES_H

#include "injector/files/journal.h"

typedef struct {
    bool may_defer; /* every write to the descriptor will pass a wrapper, as stdio's do not */
    const void *caller;
    bool creates, is_deferred; /* set by changes_before_open() */
} opening_t;

bool changes_before_open(int at, const char *path, int flags, opening_t *opening);
void changes_after_open(int file, const opening_t *opening);

bool changes_before_create(int at, const char *path);
bool changes_before_remove(int at, const char *path);
bool changes_before_rename(int from_at, const char *from, int to_at, const char *to,
                           unsigned flags);

/* For mkstemp() and its like, whose name is known only afterwards. `file` may be -1. */
void changes_after_create(const char *path, int file);

/* The bytes from `start` to `end`, or with none the attributes. `flags` may have
 * AT_SYMLINK_NOFOLLOW. With no path, `at` is the file itself. */
bool changes_before_write(int at, const char *path, int flags, uint64_t start, uint64_t end);

/* Was it opened for writing, with the keeping of its bytes put off until they change? */
bool changes_are_deferred(int file);

/* With the flags of mmap(). */
bool changes_before_map(int file, int flags, uint64_t start, uint64_t size);

/* Before such a descriptor goes where its writes are not seen. */
bool changes_before_handover(int file);

/* Is this path in the journal, which must outlast a job that clears its whole directory? */
bool changes_hit_journal(int at, const char *path);

/* As the library loads: keeps the files that the process has inherited, open for writing. */
void changes_start(void);

#endif
