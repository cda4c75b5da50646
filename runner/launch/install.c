#include "runner/launch/install.h"

#include "runner/base/files.h"
#include "runner/parse/schedule.h"
#include "runner/parse/values.h"

#include <limits.h>
#include <stdlib.h>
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
    OWNED char *prefix = text_copy(install_command());
    for (int level = 0; level < 2 && strchr(prefix, '/'); level++) {
        *strrchr(prefix, '/') = '\0';
    }
    return text_format("%s/%s", prefix, relative);
}

bool install_has_ucx(void)
{
    OWNED char *directory = install_path(UCX_DIR);
    return file_exists(directory, "libucp.so.0");
}

static char *resolve(const char *launcher)
{
    OWNED char *found = program_find(launcher);
    return found ? realpath(found, NULL) : NULL;
}

mpi_flavour_t install_mpi_flavour(const char *launcher)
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

char *install_stock_components(const char *launcher)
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

char *install_verbs_port(void)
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

const char *install_fiu_preload(void)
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

static const char *why_unavailable(unsigned flags, int ucx_mode)
{
    if ((flags & (POINT_INNER | POINT_PML)) && !install_has_ucx()) {
        return "it needs points inside UCX, and this chaos was built without "
               "the instrumented UCX";
    }
    if ((flags & (POINT_INNER | POINT_PML)) && ucx_mode == UCX_SYSTEM) {
        return "it needs points inside UCX, which --ucx system does not have; "
               "use --ucx instrumented";
    }
    if (flags & POINT_PML) {
        OWNED char *stock = install_stock_components("mpirun");
        return stock ? NULL
                     : "it needs points inside pml/ucx, which were not built "
                       "for the Open MPI on PATH";
    }
    return NULL;
}

const char *install_why_unavailable(const point_set_t *points, int ucx_mode)
{
    const char *reason = NULL;
    for (point_t point = 0; point < POINT_COUNT; point++) {
        if (point_set_has(points, point)) {
            const char *why = why_unavailable(point_table[point].flags, ucx_mode);
            if (!why) {
                return NULL;
            }
            reason = reason ? reason : why;
        }
    }
    return reason;
}

const job_t *job_find(const char *name, problem_t *problem)
{
    OWNED char *wanted = name_normalised(name);
    nearest_t nearest = {.word = wanted};

    for (size_t i = 0; i < job_count; i++) {
        if (strcmp(job_table[i].name, wanted) == 0) {
            return &job_table[i];
        }
        nearest_consider(&nearest, job_table[i].name);
    }
    fail(problem, "unknown job '%s'; did you mean %s? (see `chaos list jobs`)", name, nearest.best);
    return NULL;
}

strings_t scenario_names(void)
{
    OWNED char *directory = install_path(SCENARIO_DIR);
    OWNED_STRINGS strings_t files = directory_list(directory);
    strings_t names = {0};

    for (size_t i = 0; i < files.count; i++) {
        char *suffix = strstr(files.items[i], SCHEDULE_SUFFIX);
        if (suffix) {
            *suffix = '\0';
            strings_add(&names, files.items[i]);
        }
    }
    return names;
}

char *scenario_find(const char *name, problem_t *problem)
{
    OWNED_STRINGS strings_t names = scenario_names();
    OWNED char *wanted = name_normalised(name);
    nearest_t nearest = {.word = wanted};

    if (strings_has(&names, wanted)) {
        OWNED char *relative = text_format(SCENARIO_DIR "/%s" SCHEDULE_SUFFIX, wanted);
        return install_path(relative);
    }
    for (size_t i = 0; i < names.count; i++) {
        nearest_consider(&nearest, names.items[i]);
    }
    fail(problem, "unknown scenario '%s'; did you mean %s? (see `chaos list scenarios`)", name,
         nearest.best ? nearest.best : "none");
    return NULL;
}
