#include "runner/launch/machine.h"

#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/layout/install.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *resolve(const char *launcher)
{
    g_autofree char *found = g_find_program_in_path(launcher);
    return found ? realpath(found, NULL) : NULL;
}

static mpi_flavour_t find_flavour(const char *launcher)
{
    g_autofree char *path = resolve(launcher);
    if (!path) {
        return MPI_MISSING;
    }
    const char *name = text_base_name(path);
    g_autofree char *directory = g_strdup_printf("%.*s", (int)(name - path), path);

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

/* Every round asks, and should not pay for a search of PATH. */
mpi_flavour_t machine_mpi_flavour(const char *launcher)
{
    static char *last_question;
    static mpi_flavour_t flavour;
    g_autofree char *question = g_strconcat(launcher, "\n", getenv("PATH"), NULL);

    if (g_strcmp0(question, last_question) != 0) {
        flavour = find_flavour(launcher);
        text_replace(&last_question, question);
    }
    return flavour;
}

char *machine_mpi_libraries(const char *launcher)
{
    g_autofree char *path = resolve(launcher);
    g_autofree char *beside =
        path ? g_strdup_printf("%.*s../lib", (int)(text_base_name(path) - path), path) : NULL;

    return beside && file_exists(beside, "libmpi.so") ? realpath(beside, NULL) : NULL;
}

char *machine_env_list(const char *launcher, const strings_t *line, const strings_t *settings)
{
    const char *key = ":" ENV_LIST ":value:", *set = settings_get(settings, "OMPI_MCA_" ENV_LIST);

    EACH (word, *line) {
        set = strcmp(*word, ENV_LIST) == 0 ? word[1] : set;
    }
    if (set) {
        return g_strdup(set);
    }

    g_autofree char *path = resolve(launcher);
    g_autofree char *folder = g_path_get_dirname(or_empty(path));
    g_autofree char *tool = g_build_filename(folder, "ompi_info", NULL);
    g_autofree char *output = process_output(
        (char *[]){tool, "--parsable", "--level", "9", "--param", "mca", "base", NULL});
    const char *value = output ? strstr(output, key) : NULL;

    value = value ? value + strlen(key) + (value[strlen(key)] == '"') : NULL;
    return value ? g_strndup(value, strcspn(value, "\"\n")) : NULL;
}

char *machine_stock_components(const char *launcher)
{
    g_autofree char *note = install_path(PML_DIR "/built-for");
    g_autofree char *text = file_read(note, PATH_MAX * (size_t)2, NULL);
    g_autofree char *path = resolve(launcher);
    char *rest = text;
    const char *built_for = strsep(&rest, "\n");

    return built_for && rest && path && strcmp(built_for, path) == 0 ? g_strdup(strsep(&rest, "\n"))
                                                                     : NULL;
}

char *machine_verbs_port(void)
{
    OWNED_STRINGS strings_t devices = directory_list("/sys/class/infiniband");

    for (size_t i = 0; i < devices.count; i++) {
        g_autofree char *directory =
            g_strdup_printf("/sys/class/infiniband/%s/ports", devices.items[i]);
        OWNED_STRINGS strings_t ports = directory_list(directory);
        for (size_t j = 0; j < ports.count; j++) {
            g_autofree char *path = g_strdup_printf("%s/%s/state", directory, ports.items[j]);
            g_autofree char *state = file_read(path, 256, NULL);
            if (state && strstr(state, "ACTIVE")) {
                return g_strdup_printf("%s:%s", devices.items[i], ports.items[j]);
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
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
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
    g_autofree char *info = file_read("/proc/meminfo", 1 << 16, NULL);
    g_autofree char *limit = file_read("/sys/fs/cgroup/memory.max", 64, NULL);
    const char *line = info ? strstr(info, "MemAvailable:") : NULL;
    uint64_t available = line ? strtoull(strchr(line, ':') + 1, NULL, 10) << 10 : UINT64_MAX;
    uint64_t allowed = limit ? strtoull(limit, NULL, 10) : 0;

    return allowed && allowed < available ? allowed : available;
}
