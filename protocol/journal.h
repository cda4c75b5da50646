/* The journal of what a job has changed in the file system, from which the runner undoes it.
 *
 * It is a folder that all hosts share. Every process of the job appends an entry to the log, and
 * keeps what would be lost, before it makes a change. An entry may so describe a change that then
 * failed, or that another process has described too. Undoing goes from the last entry to the
 * first, so the earliest description of a file has the last word. */
#ifndef CHAOS_PROTOCOL_JOURNAL_H
#define CHAOS_PROTOCOL_JOURNAL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/sendfile.h>
#include <time.h>

#define ENV_JOURNAL  "CHAOS_JOURNAL"
#define JOURNAL_LOG  "log"
#define JOURNAL_KEPT "kept"
/* It carries the locks. Its bytes are written in advance, so that a process can say there why it
 * could not keep a file, even on a full disk. */
#define JOURNAL_LOCK "lock"

/* Names in JOURNAL_KEPT start with a file's key, and end like this. */
#define KEPT_BLOCK   "%llu"    /* that block of its content */
#define KEPT_WHOLE   "whole"   /* the file itself, which was removed */
#define KEPT_CHANGED "changed" /* a mark: the log has its entry */
#define KEPT_FRESH   "fresh"   /* a mark: the job made it, so there is nothing to keep */

enum {
    JOURNAL_VERSION = 1,
    JOURNAL_BLOCK = 4 << 20,
    JOURNAL_FAILURE_SIZE = 1024,
    JOURNAL_KEY_SIZE = 56
};

typedef enum {
    CHANGE_CREATED,
    CHANGE_WRITTEN, /* its content, size, mode, owner or times */
    CHANGE_REMOVED, /* `other` is a symbolic link's target, or its own path if it has other hard
                       links */
    CHANGE_RENAMED, /* to `other` */
    CHANGE_SWAPPED, /* with `other` */
    CHANGE_DROPPED  /* the job removed a file of its own; logged only if `is_local` */
} change_kind_t;

/* In the log, `path` and `other` follow it, each absolute and ended by a NUL. */
typedef struct {
    uint32_t version, length; /* with both paths */
    uint32_t kind, mode, owner, group;
    uint64_t trial; /* a hash of ENV_TRIAL */
    uint64_t inode, size;
    struct timespec times[2];
    char key[JOURNAL_KEY_SIZE], host[64];
    bool is_local; /* other hosts may have another file at this path */
} change_t;

/* Copies up to `size` bytes from `offset` on, to the position of `to`. */
static inline bool journal_copy(int to, int from, off_t offset, uint64_t size)
{
    ssize_t count = 1;

    while (size > 0 && count > 0) {
        count = sendfile(to, from, &offset, size < JOURNAL_BLOCK ? size : JOURNAL_BLOCK);
        size -= count > 0 ? (uint64_t)count : 0;
    }
    return count >= 0;
}

#endif
