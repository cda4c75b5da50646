/* What the runner and the ranks must agree on about the folders of a host. */
#ifndef CHAOS_PROTOCOL_HOSTS_H
#define CHAOS_PROTOCOL_HOSTS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool path_is_under(const char *path, const char *folder)
{
    size_t length = folder ? strlen(folder) : 0;

    return length > 0 && strncmp(path, folder, length) == 0 &&
           (path[length] == '/' || !path[length]);
}

/* On a cluster, each host has these to itself. */
#define HOST_LOCAL_FOLDERS "/dev/shm", "/tmp", "/var/tmp", getenv("TMPDIR")

/* The folder in which the job runs is shared, wherever it is. */
static inline bool path_is_host_local(const char *path, const char *work_dir)
{
    const char *folders[] = {HOST_LOCAL_FOLDERS};
    bool is_local = false;

    for (size_t i = 0; i < sizeof(folders) / sizeof(*folders); i++) {
        is_local = is_local || path_is_under(path, folders[i]);
    }
    return is_local && !path_is_under(path, work_dir);
}

#endif
