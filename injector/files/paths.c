/* The wrappers of libc's calls that use a file by its path. libc calls itself directly, so each
 * entry point needs its own. */
#include "injector/files/changes.h"
#include "injector/files/losses.h"
#include "injector/runtime/symbols.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HERE AT_FDCWD

/* The call goes ahead if `is_kept`. */
#define GUARDED(name, parameters, arguments, is_kept)                                              \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        return (is_kept) ? NEXT(name)(UNPACK arguments) : -1;                                      \
    }

/* One that also is a site. */
#define CHANGING(name, at, parameters, arguments, is_kept)                                         \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        FOLLOW_FILE(#name, at, path, true)                                                         \
        return (is_kept) ? NEXT(name)(UNPACK arguments) : -1;                                      \
    }

#define RENAMING(name, at, parameters, arguments, is_kept)                                         \
    CHANGING(name, at, parameters, arguments,                                                      \
             !file_call_fails(&followed, POINT_FILE_RENAME) && (is_kept))

#define LOOKING(type, name, at, parameters, call)                                                  \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        FOLLOW_FILE(#name, at, path, false)                                                        \
        type result = call;                                                                        \
        file_call_note_missing(&followed, (intptr_t)result == _Generic(result, int                 \
                                                                       : -1, default : 0));        \
        return result;                                                                             \
    }

/* Before glibc 2.33 these have no symbol of their own, and after it the older ones have none. */
#define STATUS(at, flags) (int)syscall(SYS_newfstatat, at, path, status, flags)

static void after_open(const file_call_t *call, int file, const opening_t *opening)
{
    file_call_note_missing(call, file < 0);
    changes_after_open(file, opening);
    if (file >= 0) {
        losses_note_seek(file);
    }
}

#define OPEN_BODY(name, at, flags, arguments)                                                      \
    FOLLOW_FILE(#name, at, path, ((flags) & (O_CREAT | O_TRUNC)) != 0)                             \
    opening_t opening = {.may_defer = true, .caller = CALLER};                                     \
    int file = changes_before_open(at, path, flags, &opening) ? NEXT(name)(UNPACK arguments) : -1; \
                                                                                                   \
    after_open(&followed, file, &opening);                                                         \
    return file

#define OPEN_WITH_MODE(name, at, parameters, arguments)                                            \
    WRAPPER(int, name, (UNPACK parameters, int flags, ...))                                        \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, flags);                                                                     \
        mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;                         \
        va_end(rest);                                                                              \
        OPEN_BODY(name, at, flags, (UNPACK arguments, flags, mode));                               \
    }

#define OPEN(name, at, flags, parameters, arguments)                                               \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        OPEN_BODY(name, at, flags, arguments);                                                     \
    }

static int flags_of_mode(const char *mode)
{
    size_t length = strcspn(mode, ",");
    int flags = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;

    return flags | (memchr(mode, 'x', length) ? O_EXCL : 0) |
           (memchr(mode, '+', length) ? O_RDWR
            : flags                   ? O_WRONLY
                                      : O_RDONLY);
}

#define OPEN_STREAM(name, parameters, arguments)                                                   \
    WRAPPER(FILE *, name, parameters)                                                              \
    {                                                                                              \
        FOLLOW_FILE(#name, HERE, path ? path : "", *mode != 'r')                                   \
        opening_t opening = {0};                                                                   \
        FILE *opened = changes_before_open(HERE, path, flags_of_mode(mode), &opening)              \
                           ? NEXT(name)(UNPACK arguments)                                          \
                           : NULL;                                                                 \
                                                                                                   \
        after_open(&followed, opened ? fileno(opened) : -1, &opening);                             \
        return opened;                                                                             \
    }

#define TEMPORARY(name, parameters, arguments)                                                     \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        int file = NEXT(name)(UNPACK arguments);                                                   \
                                                                                                   \
        if (file >= 0) {                                                                           \
            changes_after_create(path, file);                                                      \
        }                                                                                          \
        return file;                                                                               \
    }

/* A job that goes through its whole directory, as `rm -r` and `chmod -R` do, also meets the
 * journal. The call then succeeds, and does nothing. */
#define SPARING(name, at, parameters, arguments, is_kept)                                          \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        return changes_hit_journal(at, path) ? 0 : (is_kept) ? NEXT(name)(UNPACK arguments) : -1;  \
    }

#define REMOVAL(name, at, parameters, arguments)                                                   \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        FOLLOW_FILE(#name, at, path, true)                                                         \
        return changes_hit_journal(at, path)     ? 0                                               \
               : changes_before_remove(at, path) ? NEXT(name)(UNPACK arguments)                    \
                                                 : -1;                                             \
    }

static bool before_attributes(int at, const char *path, int flags)
{
    return changes_before_write(at, path, flags, 0, 0);
}

#define ATTRIBUTES(name, at, flags, parameters, arguments)                                         \
    SPARING(name, at, parameters, arguments, before_attributes(at, path, flags))

/* clang-format off */
/* Each of these also has a name that ends in 64. */
#define IN_BOTH_SIZES(BITS) \
    OPEN_WITH_MODE(open##BITS, HERE, (const char *path), (path)) \
    OPEN_WITH_MODE(openat##BITS, at, (int at, const char *path), (at, path)) \
    OPEN(__open##BITS##_2, HERE, flags, (const char *path, int flags), (path, flags)) \
    OPEN(__openat##BITS##_2, at, flags, (int at, const char *path, int flags), (at, path, flags)) \
    OPEN(creat##BITS, HERE, O_WRONLY | O_CREAT | O_TRUNC, (const char *path, mode_t mode), (path, mode)) \
    OPEN_STREAM(fopen##BITS, (const char *path, const char *mode), (path, mode)) \
    OPEN_STREAM(freopen##BITS, (const char *path, const char *mode, FILE *stream), (path, mode, stream)) \
    TEMPORARY(mkstemp##BITS, (char *path), (path)) \
    TEMPORARY(mkostemp##BITS, (char *path, int flags), (path, flags)) \
    TEMPORARY(mkstemps##BITS, (char *path, int suffix), (path, suffix)) \
    TEMPORARY(mkostemps##BITS, (char *path, int suffix, int flags), (path, suffix, flags)) \
    LOOKING(int, stat##BITS, HERE, (const char *path, void *status), STATUS(HERE, 0)) \
    LOOKING(int, lstat##BITS, HERE, (const char *path, void *status), STATUS(HERE, AT_SYMLINK_NOFOLLOW)) \
    LOOKING(int, __xstat##BITS, HERE, (int version __attribute__((unused)), const char *path, void *status), STATUS(HERE, 0)) \
    CHANGING(truncate##BITS, HERE, (const char *path, off_t size), (path, size), \
            changes_before_write(HERE, path, 0, (uint64_t)size, TO_THE_END))
IN_BOTH_SIZES()
IN_BOTH_SIZES(64)

LOOKING(int, access, HERE, (const char *path, int mode), NEXT(access)(path, mode))
LOOKING(DIR *, opendir, HERE, (const char *path), NEXT(opendir)(path))
REMOVAL(unlink, HERE, (const char *path), (path))
REMOVAL(rmdir, HERE, (const char *path), (path))
REMOVAL(remove, HERE, (const char *path), (path))
REMOVAL(unlinkat, at, (int at, const char *path, int flags), (at, path, flags))

CHANGING(mkdir, HERE, (const char *path, mode_t mode), (path, mode), changes_before_create(HERE, path))
CHANGING(mkdirat, at, (int at, const char *path, mode_t mode), (at, path, mode), changes_before_create(at, path))
GUARDED(mkfifo, (const char *path, mode_t mode), (path, mode), changes_before_create(HERE, path))
GUARDED(mkfifoat, (int at, const char *path, mode_t mode), (at, path, mode), changes_before_create(at, path))
CHANGING(symlink, HERE, (const char *to, const char *path), (to, path), changes_before_create(HERE, path))
GUARDED(symlinkat, (const char *to, int at, const char *path), (to, at, path), changes_before_create(at, path))
CHANGING(link, HERE, (const char *to, const char *path), (to, path), changes_before_create(HERE, path))
GUARDED(linkat, (int to_at, const char *to, int at, const char *path, int flags),
        (to_at, to, at, path, flags), changes_before_create(at, path))

RENAMING(rename, HERE, (const char *from, const char *path), (from, path), changes_before_rename(HERE, from, HERE, path, 0))
RENAMING(renameat, at, (int from_at, const char *from, int at, const char *path),
         (from_at, from, at, path), changes_before_rename(from_at, from, at, path, 0))
RENAMING(renameat2, at, (int from_at, const char *from, int at, const char *path, unsigned flags),
         (from_at, from, at, path, flags), changes_before_rename(from_at, from, at, path, flags))

ATTRIBUTES(chmod, HERE, 0, (const char *path, mode_t mode), (path, mode))
ATTRIBUTES(fchmodat, at, flags, (int at, const char *path, mode_t mode, int flags), (at, path, mode, flags))
ATTRIBUTES(chown, HERE, 0, (const char *path, uid_t user, gid_t group), (path, user, group))
ATTRIBUTES(lchown, HERE, AT_SYMLINK_NOFOLLOW, (const char *path, uid_t user, gid_t group), (path, user, group))
ATTRIBUTES(fchownat, at, flags, (int at, const char *path, uid_t user, gid_t group, int flags),
           (at, path, user, group, flags))
ATTRIBUTES(utime, HERE, 0, (const char *path, const void *times), (path, times))
ATTRIBUTES(utimes, HERE, 0, (const char *path, const void *times), (path, times))
ATTRIBUTES(utimensat, at, flags, (int at, const char *path, const void *times, int flags), (at, path, times, flags))
GUARDED(fchmod, (int file, mode_t mode), (file, mode), before_attributes(file, NULL, 0))
GUARDED(fchown, (int file, uid_t user, gid_t group), (file, user, group), before_attributes(file, NULL, 0))
GUARDED(futimes, (int file, const void *times), (file, times), before_attributes(file, NULL, 0))
GUARDED(futimens, (int file, const void *times), (file, times), before_attributes(file, NULL, 0))
/* clang-format on */

WRAPPER(char *, mkdtemp, (char *path))
{
    char *made = NEXT(mkdtemp)(path);

    if (made) {
        changes_after_create(path, -1);
    }
    return made;
}

WRAPPER(int, posix_spawn_file_actions_addopen,
        (posix_spawn_file_actions_t * actions, int file, const char *path, int flags, mode_t mode))
{
    return changes_before_open(HERE, path, flags, &(opening_t){0})
               ? NEXT(posix_spawn_file_actions_addopen)(actions, file, path, flags, mode)
               : errno;
}
