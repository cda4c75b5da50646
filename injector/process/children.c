/* Follows the programs that a job or a suite starts. One whose environment was cleared, as by
 * `env -i`, gets the injector back: its files are then still kept, and its use of MPI is reported.
 * A child of vfork runs this, so nothing here allocates. */
#include "injector/runtime/symbols.h"
#include "injector/runtime/trial.h"
#include "protocol/journal.h"
#include "protocol/plan.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

/* The preload, the two directories, ASan's option and the closing NULL. */
enum { MOST_ADDED = 5, MOST_HEADERS = 32 };

static const char *own_path = "";

__attribute__((constructor)) static void find_own_path(void)
{
    Dl_info own;

    own_path = dladdr((void *)find_own_path, &own) ? own.dli_fname : "";
}

static size_t count_words(char *const *words)
{
    size_t count = 0;

    while (words && words[count]) {
        count++;
    }
    return count;
}

static const char *value_in(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, prefix, strlen(prefix)) == 0) {
            return *environment + strlen(prefix);
        }
    }
    return NULL;
}

static size_t room_for_settings(char *const *environment)
{
    const char *preload = value_in(environment, PRELOAD);

    return strlen(preload ? preload : "") + strlen(own_path) + strlen(trial_self()->directory) +
           strlen(trial_self()->journal) + sizeof(PRELOAD ": " ENV_TRIAL "= " ENV_JOURNAL "= ");
}

/* `copy` and `text` have room for the result. */
static char *const *with_injector(char *const *environment, char **copy, char *text)
{
    const trial_t *trial = trial_self();
    const char *preload = value_in(environment, PRELOAD);
    bool has_injector = preload && strstr(preload, "libchaos.so");
    size_t count = 0;

    if (!*trial->directory || (has_injector && value_in(environment, ENV_TRIAL "="))) {
        return environment;
    }
    for (char *const *entry = environment; entry && *entry; entry++) {
        if (has_injector || strncmp(*entry, PRELOAD, strlen(PRELOAD)) != 0) {
            copy[count++] = *entry;
        }
    }
    if (!has_injector) {
        /* A sanitizer's runtime has to stay first, so ours goes last. */
        copy[count++] = text;
        text += 1 + sprintf(text, PRELOAD "%s%s%s", preload ? preload : "",
                            preload && *preload ? ":" : "", own_path);
    }
    if (!value_in(environment, ENV_TRIAL "=")) {
        copy[count++] = text;
        text += 1 + sprintf(text, ENV_TRIAL "=%s", trial->directory);
        copy[count++] = text;
        sprintf(text, ENV_JOURNAL "=%s", trial->journal);
    }
    if (!value_in(environment, "ASAN_OPTIONS=")) {
        copy[count++] = "ASAN_OPTIONS=verify_asan_link_order=0";
    }
    copy[count] = NULL;
    return copy;
}

static bool is_static(int file)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MOST_HEADERS];
    ssize_t size = pread(file, &header, sizeof(header), 0) == sizeof(header) &&
                           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0
                       ? pread(file, segments, sizeof(segments), (off_t)header.e_phoff)
                       : 0;
    bool has_loader = size <= 0;

    for (ssize_t i = 0; i < size / (ssize_t)sizeof(*segments) && i < header.e_phnum; i++) {
        has_loader = has_loader || segments[i].p_type == PT_INTERP;
    }
    return !has_loader;
}

static int open_on_path(const char *name)
{
    int file = -1;

    for (const char *folder = getenv("PATH"); folder && file < 0;) {
        const char *end = strchrnul(folder, ':');
        char path[PATH_MAX];

        snprintf(path, sizeof(path), "%.*s/%s", (int)(end - folder), folder, name);
        file = open(path, O_RDONLY | O_CLOEXEC);
        folder = *end ? end + 1 : NULL;
    }
    return file;
}

/* The journal does not see what such a program writes. */
static void note_if_static(const char *program, bool searches)
{
    int error = errno;
    int file = !*trial_self()->journal             ? -1
               : searches && !strchr(program, '/') ? open_on_path(program)
                                                   : open(program, O_RDONLY | O_CLOEXEC);

    if (file >= 0) {
        if (is_static(file)) {
            trial_report(STATIC_FILE, "%s", program);
        }
        close(file);
    }
    errno = error;
}

#define START(name, searches, parameters, arguments)                                               \
    WRAPPER(int, name, (UNPACK parameters, char *const *argv, char *const *environment))           \
    {                                                                                              \
        char *copy[count_words(environment) + MOST_ADDED], text[room_for_settings(environment)];   \
                                                                                                   \
        note_if_static(program, searches);                                                         \
        return NEXT(name)(UNPACK arguments, argv, with_injector(environment, copy, text));         \
    }

/* clang-format off */
#define SPAWN_PARAMETERS (pid_t *child, const char *program, const void *actions, const void *attributes)
START(execve, false, (const char *program), (program))
START(execvpe, true, (const char *program), (program))
START(posix_spawn, false, SPAWN_PARAMETERS, (child, program, actions, attributes))
START(posix_spawnp, true, SPAWN_PARAMETERS, (child, program, actions, attributes))
/* clang-format on */

WRAPPER(int, execv, (const char *program, char *const *argv))
{
    return wrap_execve(program, argv, environ);
}

WRAPPER(int, execvp, (const char *program, char *const *argv))
{
    return wrap_execvpe(program, argv, environ);
}

#define START_WITH_LIST(name, start, environment)                                                  \
    WRAPPER(int, name, (const char *program, char *first, ...))                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        size_t count = 1;                                                                          \
                                                                                                   \
        va_start(rest, first);                                                                     \
        for (char *word = first; word; word = va_arg(rest, char *)) {                              \
            count++;                                                                               \
        }                                                                                          \
        va_end(rest);                                                                              \
                                                                                                   \
        char *argv[count];                                                                         \
        va_start(rest, first);                                                                     \
        argv[0] = first;                                                                           \
        for (size_t i = 1; i < count; i++) {                                                       \
            argv[i] = va_arg(rest, char *);                                                        \
        }                                                                                          \
                                                                                                   \
        char *const *variables = environment;                                                      \
        va_end(rest);                                                                              \
        return start(program, argv, variables);                                                    \
    }

START_WITH_LIST(execl, wrap_execve, environ)
START_WITH_LIST(execlp, wrap_execvpe, environ)
START_WITH_LIST(execle, wrap_execve, va_arg(rest, char *const *))
