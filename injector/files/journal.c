#include "injector/files/journal.h"

#include "injector/runtime/trial.h"
#include "protocol/hash.h"
#include "protocol/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    char text[PATH_MAX];
} path_t;

/* Device numbers mean nothing on another host, so each host has keys of its own, but for the file
 * system of the journal, which all share. */
static void identify(const struct stat *status, change_t *change)
{
    static _Atomic dev_t journal_device;
    struct stat journal;

    if (!journal_device && stat(trial_self()->journal, &journal) == 0) {
        journal_device = journal.st_dev;
    }

    bool is_shared = status->st_dev == journal_device;
    if (getenv(ENV_REAL_HOST)) {
        snprintf(change->host, sizeof(change->host), "%s", getenv(ENV_REAL_HOST));
    } else {
        gethostname(change->host, sizeof(change->host) - 1);
    }
    snprintf(change->key, sizeof(change->key), "%llx-%llx-%llx",
             is_shared ? 0 : (unsigned long long)hash_text(0, change->host),
             is_shared ? 0 : (unsigned long long)status->st_dev,
             (unsigned long long)status->st_ino);
}

static const char *kept_path(const struct stat *status, const char *suffix, path_t *path)
{
    change_t change = {0};

    identify(status, &change);
    snprintf(path->text, sizeof(path->text), "%s/" JOURNAL_KEPT "/%s.%s", trial_self()->journal,
             change.key, suffix);
    return path->text;
}

static bool is_kept(const struct stat *status, const char *suffix)
{
    path_t path;

    return access(kept_path(status, suffix, &path), F_OK) == 0;
}

static void mark(const struct stat *status, const char *suffix)
{
    path_t path;

    (void)!mknod(kept_path(status, suffix, &path), S_IFREG | 0600, 0);
}

static int open_in_journal(const char *name, int flags)
{
    path_t path;

    snprintf(path.text, sizeof(path.text), "%s/%s", trial_self()->journal, name);
    return open(path.text, flags | O_CLOEXEC);
}

bool journal_refuse(const char *path)
{
    char why[JOURNAL_FAILURE_SIZE] = "";
    int error = errno, lock = open_in_journal(JOURNAL_LOCK, O_WRONLY);

    snprintf(why, sizeof(why), "%.900s: %s", path, strerrordesc_np(error));
    if (lock < 0) {
        dprintf(STDERR_FILENO, "chaos: this host cannot reach %s, to keep %s\n",
                trial_self()->journal, why);
    } else {
        (void)!write(lock, why, sizeof(why));
        close(lock);
    }
    errno = error;
    return false;
}

static bool is_network_file_system(const char *path)
{
    /* NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, CIFS, SMB2, AFS, Weka and FUSE. */
    static const uint32_t types[] = {0x6969,     0x0bd00bd0, 0x47504653, 0x19830326,
                                     0x00c36400, 0xaad7aaea, 0xff534d42, 0xfe534d42,
                                     0x5346414f, 0x18031977, 0x65735546};
    struct statfs system = {0};
    path_t folder;

    snprintf(folder.text, sizeof(folder.text), "%.*s/", (int)(strrchr(path, '/') - path), path);
    (void)!statfs(folder.text, &system);
    for (size_t i = 0; i < sizeof(types) / sizeof(*types); i++) {
        if ((uint32_t)system.f_type == types[i]) {
            return true;
        }
    }
    return false;
}

bool journal_log(change_kind_t kind, const char *path, const char *other, const struct stat *status)
{
    change_t change = {.version = JOURNAL_VERSION,
                       .length = (uint32_t)(sizeof(change) + strlen(path) + strlen(other) + 2),
                       .kind = kind,
                       .mode = status->st_mode,
                       .owner = status->st_uid,
                       .group = status->st_gid,
                       .trial = hash_text(0, trial_self()->directory),
                       .inode = status->st_ino,
                       .size = (uint64_t)status->st_size,
                       .times = {status->st_atim, status->st_mtim}};
    struct iovec parts[] = {{&change, sizeof(change)},
                            {(char *)path, strlen(path) + 1},
                            {(char *)other, strlen(other) + 1}};
    struct stat own;
    int log = open_in_journal(JOURNAL_LOG, O_WRONLY | O_APPEND);

    if (log < 0) {
        return journal_refuse(path);
    }
    /* NFS appends atomically only under a lock. A signal handler that waited for it would wait for
     * its own thread, so signals are held back. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    flock(log, LOCK_EX);
    fstat(log, &own);
    identify(status, &change);
    change.is_local = status->st_dev != own.st_dev && !is_network_file_system(path);
    errno = ENOSPC;

    bool is_logged = (kind == CHANGE_DROPPED && !change.is_local) ||
                     writev(log, parts, 3) == (ssize_t)change.length || journal_refuse(path);
    if (!is_logged) {
        (void)!ftruncate(log, own.st_size);
    }
    flock(log, LOCK_UN); /* a child that another thread has forked shares the descriptor */
    close(log);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return is_logged;
}

/* Nobody changes the bytes before their copy has its name, so the first copy to get it is right. */
static bool keep_copy(const char *source, const char *name, off_t offset, uint64_t size)
{
    path_t draft;

    snprintf(draft.text, sizeof(draft.text), "%.4000s.%d", name, gettid());

    int from = open(source, O_RDONLY | O_CLOEXEC);
    int to = from < 0 ? -1 : open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool is_copied = to >= 0 && journal_copy(to, from, offset, size);

    is_copied =
        (to < 0 || close(to) == 0) && is_copied && (link(draft.text, name) == 0 || errno == EEXIST);

    int error = errno;
    unlink(draft.text);
    if (from >= 0) {
        close(from);
    }
    errno = error;
    return is_copied;
}

static bool keep_blocks(const char *path, const char *source, const struct stat *status,
                        uint64_t start, uint64_t end)
{
    end = end < (uint64_t)status->st_size ? end : (uint64_t)status->st_size;
    for (uint64_t block = start / JOURNAL_BLOCK; start < end && block * JOURNAL_BLOCK < end;
         block++) {
        char suffix[24];
        path_t name;

        snprintf(suffix, sizeof(suffix), KEPT_BLOCK, (unsigned long long)block);
        if (access(kept_path(status, suffix, &name), F_OK) != 0 &&
            !keep_copy(source, name.text, (off_t)(block * JOURNAL_BLOCK), JOURNAL_BLOCK)) {
            return journal_refuse(path);
        }
    }
    return true;
}

/* Hosts may each keep a copy of one file, and that of the first entry counts. So no other host may
 * change the file between that entry and its copy. Returns a locked descriptor, or -1. */
static int take_turn(const char *path, const struct stat *status)
{
    path_t name;
    int turn = -1;

    if (is_network_file_system(path)) {
        snprintf(name.text, sizeof(name.text), "%s/" JOURNAL_KEPT "/turn-%llx",
                 trial_self()->journal, (unsigned long long)status->st_ino);
        turn = open(name.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
    while (turn >= 0 && flock(turn, LOCK_EX) != 0 && errno == EINTR) {
    }
    return turn;
}

bool journal_keep_bytes(const char *path, const char *source, const struct stat *status,
                        uint64_t start, uint64_t end)
{
    path_t kept;

    if (!S_ISREG(status->st_mode)) {
        return !path || journal_log(CHANGE_WRITTEN, path, "", status);
    }
    if (journal_is_fresh(status) || (!path && !is_kept(status, KEPT_WHOLE))) {
        return true;
    }
    /* A file that the job has removed lives on in the journal, to be put back. */
    path = path ? path : kept_path(status, KEPT_WHOLE, &kept);
    if (is_kept(status, KEPT_CHANGED)) {
        return keep_blocks(path, source, status, start, end);
    }

    int turn = take_turn(path, status);
    bool is_safe = journal_log(CHANGE_WRITTEN, path, "", status);

    if (is_safe) {
        mark(status, KEPT_CHANGED);
        is_safe = keep_blocks(path, source, status, start, end);
    }
    if (turn >= 0) {
        flock(turn, LOCK_UN);
        close(turn);
    }
    return is_safe;
}

bool journal_keep_name(const char *path, const struct stat *status)
{
    path_t other = {""};

    if (S_ISLNK(status->st_mode)) {
        (void)!readlink(path, other.text, sizeof(other.text) - 1);
    } else if (S_ISREG(status->st_mode) && journal_is_fresh(status)) {
        return journal_log(CHANGE_DROPPED, path, "", status);
    } else if (S_ISREG(status->st_mode)) {
        path_t whole;

        /* A second name costs nothing, but works only within one file system. Mending a copy would
         * not mend the file under its other names. */
        if (link(path, kept_path(status, KEPT_WHOLE, &whole)) != 0 &&
            access(whole.text, F_OK) != 0 &&
            ((status->st_nlink > 1 && is_kept(status, KEPT_CHANGED) && (errno = EXDEV)) ||
             !keep_copy(path, whole.text, 0, TO_THE_END))) {
            return errno == ENOENT || journal_refuse(path); /* another rank has just removed it */
        }
        /* A file with other names is its own `other`: a copy would not be linked with them. */
        snprintf(other.text, sizeof(other.text), "%s", status->st_nlink > 1 ? path : "");
    }
    return journal_log(CHANGE_REMOVED, path, other.text, status);
}

void journal_mark_fresh(const struct stat *status)
{
    mark(status, KEPT_FRESH);
}

bool journal_is_fresh(const struct stat *status)
{
    return is_kept(status, KEPT_FRESH);
}
