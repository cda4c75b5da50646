#include "runner/launch/machine.h"

#include "runner/base/files.h"
#include "runner/layout/install.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *resolve(const char *launcher)
{
    OWNED char *found = program_find(launcher);
    return found ? realpath(found, NULL) : NULL;
}

mpi_flavour_t machine_mpi_flavour(const char *launcher)
{
    OWNED char *path = resolve(launcher);
    if (!path) {
        return MPI_MISSING;
    }
    const char *name = text_base_name(path);
    OWNED char *directory = text_format("%.*s", (int)(name - path), path);

    if (strcmp(name, "orterun") == 0) {
        return MPI_OPEN_4;
    }
    if (strstr(name, "hydra")) {
        return MPI_HYDRA;
    }
    if (file_exists(directory, "ompi_info")) {
        return file_exists(directory, "orted") ? MPI_OPEN_4 : MPI_OPEN_5;
    }
    return MPI_OTHER;
}

char *machine_mpi_libraries(const char *launcher)
{
    OWNED char *path = resolve(launcher);
    OWNED char *beside =
        path ? text_format("%.*s../lib", (int)(text_base_name(path) - path), path) : NULL;

    return beside && file_exists(beside, "libmpi.so") ? realpath(beside, NULL) : NULL;
}

char *machine_stock_components(const char *launcher)
{
    OWNED char *note = install_path(PML_DIR "/built-for");
    OWNED char *text = file_read(note, PATH_MAX * (size_t)2, NULL);
    OWNED char *path = resolve(launcher);
    char *rest = text;
    const char *built_for = strsep(&rest, "\n");

    return built_for && rest && path && strcmp(built_for, path) == 0
               ? text_copy(strsep(&rest, "\n"))
               : NULL;
}

char *machine_verbs_port(void)
{
    OWNED_STRINGS strings_t devices = directory_list("/sys/class/infiniband");

    for (size_t i = 0; i < devices.count; i++) {
        OWNED char *directory = text_format("/sys/class/infiniband/%s/ports", devices.items[i]);
        OWNED_STRINGS strings_t ports = directory_list(directory);
        for (size_t j = 0; j < ports.count; j++) {
            OWNED char *path = text_format("%s/%s/state", directory, ports.items[j]);
            OWNED char *state = file_read(path, 256, NULL);
            if (state && strstr(state, "ACTIVE")) {
                return text_format("%s:%s", devices.items[i], ports.items[j]);
            }
        }
    }
    return NULL;
}

const char *machine_fiu_preload(void)
{
    static const char *const places[] = {
        "/usr/lib/fiu/fiu_posix_preload.so", "/usr/local/lib/fiu_posix_preload.so",
        "/usr/lib64/fiu_posix_preload.so", "/usr/lib/fiu_posix_preload.so"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (access(places[i], R_OK) == 0) {
            return places[i];
        }
    }
    return NULL;
}

uint64_t memory_needed(int np)
{
    /* Each rank maps a part of every peer, so the cost has a square term. */
    uint64_t ranks = (uint64_t)np;
    return ranks * (12 << 20) + ranks * ranks * (64 << 10);
}

uint64_t memory_available(void)
{
    OWNED char *info = file_read("/proc/meminfo", 1 << 16, NULL);
    OWNED char *limit = file_read("/sys/fs/cgroup/memory.max", 64, NULL);
    const char *line = info ? strstr(info, "MemAvailable:") : NULL;
    uint64_t available = line ? strtoull(strchr(line, ':') + 1, NULL, 10) << 10 : UINT64_MAX;
    uint64_t allowed = limit ? strtoull(limit, NULL, 10) : 0;

    return allowed && allowed < available ? allowed : available;
}
