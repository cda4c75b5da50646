#include "runner/layout/host_dir.h"

#include "protocol/record.h"
#include "runner/base/files.h"
#include "runner/base/process.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_MARK "claimed"
#define PREFIX     "chaos-"

enum { ABANDONED_SECONDS = 60 };

char *host_dir_name(const char *parent)
{
    return g_strdup_printf("%s/" PREFIX "%08x%08x",
                           parent                          ? parent
                           : access("/dev/shm", W_OK) == 0 ? "/dev/shm"
                                                           : "/tmp",
                           g_random_int(), g_random_int());
}

static pid_t pid_of_record(const char *record_name)
{
    const char *suffix = strchr(record_name, '.');

    return suffix ? (pid_t)strtol(suffix + 1, NULL, 10) : 0;
}

/* A record may have been scribbled on, so only the expected names count. */
static void remove_temp_files(int record)
{
    char temp_files[MAX_TEMP_FILES][TEMP_PATH_SIZE];

    if (pread(record, temp_files, sizeof(temp_files), offsetof(record_t, temp_files)) ==
        sizeof(temp_files)) {
        for (int i = 0; i < MAX_TEMP_FILES; i++) {
            temp_files[i][sizeof(temp_files[i]) - 1] = '\0';
            const char *name = text_base_name(temp_files[i]);
            if (g_str_has_prefix(name, "ucx_") || g_str_has_prefix(name, "mpich_") ||
                g_str_has_prefix(name, "fiu-ctrl-")) {
                unlink(temp_files[i]);
            }
        }
    }
}

static bool has_ended_well(int record)
{
    ending_t ending;

    return pread(record, &ending, sizeof(ending), offsetof(record_t, head.ending)) ==
               sizeof(ending) &&
           ending.kind == END_EXIT && ending.code == 0;
}

/* A System V segment outlives its maker. One with a key stays, since a restart may look for it.
 * One that is older than the run is that of an earlier process with the same id. */
static void remove_private_segments(pid_t maker, time_t run_start)
{
    struct shm_info table;
    int last = shmctl(0, SHM_INFO, (struct shmid_ds *)&table);

    for (int index = 0; index <= last; index++) {
        struct shmid_ds segment;
        int id = shmctl(index, SHM_STAT, &segment);

        if (id >= 0 && segment.shm_perm.__key == IPC_PRIVATE && segment.shm_cpid == maker &&
            segment.shm_perm.cuid == geteuid() && segment.shm_ctime >= run_start) {
            shmctl(id, IPC_RMID, NULL);
        }
    }
}

static void clean_up_after_rank(const char *host_dir, const char *record_name)
{
    g_autofree char *path = g_build_filename(host_dir, record_name, NULL),
                    *mark = g_build_filename(host_dir, CLAIM_MARK, NULL);
    int record = open(path, O_RDONLY | O_CLOEXEC);
    pid_t pid = pid_of_record(record_name);
    struct stat claim;

    if (record < 0) {
        return;
    }
    remove_temp_files(record);
    if (pid > 0 && !has_ended_well(record) && stat(mark, &claim) == 0) {
        remove_private_segments(pid, claim.st_mtime);
    }
    close(record);
}

/* Its record's name gives the id, and the mapping shows that it is still that rank. */
static void kill_rank(const char *host_dir, const char *record_name)
{
    pid_t pid = pid_of_record(record_name);
    g_autofree char *mapped = g_strdup_printf("/%s/%s\n", text_base_name(host_dir), record_name);

    if (pid > 0 && process_maps(pid, mapped)) {
        kill(pid, SIGKILL);
    }
}

void host_dir_kill_ranks(const char *host_dir)
{
    OWNED_STRINGS strings_t names = directory_list(host_dir);

    for (size_t i = 0; i < names.count; i++) {
        if (g_str_has_prefix(names.items[i], RECORD_PREFIX)) {
            kill_rank(host_dir, names.items[i]);
        }
    }
}

void host_dir_remove(const char *host_dir)
{
    OWNED_STRINGS strings_t names = directory_list(host_dir);

    EACH (name, names) {
        if (g_str_has_prefix(*name, RECORD_PREFIX)) {
            clean_up_after_rank(host_dir, *name);
        } else if (g_str_has_prefix(*name, PREFIX)) {
            g_autofree char *path = g_build_filename(host_dir, *name, NULL);

            host_dir_remove(path);
        }
    }
    directory_remove(host_dir);
}

/* Takes the lock of a directory that is this user's; -1 if it is held or another's. */
static int lock(const char *host_dir, struct stat *status)
{
    int directory = open(host_dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (directory >= 0 && (fstat(directory, status) != 0 || status->st_uid != geteuid() ||
                           flock(directory, LOCK_EX | LOCK_NB) != 0)) {
        close(directory);
        return -1;
    }
    return directory;
}

static void remove_if_abandoned(const char *host_dir)
{
    struct stat status;

    /* A young one may not have its watcher yet. Only a watcher that takes the
     * lock leaves the mark, so the run of a release that does not is safe. */
    if (!file_exists(host_dir, CLAIM_MARK) || stat(host_dir, &status) != 0 ||
        time(NULL) - status.st_mtime < ABANDONED_SECONDS) {
        return;
    }
    int directory = lock(host_dir, &status);
    if (directory >= 0) {
        host_dir_kill_ranks(host_dir);
        host_dir_remove(host_dir);
        close(directory);
    }
}

int host_dir_claim(const char *host_dir)
{
    g_autofree char *parent =
        g_strdup_printf("%.*s", (int)(text_base_name(host_dir) - host_dir), host_dir);
    g_autofree char *mark = g_strdup_printf("%s/" CLAIM_MARK, host_dir);
    OWNED_STRINGS strings_t names = directory_list(parent);
    struct stat status;
    problem_t stays_unmarked;
    int claim = lock(host_dir, &status);

    if (claim >= 0) {
        file_write(mark, "", 0, &stays_unmarked);
    }
    for (size_t i = 0; i < names.count; i++) {
        if (fnmatch(PREFIX "????????????????", names.items[i], 0) == 0) {
            g_autofree char *other = g_strdup_printf("%s%s", parent, names.items[i]);
            remove_if_abandoned(other);
        }
    }
    return claim;
}
