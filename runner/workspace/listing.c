#include "runner/workspace/listing.h"

#include "protocol/hash.h"
#include "runner/workspace/workspace.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder_of_chaos(const char *name)
{
    return strcmp(name, JOURNAL_FOLDER) == 0 || g_pattern_match_simple("run-*-*.*-*", name) ||
           g_pattern_match_simple("sweep-*-*.*-*", name) ||
           g_pattern_match_simple("shrink-*-*.*-*", name);
}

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

/* Level by level, since a job's own files are seldom deep down. */
GHashTable *listing_take(const char *directory)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    OWNED_STRINGS strings_t folders = {0};

    strings_add(&folders, directory);
    for (size_t i = 0; i < folders.count && folders.count < LISTED_FILES; i++) {
        g_autoptr(GDir) names = g_dir_open(folders.items[i], 0, NULL);

        for (const char *name;
             names && g_hash_table_size(files) < LISTED_FILES && (name = g_dir_read_name(names));) {
            g_autofree char *path = g_build_filename(folders.items[i], name, NULL);
            struct stat status;

            if (is_folder_of_chaos(name) || lstat(path, &status) != 0) {
                continue;
            }
            if (S_ISDIR(status.st_mode)) {
                strings_add(&folders, path);
            } else if (S_ISREG(status.st_mode) && !is_own_output(&status)) {
                uint64_t time =
                    hash_mix((uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec);

                g_hash_table_insert(files, g_steal_pointer(&path),
                                    GSIZE_TO_POINTER(hash_mix(time, (uint64_t)status.st_size) | 1));
            }
        }
    }
    return files;
}

void listing_compare(GHashTable *before, const char *directory, strings_t *changed)
{
    g_autoptr(GHashTable) after = listing_take(directory);
    bool is_whole = g_hash_table_size(before) < LISTED_FILES;
    GHashTableIter files;
    void *path, *state;

    for (g_hash_table_iter_init(&files, after); g_hash_table_iter_next(&files, &path, &state);) {
        void *earlier = g_hash_table_lookup(before, path);

        if (earlier ? earlier != state : is_whole) {
            strings_add(changed, path);
        }
    }
    for (g_hash_table_iter_init(&files, before); g_hash_table_iter_next(&files, &path, &state);) {
        if (!g_hash_table_contains(after, path) && access(path, F_OK) != 0) {
            strings_add(changed, path);
        }
    }
}
