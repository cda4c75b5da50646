#include "injector/files/changes.h"

#include "injector/runtime/thread.h"
#include "injector/runtime/trial.h"
#include "protocol/hosts.h"
#include "protocol/launcher.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    /* Up to this size, a file is kept when it is opened for writing. That is safe however it is
     * then written. */
    LARGEST_KEPT_AT_ONCE = 16 << 20,
    MOST_DEFERRED = 1 << 16, /* descriptors */
    MOST_LINKS = 40          /* as the kernel follows */
};

#define DELETED     " (deleted)"
#define UCX_SEGMENT "/ucx_shm_"

static atomic_bool deferred[MOST_DEFERRED];

/* A file, or the place for one. */
typedef struct {
    char path[PATH_MAX];
    struct stat status; /* of its folder, if it does not exist */
    bool exists;
} target_t;

typedef struct {
    char text[32];
} descriptor_path_t;

static descriptor_path_t path_of(int file)
{
    descriptor_path_t path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", file);
    return path;
}

/* The calls between these two pass the wrappers untouched. */
static bool begin(int *saved_errno)
{
    if (thread_state.is_journaling || !*trial_self()->journal) {
        return false;
    }
    *saved_errno = errno;
    return thread_state.is_journaling = true;
}

static bool end(int saved_errno, bool is_kept)
{
    thread_state.is_journaling = false;
    errno = is_kept ? saved_errno : errno;
    return is_kept;
}

static bool describe(int file, target_t *target)
{
    ssize_t length = readlink(path_of(file).text, target->path, sizeof(target->path) - 1);

    target->path[length > 0 ? length : 0] = '\0';
    return *target->path == '/' && fstat(file, &target->status) == 0;
}

static bool describe_path(int at, const char *path, int flags, target_t *target)
{
    int file = openat(at, path, O_PATH | O_CLOEXEC | flags);
    bool is_found = file >= 0 && describe(file, target);

    if (file >= 0) {
        close(file);
    }
    return is_found;
}

static bool describe_place(int at, const char *path, target_t *target)
{
    char folder[PATH_MAX], name[NAME_MAX + 1];
    size_t end = strlen(path), start;

    while (end > 1 && path[end - 1] == '/') {
        end--;
    }
    for (start = end; start > 0 && path[start - 1] != '/'; start--) {
    }
    snprintf(name, sizeof(name), "%.*s", (int)(end - start), path + start);
    snprintf(folder, sizeof(folder), "%.*s.", (int)start, path);
    if (!*name || !describe_path(at, folder, O_DIRECTORY, target)) {
        return false;
    }

    size_t length = strlen(target->path);
    snprintf(target->path + length, sizeof(target->path) - length, "%s%s", length > 1 ? "/" : "",
             name);
    return true;
}

/* False where the call is bound to fail, or concerns no file. */
static bool find(int at, const char *path, bool follows, target_t *target)
{
    char link[PATH_MAX] = "";

    if (!path) {
        return target->exists = describe(at, target);
    }
    for (int hops = 0; hops < MOST_LINKS; hops++) {
        if ((target->exists = describe_path(at, path, follows ? 0 : O_NOFOLLOW, target))) {
            return true;
        }
        if (errno != ENOENT || !describe_place(at, path, target)) {
            return false;
        }

        /* A symbolic link that leads nowhere yet makes its target. */
        size_t folder = (size_t)(strrchr(target->path, '/') + 1 - target->path);
        ssize_t length = readlink(target->path, link + folder, sizeof(link) - folder - 1);
        if (length <= 0) {
            return true;
        }
        memcpy(link, target->path, folder);
        link[folder + (size_t)length] = '\0';
        path = link[folder] == '/' ? link + folder : link;
    }
    return false;
}

/* Launchers, MPI and UCX have scratch files, which other jobs of the user may share. */
static bool is_scratch_of_stack(const char *path)
{
    call_kind_t kind = thread_state.entry ? call_kind(thread_state.entry->call) : KIND_NONE;
    const char *temporary = getenv("TMPDIR"), *journal = trial_self()->journal;
    size_t work_dir = (size_t)(strrchr(journal, '/') + 1 - journal);
    bool is_of_ucx = strncmp(strrchr(path, '/'), UCX_SEGMENT, strlen(UCX_SEGMENT)) == 0;

    return (thread_state.is_service || thread_state.in_library || kind == KIND_INIT ||
            kind == KIND_FINALIZE || is_of_ucx ||
            word_listed(LAUNCHER_PROGRAMS " " LAUNCHER_DAEMONS, program_invocation_short_name)) &&
           (path_is_under(path, "/tmp") || path_is_under(path, "/dev/shm") ||
            path_is_under(path, temporary ? temporary : "")) &&
           (strncmp(path, journal, work_dir) != 0 || strstr(path + work_dir - 1, "/ompi.") ||
            strstr(path + work_dir - 1, "/prte") || is_of_ucx);
}

/* What a pretended host has to itself ends with the job. */
static bool is_private(const target_t *target)
{
    char folder[PATH_MAX];
    struct utsname host;
    struct stat status;

    if (!getenv(ENV_REAL_HOST) || uname(&host) != 0) {
        return false;
    }
    snprintf(folder, sizeof(folder), PRIVATE_DIR_FORMAT, trial_self()->host_dir, host.nodename);
    return stat(folder, &status) == 0 && status.st_dev == target->status.st_dev;
}

static bool is_users(const target_t *target)
{
    const trial_t *trial = trial_self();
    const char *path = target->path;

    return !(path_is_under(path, "/proc") || path_is_under(path, "/sys") ||
             (path_is_under(path, "/dev") && !path_is_under(path, "/dev/shm")) ||
             path_is_under(path, trial->directory) || path_is_under(path, trial->journal) ||
             path_is_under(path, trial->host_dir) || path_is_under(path, trial->suite_dir) ||
             is_scratch_of_stack(path) || is_private(target));
}

/* As `find . -type f` leads a tool there. Some of the journal's files are the user's originals. */
static bool spares_journal(const target_t *target)
{
    if (!path_is_under(target->path, trial_self()->journal)) {
        return true;
    }
    errno = EBUSY;
    return journal_refuse(target->path);
}

static bool is_nameless(const target_t *target)
{
    size_t length = strlen(target->path);

    return length > strlen(DELETED) &&
           strcmp(target->path + length - strlen(DELETED), DELETED) == 0 &&
           access(target->path, F_OK) != 0;
}

/* An entry for a change that is then denied would be one that cannot be undone either. */
static bool may_change_folder_of(const target_t *target)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%.*s/", (int)(strrchr(target->path, '/') - target->path),
             target->path);
    return eaccess(folder, W_OK) == 0;
}

static bool keep_absence(const target_t *target)
{
    return !may_change_folder_of(target) ||
           journal_log(CHANGE_CREATED, target->path, "", &target->status);
}

static bool keep_for_open(const target_t *target, int flags, opening_t *opening)
{
    if (!target->exists) {
        opening->creates = flags & O_CREAT;
        return !opening->creates || keep_absence(target);
    }
    if (!S_ISREG(target->status.st_mode) || ((flags & O_CREAT) && (flags & O_EXCL)) ||
        eaccess(target->path, W_OK) != 0 || journal_is_fresh(&target->status)) {
        return true;
    }

    /* Fortran opens even its input for writing, unless the program says otherwise. */
    bool appends = (flags & O_APPEND) && !(flags & O_TRUNC);
    opening->is_deferred = appends || (!(flags & O_TRUNC) && opening->may_defer &&
                                       (target->status.st_size > LARGEST_KEPT_AT_ONCE ||
                                        symbol_is_in(opening->caller, "libgfortran")));
    return (opening->is_deferred && !appends) ||
           journal_keep_bytes(target->path, target->path, &target->status, 0,
                              appends ? 0 : TO_THE_END);
}

bool changes_before_open(int at, const char *path, int flags, opening_t *opening)
{
    bool may_change = (flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC));
    target_t target;
    int error;

    if (!may_change || !path || !begin(&error)) {
        return true;
    }
    return end(error, !find(at, path, !(flags & O_NOFOLLOW), &target) ||
                          (is_users(&target) ? keep_for_open(&target, flags, opening)
                                             : spares_journal(&target)));
}

void changes_after_open(int file, const opening_t *opening)
{
    struct stat status;
    int error;

    if (file < 0 || thread_state.is_journaling) {
        return;
    }
    if (file < MOST_DEFERRED) {
        deferred[file] = opening->is_deferred;
    } else if (opening->is_deferred) {
        changes_before_write(file, NULL, 0, 0, TO_THE_END);
    }
    /* If it has content, another process may have put it there since we looked. */
    if (opening->creates && begin(&error)) {
        if (fstat(file, &status) == 0 && status.st_size == 0) {
            journal_mark_fresh(&status);
        }
        end(error, true);
    }
}

bool changes_before_create(int at, const char *path)
{
    target_t target;
    int error;

    return !begin(&error) || end(error, !find(at, path, false, &target) || target.exists ||
                                            !is_users(&target) || keep_absence(&target));
}

void changes_after_create(const char *path, int file)
{
    target_t target;
    int error;

    if (begin(&error)) {
        bool is_logged =
            find(AT_FDCWD, path, false, &target) && is_users(&target) && keep_absence(&target);

        end(error, true);
        changes_after_open(file, &(opening_t){.creates = is_logged});
    }
}

static bool is_users_name(const target_t *target)
{
    return is_users(target) && may_change_folder_of(target);
}

bool changes_before_remove(int at, const char *path)
{
    target_t target;
    int error;

    return !begin(&error) || end(error, !find(at, path, false, &target) || !target.exists ||
                                            !is_users_name(&target) ||
                                            journal_keep_name(target.path, &target.status));
}

static bool keep_for_rename(const target_t *from, const target_t *to, unsigned flags)
{
    if (from->status.st_dev != to->status.st_dev || !may_change_folder_of(from) ||
        !may_change_folder_of(to) || (to->exists && from->status.st_ino == to->status.st_ino) ||
        (to->exists && (flags & RENAME_NOREPLACE))) {
        return true; /* it will fail, or do nothing */
    }
    if (path_is_under(trial_self()->journal, from->path)) {
        errno = EBUSY; /* nobody would find the journal again */
        return journal_refuse(from->path);
    }
    if (flags & RENAME_EXCHANGE) {
        return journal_log(CHANGE_SWAPPED, from->path, to->path, &from->status);
    }
    /* What comes out of a folder that is not ours to restore is simply new. */
    return (!to->exists || journal_keep_name(to->path, &to->status)) &&
           (is_users(from) ? journal_log(CHANGE_RENAMED, from->path, to->path, &from->status)
                           : keep_absence(to));
}

bool changes_before_rename(int from_at, const char *from, int to_at, const char *to, unsigned flags)
{
    target_t source, target;
    int error;

    return !begin(&error) || end(error, !find(from_at, from, false, &source) || !source.exists ||
                                            !find(to_at, to, false, &target) ||
                                            (spares_journal(&source) && spares_journal(&target) &&
                                             (!(is_users(&source) || is_users(&target)) ||
                                              keep_for_rename(&source, &target, flags))));
}

static bool keep_for_write(const target_t *target, const char *source, uint64_t start,
                           uint64_t stop)
{
    bool is_own = target->status.st_uid == geteuid();

    if (is_nameless(target)) {
        return journal_keep_bytes(NULL, source, &target->status, start, stop);
    }
    return (!is_own && eaccess(target->path, W_OK) != 0) ||
           journal_keep_bytes(target->path, source, &target->status, start, stop);
}

bool changes_before_write(int at, const char *path, int flags, uint64_t start, uint64_t stop)
{
    target_t target;
    int error;

    path = path && !*path ? NULL : path;
    if (!begin(&error)) {
        return true;
    }
    if (!find(at, path, !(flags & AT_SYMLINK_NOFOLLOW), &target) || !target.exists ||
        (start < stop && !S_ISREG(target.status.st_mode))) {
        return end(error, true);
    }
    return end(error,
               is_users(&target)
                   ? keep_for_write(&target, path ? target.path : path_of(at).text, start, stop)
                   : spares_journal(&target));
}

bool changes_are_deferred(int file)
{
    return unlikely(file >= 0 && file < MOST_DEFERRED && RELAXED(deferred[file]));
}

bool changes_before_map(int file, int flags, uint64_t start, uint64_t size)
{
    return !(flags & MAP_SHARED) || (flags & MAP_ANONYMOUS) || !changes_are_deferred(file) ||
           changes_before_write(file, NULL, 0, start, start + size);
}

static bool may_overwrite(int file)
{
    int flags = fcntl(file, F_GETFL);

    return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && !(flags & O_APPEND);
}

/* A descriptor may have been closed, and its number used again, since it was deferred. */
bool changes_before_handover(int file)
{
    return !changes_are_deferred(file) || !may_overwrite(file) ||
           changes_before_write(file, NULL, 0, 0, TO_THE_END);
}

bool changes_hit_journal(int at, const char *path)
{
    target_t target;
    int error;

    if (!begin(&error)) {
        return false;
    }

    bool hits = find(at, path, false, &target) && path_is_under(target.path, trial_self()->journal);
    end(error, true);
    return hits;
}

void changes_start(void)
{
    DIR *descriptors = *trial_self()->journal ? opendir("/proc/self/fd") : NULL;

    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int file = (int)strtol(entry->d_name, NULL, 10);

        if (*entry->d_name != '.' && may_overwrite(file)) {
            changes_before_write(file, NULL, 0, 0, TO_THE_END);
        }
    }
    if (descriptors) {
        closedir(descriptors);
    }
}
