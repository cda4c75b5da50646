#include "runner/layout/install.h"

#include "runner/base/files.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

const char *install_command(void)
{
    static char path[PATH_MAX];
    if (!path[0] && readlink("/proc/self/exe", path, sizeof(path) - 1) < 0) {
        snprintf(path, sizeof(path), "/usr/bin/chaos");
    }
    return path;
}

char *install_path(const char *relative)
{
    g_autofree char *prefix = g_strdup(install_command());
    for (int level = 0; level < 2 && strchr(prefix, '/'); level++) {
        *strrchr(prefix, '/') = '\0';
    }
    return g_strdup_printf("%s/%s", prefix, relative);
}

bool install_has_ucx(void)
{
    g_autofree char *directory = install_path(UCX_DIR);
    return file_exists(directory, "libucp.so.0");
}

char *install_job_dir(bool is_for_mpich)
{
    return install_path(is_for_mpich ? "libexec/chaos/mpich" : "libexec/chaos");
}

bool install_has_jobs(bool is_for_mpich)
{
    g_autofree char *directory = install_job_dir(is_for_mpich);
    return file_exists(directory, "p2p");
}
