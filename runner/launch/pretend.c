#include "runner/launch/pretend.h"

#include "runner/base/files.h"
#include "runner/launch/launcher.h"
#include "runner/launch/machine.h"
#include "runner/launch/namespaces.h"
#include "runner/layout/install.h"

#include <errno.h>
#include <unistd.h>

const spec_words_t *pretend_spec(const schedule_t *schedule)
{
    return schedule->suite == true ? NULL : schedule_find(schedule, "split_hosts");
}

bool pretend_check(const schedule_t *schedule, problem_t *problem)
{
    return !pretend_spec(schedule) ||
           (launcher_of(schedule)->belongs_to_mpi && !schedule_leaves_host(schedule) &&
            schedule->np != UNSET) ||
           fail(problem, "hosts can be pretended only for a job that mpirun starts on this host, "
                         "with a known number of ranks");
}

static int slots_of(layout_t layout, int host, int hosts, int np)
{
    return layout == LAYOUT_UNEVEN ? (host ? 1 : np - hosts + 1) : np / hosts + (host < np % hosts);
}

strings_t pretend_options(const schedule_t *schedule)
{
    const spec_words_t *words = pretend_spec(schedule);
    bool is_hydra = machine_mpi_flavour(schedule_mpirun(schedule)) == MPI_HYDRA;
    g_autofree char *list = NULL;
    strings_t options = {0};

    if (!words) {
        return options;
    }

    layout_t layout = (layout_t)words->values[KEY_LAYOUT]->number;
    int hosts = MIN((int)words->values[KEY_HOSTS]->number, schedule->np);
    for (int host = 0; host < hosts; host++) {
        text_append(&list, host ? "," PRETEND_HOST_PREFIX "%d" : "localhost", host);
        /* Hydra goes round its list until all ranks are placed. */
        text_append(
            &list, ":%d",
            is_hydra && layout == LAYOUT_CYCLIC ? 1 : slots_of(layout, host, hosts, schedule->np));
    }
    strings_add(&options, is_hydra ? "-hosts" : "--host");
    strings_add(&options, list);
    if (!is_hydra) {
        strings_add(&options, "--map-by");
        strings_add(&options, layout == LAYOUT_CYCLIC ? "node" : "slot");
    }
    return options;
}

/* No name must be asked of a name server, and none may look like the launcher's own host. */
bool pretend_prepare(const char *host_dir, problem_t *problem)
{
    g_autofree char *shell = g_build_filename(host_dir, PRETEND_SHELL, NULL),
                    *path = g_build_filename(host_dir, "hosts", NULL);
    g_autofree char *names = g_strdup_printf("127.0.0.1 localhost %s\n", g_get_host_name());

    for (int host = 1; host < MAX_PRETEND_HOSTS; host++) {
        text_append(&names, "127.0.1.%1$d " PRETEND_HOST_PREFIX "%1$d\n", host);
    }
    return (symlink(install_command(), shell) == 0 ||
            fail(problem, "cannot make %s: %s", shell, strerror(errno))) &&
           file_write(path, names, strlen(names), problem) &&
           namespaces_bind(path, "/etc/hosts", problem);
}

int pretend_enter_host(char **argv)
{
    g_autofree char *private =
        g_strdup_printf(PRIVATE_DIR_FORMAT, or_empty(getenv(ENV_HOST_DIR)), argv[0]);
    g_autofree char *command = g_strjoinv(" ", argv + 1);
    problem_t problem = {"cannot set HOSTNAME"};

    if (!g_str_has_prefix(argv[0], PRETEND_HOST_PREFIX) ||
        (directory_make(private, &problem) && namespaces_enter_host(argv[0], private, &problem) &&
         setenv("HOSTNAME", argv[0], 1) == 0)) {
        execl("/bin/sh", "sh", "-c", command, NULL);
        fail(&problem, "cannot start /bin/sh: %s", strerror(errno));
    }
    fprintf(stderr, "chaos: %s: %s\n", argv[0], problem.text);
    return 1;
}
