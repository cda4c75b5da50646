#include "runner/launch/host_dir.h"

#include "protocol/record.h"
#include "runner/base/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

char *host_dir_name(void)
{
    return text_format("%s/chaos-%016" PRIx64, access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp",
                       random_bits());
}

/* A record may have been scribbled on, so only the expected names count. */
static void remove_litter(const char *record_path)
{
    char litter[MAX_LITTER][sizeof(((record_t *)0)->litter[0])];
    int file = open(record_path, O_RDONLY | O_CLOEXEC);

    if (file >= 0 &&
        pread(file, litter, sizeof(litter), offsetof(record_t, litter)) == sizeof(litter)) {
        for (int i = 0; i < MAX_LITTER; i++) {
            litter[i][sizeof(litter[i]) - 1] = '\0';
            const char *name = text_base_name(litter[i]);
            if (text_starts_with(name, "ucx_") || text_starts_with(name, "fiu-ctrl-")) {
                unlink(litter[i]);
            }
        }
    }
    if (file >= 0) {
        close(file);
    }
}

void host_dir_remove(const char *host_dir)
{
    OWNED_STRINGS strings_t names = directory_list(host_dir);
    for (size_t i = 0; i < names.count; i++) {
        if (text_starts_with(names.items[i], RECORD_PREFIX)) {
            OWNED char *path = text_format("%s/%s", host_dir, names.items[i]);
            remove_litter(path);
        }
    }
    directory_remove(host_dir);
}

void host_dir_announce_end(const char *run_dir)
{
    OWNED char *path = text_format("%s/" HOSTS_DIR "/over", run_dir);
    problem_t ignored; /* the watchers also give up when orders stop coming */
    file_write(path, "", 0, &ignored);
}

bool host_dir_end_announced(const char *run_dir)
{
    return file_exists(run_dir, HOSTS_DIR "/over") || !file_exists(run_dir, HOSTS_DIR);
}

bool host_dir_others_remain(const char *run_dir)
{
    OWNED char *directory = text_format("%s/" HOSTS_DIR, run_dir);
    OWNED_STRINGS strings_t names = directory_list(directory);
    for (size_t i = 0; i < names.count; i++) {
        if (strstr(names.items[i], LIVE_SUFFIX)) {
            return true;
        }
    }
    return false;
}
