/* The wrapper of syscall(). Some programs use it in place of the functions that we wrap, so those
 * that change a file or block a signal are treated alike. */
#include "injector/files/changes.h"
#include "injector/runtime/signals.h"
#include "injector/runtime/symbols.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>

enum { ARGUMENTS = 6 };

#define PATH(index) ((const char *)words[index])

static bool keeps_files(long number, const long *words)
{
    switch (number) {
    case SYS_openat:
        return changes_before_open((int)words[0], PATH(1), (int)words[2], &(opening_t){0});
    case SYS_mmap: /* where UCX has diverted the calls of mmap() */
        return changes_before_map((int)words[4], (int)words[3], (uint64_t)words[5],
                                  (uint64_t)words[1]);
    case SYS_mkdirat:
        return changes_before_create((int)words[0], PATH(1));
    case SYS_unlinkat:
        return changes_before_remove((int)words[0], PATH(1));
    case SYS_renameat2:
        return changes_before_rename((int)words[0], PATH(1), (int)words[2], PATH(3),
                                     (unsigned)words[4]);
#ifdef SYS_open /* newer processors have only the forms above */
    case SYS_open:
        return changes_before_open(AT_FDCWD, PATH(0), (int)words[1], &(opening_t){0});
    case SYS_mkdir:
        return changes_before_create(AT_FDCWD, PATH(0));
    case SYS_unlink:
        return changes_before_remove(AT_FDCWD, PATH(0));
    case SYS_rename:
        return changes_before_rename(AT_FDCWD, PATH(0), AT_FDCWD, PATH(1), 0);
#endif
    default:
        return true;
    }
}

/* It reads six arguments, however many were given, as glibc's does. */
EXPORT __attribute__((no_sanitize("address"))) long wrap_syscall(long number,
                                                                 ...) __asm__("syscall");
long wrap_syscall(long number, ...)
{
    long words[ARGUMENTS];
    va_list rest;

    va_start(rest, number);
    for (int i = 0; i < ARGUMENTS; i++) {
        words[i] = va_arg(rest, long);
    }
    va_end(rest);

    long result = keeps_files(number, words) ? NEXT(syscall)(number, words[0], words[1], words[2],
                                                             words[3], words[4], words[5])
                                             : -1;
    if (number == SYS_rt_sigprocmask) {
        signals_unblock_traps();
    }
    return result;
}
