#include "runner/layout/run_dir.h"

#include "runner/base/files.h"

#include <string.h>

void run_dir_announce_end(const char *run_dir)
{
    g_autofree char *path = g_strdup_printf("%s/" HOSTS_DIR "/over", run_dir);
    problem_t ignored; /* the watchers also give up when orders stop coming */
    file_write(path, "", 0, &ignored);
}

bool run_dir_end_announced(const char *run_dir)
{
    return file_exists(run_dir, HOSTS_DIR "/over") || !file_exists(run_dir, HOSTS_DIR);
}

bool run_dir_others_remain(const char *run_dir)
{
    g_autofree char *directory = g_strdup_printf("%s/" HOSTS_DIR, run_dir);
    OWNED_STRINGS strings_t names = directory_list(directory);
    for (size_t i = 0; i < names.count; i++) {
        if (strstr(names.items[i], LIVE_SUFFIX)) {
            return true;
        }
    }
    return false;
}
