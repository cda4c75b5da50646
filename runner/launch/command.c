#include "runner/launch/command.h"

#include "runner/base/files.h"
#include "runner/launch/install.h"
#include "runner/launch/resolve.h"

#include <stdlib.h>
#include <string.h>

enum { STARVING_RANKS_PER_CORE = 8 };

typedef struct {
    const schedule_t *schedule;
    const placement_t *placement;
    mpi_flavour_t flavour;
    bool is_srun, leaves_host;
    strings_t *settings;
} builder_t;

/* Each of these gives way to what the caller has set. */
static void suggest(const builder_t *builder, const char *assignments)
{
    OWNED char *copy = text_copy(assignments);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        OWNED char *name = text_format("%.*s", (int)strcspn(word, "="), word);
        if (!getenv(name)) {
            settings_put(builder->settings, word, false);
        }
    }
}

static void set(const builder_t *builder, const char *name, const char *value, bool overwrite)
{
    OWNED char *assignment = text_format("%s=%s", name, value);
    settings_put(builder->settings, assignment, overwrite);
}

static void prepend(const builder_t *builder, const char *name, const char *first)
{
    const char *rest = settings_get(builder->settings, name);
    rest = rest ? rest : getenv(name);
    OWNED char *value = text_format("%s%s%s", first, rest && *rest ? ":" : "", rest ? rest : "");
    set(builder, name, value, true);
}

static void choose_transport(const builder_t *builder)
{
    int transport = builder->schedule->transport;

    if (transport == TRANSPORT_VERBS) {
        OWNED char *port = install_verbs_port();
        suggest(builder, "UCX_TLS=rc_verbs,ud_verbs,self");
        if (port && !builder->leaves_host) {
            set(builder, "UCX_NET_DEVICES", port, false);
        }
        if (port && text_starts_with(port, "rxe")) {
            suggest(builder, "UCX_UD_VERBS_ETH_DGID_CHECK=n"); /* or UD times out */
        }
        return;
    }
    /* With cma the receiver fetches a large message, so ATS messages flow. */
    suggest(builder, transport == TRANSPORT_TCP ? "UCX_TLS=tcp,self"
                     : builder->leaves_host     ? "UCX_TLS=posix,cma,self,tcp"
                                                : "UCX_TLS=posix,cma,self");
    if (!builder->leaves_host) {
        suggest(builder, "UCX_NET_DEVICES=lo UCX_WARN_INVALID_CONFIG=n");
    }
}

static void configure_open_mpi(const builder_t *builder)
{
    const placement_t *placement = builder->placement;

    /* Without Mellanox hardware, Open MPI passes over UCX unless told. osc/sm
     * stays for MPI_Win_allocate_shared. */
    suggest(builder, "OMPI_MCA_pml=ucx OMPI_MCA_osc=ucx,sm OMPI_MCA_osc_ucx_priority=101 "
                     "OMPI_MCA_opal_common_ucx_tls=any OMPI_MCA_opal_common_ucx_devices=any "
                     "OMPI_MCA_btl=^tcp,openib,ofi,uct,usnic OMPI_MCA_opal_signal= "
                     "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    if (builder->flavour == MPI_OPEN_5) {
        suggest(builder, "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe");
    } else {
        suggest(builder,
                "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_odls_base_sigkill_timeout=0");
    }
    if (builder->leaves_host) {
        return;
    }
    if (placement->shares_host) {
        suggest(builder, builder->flavour == MPI_OPEN_5
                             ? "PRTE_MCA_hwloc_default_binding_policy=none"
                             : "OMPI_MCA_hwloc_base_binding_policy=none");
    }
    if (builder->flavour == MPI_OPEN_4) {
        suggest(builder, "OMPI_MCA_oob_tcp_if_include=lo");
    }
    if (builder->schedule->ease != false && builder->schedule->np > (int)placement->cores) {
        suggest(builder, "OMPI_MCA_mpi_yield_when_idle=0"); /* the injector yields */
    }
    /* A starved mpirun misses the word of a rank that has finalized, and then
     * fails the job. The records show who really left without finalizing. */
    if (builder->schedule->np > STARVING_RANKS_PER_CORE * (int)placement->cores) {
        suggest(builder, "OMPI_MCA_orte_allowed_exit_without_sync=1");
    }
    /* Whatever a killed job leaves then goes with our own directory. */
    set(builder,
        builder->flavour == MPI_OPEN_5 ? "PRTE_MCA_prte_tmpdir_base" : "OMPI_MCA_orte_tmpdir_base",
        placement->host_dir, false);
}

static bool drives_posix_points(const schedule_t *schedule)
{
    for (size_t i = 0; i < schedule->spec_count; i++) {
        const char *name = schedule->specs[i].values[KEY_NAME];
        if (text_starts_with(name, "posix/") || text_starts_with(name, "libc/") ||
            text_starts_with(name, "linux/")) {
            return true;
        }
    }
    return false;
}

static void load_injector(const builder_t *builder)
{
    OWNED char *library = install_path(LIBRARY_DIR);

    if (drives_posix_points(builder->schedule) && install_fiu_preload()) {
        prepend(builder, "LD_PRELOAD", install_fiu_preload());
    }
    /* By name, because LD_PRELOAD cannot hold a path with a space. A sanitizer's
     * runtime that the caller preloads has to stay first. */
    const char *preloaded = settings_get(builder->settings, "LD_PRELOAD");
    preloaded = preloaded ? preloaded : getenv("LD_PRELOAD");
    if (preloaded && strstr(preloaded, "san.so")) {
        OWNED char *both = text_format("%s:libchaos.so", preloaded);
        set(builder, "LD_PRELOAD", both, true);
    } else {
        prepend(builder, "LD_PRELOAD", "libchaos.so");
    }
    prepend(builder, "LD_LIBRARY_PATH", library);
    if (builder->schedule->ucx == UCX_INSTRUMENTED) {
        OWNED char *ucx = install_path(UCX_DIR);
        OWNED char *modules = install_path(UCX_DIR "/ucx");
        OWNED char *pml = install_path(PML_DIR);
        OWNED char *stock = install_stock_components(
            builder->is_srun ? "mpirun" : schedule_launcher(builder->schedule));
        prepend(builder, "LD_LIBRARY_PATH", ucx);
        set(builder, "UCX_MODULE_DIR", modules, true);
        if (stock) {
            set(builder, "OMPI_MCA_mca_base_component_path", stock, false);
            prepend(builder, "OMPI_MCA_mca_base_component_path", pml);
        }
    }
    /* The injector catches crashes, and gdb attaches from outside. */
    suggest(builder, "UCX_HANDLE_ERRORS=none UCX_ERROR_SIGNALS=");
    set(builder, ENV_RUN_DIR, builder->placement->run_dir, true);
    set(builder, ENV_HOST_DIR, builder->placement->host_dir, true);
    set(builder, ENV_COMMAND, install_command(), true);
    set(builder, "OMPI_MCA_btl_vader_backing_directory", builder->placement->host_dir, false);
    set(builder, "OMPI_MCA_osc_sm_backing_directory", builder->placement->host_dir, false);
}

/* Open MPI passes only its own variables to other hosts; -x adds ours. */
static void export_settings(const builder_t *builder, strings_t *argv)
{
    if (!builder->leaves_host || builder->is_srun ||
        (builder->flavour != MPI_OPEN_4 && builder->flavour != MPI_OPEN_5)) {
        return;
    }
    for (size_t i = 0; i < builder->settings->count; i++) {
        const char *setting = builder->settings->items[i];
        OWNED char *name = text_format("%.*s", (int)strcspn(setting, "="), setting);
        if (!text_starts_with(name, "OMPI_") && !text_starts_with(name, "PRTE_")) {
            strings_add(argv, "-x");
            strings_add(argv, name);
        }
    }
}

static void add_program(const schedule_t *schedule, const job_t *job, strings_t *argv)
{
    if (!job) {
        strings_add_all(argv, &schedule->argv);
        return;
    }
    OWNED char *directory = install_path(JOB_DIR);
    OWNED char *path = text_format("%s/%s", directory, job->program ? job->program : job->name);
    strings_add(argv, path);
    if (job->argument) {
        strings_add(argv, job->argument);
    }
}

static void build_line(const builder_t *builder, const job_t *job, strings_t *argv)
{
    const schedule_t *schedule = builder->schedule;

    strings_add(argv, schedule_launcher(schedule));
    strings_add_all(argv, &schedule->launcher_options);
    export_settings(builder, argv);
    if (schedule_has_own_launcher(schedule)) {
        for (size_t i = 1; i < schedule->argv.count; i++) {
            strings_add(argv, schedule->argv.items[i]);
            if (strcmp(schedule->argv.items[i], ":") == 0) {
                export_settings(builder, argv);
            }
        }
        return;
    }
    OWNED char *np = text_format("%d", schedule->np);
    if (builder->is_srun) {
        strings_add(argv, "--mpi=pmix");
        strings_add(argv, "--kill-on-bad-exit");
    }
    strings_add(argv, "-n");
    strings_add(argv, np);
    /* mpirun takes a lone colon as the start of another program. */
    if (!job && !builder->is_srun && strings_has(&schedule->argv, ":")) {
        OWNED char *words = strings_shell_line(&schedule->argv);
        OWNED char *script = text_format("exec %s", words);
        strings_add(argv, "bash");
        strings_add(argv, "-c");
        strings_add(argv, script);
        return;
    }
    add_program(schedule, job, argv);
}

command_t command_build(const schedule_t *schedule, const placement_t *placement)
{
    command_t command = {0};
    problem_t resolved_already;
    const job_t *job = schedule->job ? job_find(schedule->job, &resolved_already) : NULL;
    bool is_srun = strcmp(text_base_name(schedule_launcher(schedule)), "srun") == 0;
    builder_t builder = {.schedule = schedule,
                         .placement = placement,
                         .flavour =
                             install_mpi_flavour(is_srun ? "mpirun" : schedule_launcher(schedule)),
                         .is_srun = is_srun,
                         .leaves_host = schedule_leaves_host(schedule),
                         .settings = &command.settings};

    strings_add_all(&command.settings, &schedule->environment);
    if (job && job->settings) {
        suggest(&builder, job->settings);
    }
    choose_transport(&builder);
    if (builder.flavour == MPI_HYDRA) {
        /* MPICH's own shared memory would carry all traffic within a host. */
        suggest(&builder, "MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ucx");
    } else {
        configure_open_mpi(&builder);
    }
    load_injector(&builder);
    build_line(&builder, job, &command.argv);
    return command;
}

void command_clear(command_t *command)
{
    strings_clear(&command->argv);
    strings_clear(&command->settings);
}
