#include "runner/launch/workdir.h"

#include "protocol/hash.h"
#include "runner/base/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_COPY = 16 << 20, MOST_ENTRIES = 20000 };

/* It holds nothing but directories that chaos made. */
static bool is_results_folder(const char *path)
{
    OWNED_STRINGS strings_t names = directory_list(path);
    bool is_ours = names.count > 0;

    EACH (name, names) {
        is_ours = is_ours && (g_pattern_match_simple("run-*-*.*-*", *name) ||
                              g_pattern_match_simple("sweep-*-*.*-*", *name) ||
                              g_pattern_match_simple("shrink-*-*.*-*", *name));
    }
    return is_ours;
}

typedef struct walk walk_t;
struct walk {
    bool (*visit)(walk_t *walk, const char *relative, const struct stat *status);
    const char *root, *copy;
    size_t entries;
    uint64_t hash;
    problem_t *problem;
};

static bool walk_folder(walk_t *walk, const char *relative)
{
    g_autofree char *folder = g_build_filename(walk->root, relative, NULL);
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);

    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *child = g_build_filename(relative, name, NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;

        if (lstat(path, &status) != 0 ||
            (S_ISDIR(status.st_mode) &&
             (*name == '.' || is_results_folder(path) || g_strcmp0(path, walk->copy) == 0 ||
              g_pattern_match_simple("sweep-*-*.*-*", name)))) {
            continue;
        }
        if (++walk->entries > MOST_ENTRIES) {
            return fail(walk->problem, "%s holds more than %d files", walk->root, MOST_ENTRIES);
        }
        if (!walk->visit(walk, child, &status) ||
            (S_ISDIR(status.st_mode) && !walk_folder(walk, child))) {
            return false;
        }
    }
    return true;
}

static bool copy_entry(walk_t *walk, const char *relative, const struct stat *status)
{
    g_autofree char *from = g_build_filename(walk->root, relative, NULL);
    g_autofree char *to = g_build_filename(walk->copy, relative, NULL);
    bool is_copied = S_ISREG(status->st_mode) && !(status->st_mode & S_IXUSR);
    size_t size;
    g_autofree char *data =
        is_copied && status->st_size <= LARGEST_COPY ? file_read(from, LARGEST_COPY, &size) : NULL;

    if (S_ISDIR(status->st_mode)) {
        return directory_make(to, walk->problem);
    }
    return data ? file_write(to, data, size, walk->problem)
                : symlink(from, to) == 0 ||
                      fail(walk->problem, "cannot make %s: %s", to, strerror(errno));
}

bool workdir_isolate(const char *directory, const char *copy, problem_t *problem)
{
    walk_t walk = {.visit = copy_entry, .root = directory, .copy = copy, .problem = problem};

    return (directory_make(copy, problem) && walk_folder(&walk, "")) ||
           fail_within(problem, "--isolate");
}

/* Our own output may be going to a file there. */
static bool is_own_output(const struct stat *status)
{
    struct stat own;
    bool is_own = false;

    for (int file = STDOUT_FILENO; file <= STDERR_FILENO; file++) {
        is_own = is_own || (fstat(file, &own) == 0 && own.st_ino == status->st_ino &&
                            own.st_dev == status->st_dev);
    }
    return is_own;
}

static bool hash_entry(walk_t *walk, const char *relative, const struct stat *status)
{
    if (!is_own_output(status)) {
        walk->hash += hash_mix(hash_mix(g_str_hash(relative), (uint64_t)status->st_mtim.tv_sec),
                               (uint64_t)status->st_mtim.tv_nsec);
    }
    return true;
}

uint64_t workdir_fingerprint(const char *directory)
{
    problem_t too_many;
    walk_t walk = {.visit = hash_entry, .root = directory, .problem = &too_many};
    struct stat status;

    if (stat(directory, &status) == 0) {
        hash_entry(&walk, "", &status);
        walk_folder(&walk, "");
    }
    return walk.hash;
}
