#include "runner/workspace/workspace.h"

#include "protocol/board.h"
#include "protocol/journal.h"
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/workspace/listing.h"
#include "runner/workspace/undo.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* It keeps the journal out of `git status`. */
#define IGNORE_FILE ".gitignore"

#define LOCK_RETRY (2 * MILLISECOND)

enum { HEARTBEAT_MILLISECONDS = 100, MOST_JOINS = 100, MOST_STATIC_BYTES = 1 << 20 };

/* Each is a byte of JOURNAL_LOCK. The keeper shares the descriptor, and so the locks. */
typedef enum {
    LOCK_PRESENT, /* shared by all open workspaces; the last one removes the journal */
    LOCK_GATE,    /* held by the trial that is next, so that a steady stream cannot starve it */
    LOCK_INSIDE   /* shared by running trials; exclusive for one that writes, and to undo */
} lock_t;

struct workspace {
    char *directory, *journal, *trial;
    int lock, lifeline;
    pid_t keeper;
    bool wants_listing;
    GHashTable *listing; /* from before the present trial; NULL if it is not looked at */
};

void aftermath_clear(aftermath_t *aftermath)
{
    g_free(aftermath->written);
    g_free(aftermath->refusal);
    strings_clear(&aftermath->lost);
    strings_clear(&aftermath->unseen);
    *aftermath = (aftermath_t){0};
}

static bool try_lock(const workspace_t *workspace, lock_t lock, short type)
{
    return fcntl(workspace->lock, F_OFD_SETLK,
                 &(struct flock){.l_type = type, .l_start = lock, .l_len = 1}) == 0;
}

static bool is_held_by_other(void)
{
    return errno == EAGAIN || errno == EACCES;
}

static bool await_lock(const workspace_t *workspace, lock_t lock, short type)
{
    while (!try_lock(workspace, lock, type)) {
        if (!is_held_by_other() || must_stop()) {
            return false;
        }
        clock_sleep(LOCK_RETRY);
    }
    return true;
}

static char *path_in(const workspace_t *workspace, const char *name)
{
    return g_build_filename(workspace->journal, name, NULL);
}

static void tell(const char *news)
{
    fputs("chaos: ", stderr);
    text_print_safely(stderr, news);
    fputc('\n', stderr);
}

static bool clear_refusal(const workspace_t *workspace)
{
    return pwrite(workspace->lock, (char[JOURNAL_FAILURE_SIZE]){0}, JOURNAL_FAILURE_SIZE, 0) ==
           JOURNAL_FAILURE_SIZE;
}

/* The journal's own path follows the refusal in JOURNAL_LOCK. */
static bool has_moved(const workspace_t *workspace)
{
    char place[PATH_MAX + 1] = "";

    return pread(workspace->lock, place, PATH_MAX, JOURNAL_FAILURE_SIZE) > 0 &&
           strcmp(place, workspace->journal) != 0;
}

static bool note_place(const workspace_t *workspace)
{
    size_t size = strlen(workspace->journal) + 1;

    return pwrite(workspace->lock, workspace->journal, size, JOURNAL_FAILURE_SIZE) == (ssize_t)size;
}

/* False once the journal has been removed or moved, also if another has taken its place. */
static bool lock_is_in_place(const workspace_t *workspace)
{
    g_autofree char *path = path_in(workspace, JOURNAL_LOCK);
    struct stat opened, named;

    return fstat(workspace->lock, &opened) == 0 && stat(path, &named) == 0 &&
           named.st_ino == opened.st_ino;
}

/* By the first workspace to come. The lock's time is the last sign of life of an earlier one. */
static bool furnish(const workspace_t *workspace, const struct stat *lock)
{
    g_autofree char *news = undo_abandoned(workspace->journal, lock->st_mtim, has_moved(workspace));
    g_autofree char *log = path_in(workspace, JOURNAL_LOG),
                    *kept = path_in(workspace, JOURNAL_KEPT);
    g_autofree char *ignore = path_in(workspace, IGNORE_FILE);

    if (news) {
        tell(news);
    }
    g_file_set_contents_full(ignore, "*\n", -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    return (mknod(log, S_IFREG | 0600, 0) == 0 || errno == EEXIST) &&
           (mkdir(kept, 0700) == 0 || errno == EEXIST) && clear_refusal(workspace) &&
           note_place(workspace);
}

/* Whoever can write a journal decides which files its undoing removes. */
static bool is_private(const char *folder)
{
    struct stat status;

    return lstat(folder, &status) == 0 &&
           ((S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 022)) ||
            !(errno = EACCES));
}

static bool join(workspace_t *workspace)
{
    g_autofree char *path = path_in(workspace, JOURNAL_LOCK);

    /* The last workspace to go may remove the journal under us. */
    for (int tries = 0; tries < MOST_JOINS; tries++) {
        struct stat opened;

        if (mkdir(workspace->journal, 0700) != 0 && errno != EEXIST) {
            return false;
        }
        workspace->lock =
            is_private(workspace->journal) ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

        bool is_first = try_lock(workspace, LOCK_PRESENT, F_WRLCK);
        bool is_in = is_first || await_lock(workspace, LOCK_PRESENT, F_RDLCK);

        if (is_in && fstat(workspace->lock, &opened) == 0 && lock_is_in_place(workspace)) {
            if (!is_first ||
                (furnish(workspace, &opened) && try_lock(workspace, LOCK_PRESENT, F_RDLCK))) {
                return true;
            }
            tries = MOST_JOINS;
        }

        int error = errno;
        close(workspace->lock);
        if (!is_in && workspace->lock >= 0 && !is_held_by_other()) {
            unlink(path); /* this file system has no locks */
            rmdir(workspace->journal);
            tries = MOST_JOINS;
        }
        errno = error;
    }
    return false;
}

bool workspace_is_changed(const workspace_t *workspace)
{
    g_autofree char *path = path_in(workspace, JOURNAL_LOG);
    int log = open(path, O_RDONLY | O_CLOEXEC); /* NFS renews its size only for an open */
    bool is_changed =
        log >= 0 ? lseek(log, 0, SEEK_END) > 0 : file_exists(workspace->journal, JOURNAL_KEPT);

    if (log >= 0) {
        close(log);
    }
    return is_changed;
}

/* Returns whether the files are as they were, or as near as they can be. */
static bool undo_if_last(const workspace_t *workspace, strings_t *lost)
{
    try_lock(workspace, LOCK_INSIDE, F_UNLCK);
    if (!workspace_is_changed(workspace) || !lock_is_in_place(workspace)) {
        return true;
    }
    if (!try_lock(workspace, LOCK_INSIDE, F_WRLCK)) {
        return false;
    }
    undo_all(workspace->journal, lost);
    return try_lock(workspace, LOCK_INSIDE, F_UNLCK);
}

static void tell_lost(const strings_t *lost)
{
    EACH (item, *lost) {
        g_autofree char *news = g_strconcat("not undone: ", *item, NULL);

        tell(news);
    }
}

static void quit(const workspace_t *workspace)
{
    OWNED_STRINGS strings_t lost = {0};

    undo_if_last(workspace, &lost);
    tell_lost(&lost);
    try_lock(workspace, LOCK_PRESENT, F_UNLCK);

    if (try_lock(workspace, LOCK_PRESENT, F_WRLCK) && !workspace_is_changed(workspace) &&
        lock_is_in_place(workspace)) {
        /* The lock goes last, so that a newcomer loses nothing of its own. */
        for (const char *const *name =
                 (const char *const[]){JOURNAL_KEPT, JOURNAL_LOG, IGNORE_FILE, JOURNAL_LOCK, NULL};
             *name; name++) {
            g_autofree char *part = path_in(workspace, *name);

            directory_remove(part);
        }
    }
    close(workspace->lock);
    rmdir(workspace->journal);
}

static _Noreturn void keep(workspace_t *workspace, int lifeline)
{
    enum { LOCK_FD = 3, SPARE_FD = 10 };
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "chaos-keeper", 0, 0, 0);
    dup2(lifeline, STDIN_FILENO);
    workspace->lock = dup2(fcntl(workspace->lock, F_DUPFD, SPARE_FD), LOCK_FD);
    process_close_from(LOCK_FD + 1);
    do {
        futimens(workspace->lock, NULL);
    } while (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, HEARTBEAT_MILLISECONDS) <= 0);
    quit(workspace);
    _exit(0);
}

static bool start_keeper(workspace_t *workspace)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    if ((workspace->keeper = fork()) == 0) {
        keep(workspace, ends[0]);
    }
    close(ends[0]);
    workspace->lifeline = ends[1];
    return workspace->keeper > 0;
}

/* In the directory itself, a removed file is kept by a link, and other hosts find the journal. */
static strings_t places_for_journal(const char *directory)
{
    strings_t places = {0};

    strings_add_format(&places, "%s/" JOURNAL_FOLDER, directory[1] ? directory : "");
    for (const char *const *parent = (const char *const[]){g_get_home_dir(), g_get_tmp_dir(), NULL};
         *parent; parent++) {
        g_autofree char *real = realpath(*parent, NULL);

        strings_add_format(&places, "%s/" JOURNAL_FOLDER "-%d-%x", real ? real : *parent, geteuid(),
                           g_str_hash(directory));
    }
    return places;
}

workspace_t *workspace_open(const char *directory, problem_t *problem)
{
    OWNED_STRINGS strings_t places = places_for_journal(directory);
    workspace_t workspace = {.wants_listing = true};
    int first_error = 0;

    EACH (place, places) {
        workspace.journal = *place;
        /* A chaos that runs inside a trial must not wait for that trial to end. */
        if (g_strcmp0(*place, getenv(ENV_JOURNAL)) != 0 && join(&workspace) &&
            start_keeper(&workspace)) {
            workspace.journal = g_strdup(*place);
            workspace.directory = g_strdup(directory);
            return g_memdup2(&workspace, sizeof(workspace));
        }
        first_error = first_error ? first_error : errno;
    }
    fail(problem, "cannot make %s, from which the job's writes would be undone: %s", *places.items,
         strerror(first_error));
    return NULL;
}

void workspace_close(workspace_t *workspace)
{
    if (!workspace) {
        return;
    }
    /* It has been reaped already if a guard was killed, and its id is then no longer ours. */
    if (waitpid(workspace->keeper, NULL, WNOHANG) == 0) {
        kill(workspace->keeper, SIGKILL);
        waitpid(workspace->keeper, NULL, 0);
    }
    close(workspace->lifeline);
    quit(workspace);
    g_free(workspace->directory);
    g_free(workspace->journal);
    g_free(workspace->trial);
    g_free(workspace);
}

void workspace_recover(const char *directory)
{
    problem_t not_ours;

    if (file_exists(directory, JOURNAL_FOLDER)) {
        workspace_close(workspace_open(directory, &not_ours));
    }
}

const char *workspace_directory(const workspace_t *workspace)
{
    return workspace->directory;
}

const char *workspace_journal(const workspace_t *workspace)
{
    return workspace->journal;
}

int workspace_lifeline(const workspace_t *workspace)
{
    return workspace->lifeline;
}

bool workspace_enter(workspace_t *workspace, const char *trial, bool alone)
{
    OWNED_STRINGS strings_t lost = {0};
    bool is_inside =
        await_lock(workspace, LOCK_GATE, F_WRLCK) && await_lock(workspace, LOCK_INSIDE, F_RDLCK);

    if (is_inside && (alone || workspace_is_changed(workspace))) {
        try_lock(workspace, LOCK_INSIDE, F_UNLCK);
        is_inside = await_lock(workspace, LOCK_INSIDE, F_WRLCK);
    }
    if (is_inside && workspace_is_changed(workspace) && try_lock(workspace, LOCK_INSIDE, F_WRLCK)) {
        undo_all(workspace->journal, &lost);
        tell_lost(&lost);
    }
    if (is_inside && !alone) {
        try_lock(workspace, LOCK_INSIDE, F_RDLCK);
    }
    try_lock(workspace, LOCK_GATE, F_UNLCK);
    text_replace(&workspace->trial, trial);
    if (is_inside && workspace->wants_listing) {
        workspace->listing = listing_take(workspace->directory);
    }
    return is_inside;
}

/* The first trial is looked at, and each after one that has run a static program. */
static void find_unseen(workspace_t *workspace, aftermath_t *aftermath)
{
    g_autofree char *path = g_build_filename(workspace->trial, STATIC_FILE, NULL);
    g_autofree char *programs = file_read(path, MOST_STATIC_BYTES, NULL);

    if (workspace->listing && !aftermath->had_company) {
        listing_compare(workspace->listing, workspace->directory, &aftermath->unseen);
    }
    g_clear_pointer(&workspace->listing, g_hash_table_unref);
    workspace->wants_listing = programs || aftermath->had_company;
    if (programs) {
        EACH (changed, aftermath->unseen) {
            strings_add_format(&aftermath->lost,
                               "%s (it changed while the static program %.*s ran)", *changed,
                               (int)strcspn(programs, "\n"), programs);
        }
        strings_clear(&aftermath->unseen);
    }
}

aftermath_t workspace_leave(workspace_t *workspace)
{
    authors_t authors = undo_authors(workspace->journal, workspace->trial);
    aftermath_t aftermath = {.written = authors.first_path};
    char refusal[JOURNAL_FAILURE_SIZE + 1] = "";

    if (pread(workspace->lock, refusal, JOURNAL_FAILURE_SIZE, 0) > 0 && *refusal) {
        aftermath.refusal = g_strdup(refusal);
        clear_refusal(workspace);
    }
    if (!lock_is_in_place(workspace) || !file_exists(workspace->journal, JOURNAL_LOG)) {
        strings_add_format(&aftermath.lost,
                           "whatever the job wrote (the journal %s has been moved or removed)",
                           workspace->journal);
    }
    aftermath.had_company = !undo_if_last(workspace, &aftermath.lost) || authors.has_others;
    find_unseen(workspace, &aftermath);
    return aftermath;
}
