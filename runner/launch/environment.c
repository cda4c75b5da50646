#include "runner/launch/environment.h"

#include "protocol/journal.h"
#include "runner/launch/builtin.h"
#include "runner/launch/launcher.h"
#include "runner/launch/libraries.h"
#include "runner/launch/machine.h"
#include "runner/launch/pretend.h"
#include "runner/layout/install.h"

#include <stdlib.h>
#include <string.h>

enum { STARVING_RANKS_PER_CORE = 8 };

typedef struct {
    const schedule_t *schedule;
    const placement_t *placement;
    mpi_flavour_t flavour;
    bool leaves_host;
    strings_t *settings;
} builder_t;

/* Each of these gives way to what the caller has set. */
static void suggest(const builder_t *builder, const char *assignments)
{
    g_autofree char *copy = g_strdup(assignments);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
        g_autofree char *name = g_strdup_printf("%.*s", (int)strcspn(word, "="), word);
        if (*word && !getenv(name)) {
            settings_put(builder->settings, word, false);
        }
    }
}

static void set(const builder_t *builder, const char *name, const char *value, bool overwrite)
{
    g_autofree char *assignment = g_strdup_printf("%s=%s", name, value);
    settings_put(builder->settings, assignment, overwrite);
}

static const char *value_of(const builder_t *builder, const char *name)
{
    const char *value = settings_get(builder->settings, name);

    return value ? value : getenv(name);
}

static void prepend(const builder_t *builder, const char *name, const char *first)
{
    const char *rest = value_of(builder, name);
    g_autofree char *value =
        g_strdup_printf("%s%s%s", first, rest && *rest ? ":" : "", rest ? rest : "");

    set(builder, name, value, true);
}

/* A program's buffers may be on a GPU, which UCX reaches through transports of their own. */
static bool may_have_gpu(const builder_t *builder)
{
    return !builder->schedule->job;
}

static void choose_transport(const builder_t *builder)
{
    int transport = builder->schedule->transport;

    if (transport == TRANSPORT_VERBS) {
        g_autofree char *port = machine_verbs_port();
        suggest(builder,
                may_have_gpu(builder)
                    ? "UCX_TLS=rc_verbs,ud_verbs,self,cuda,rocm,ze UCX_WARN_INVALID_CONFIG=n"
                    : "UCX_TLS=rc_verbs,ud_verbs,self");
        if (port && !builder->leaves_host) {
            set(builder, "UCX_NET_DEVICES", port, false);
        }
        if (port && g_str_has_prefix(port, "rxe")) {
            suggest(builder, "UCX_UD_VERBS_ETH_DGID_CHECK=n"); /* or UD times out */
        }
        return;
    }
    /* With cma the receiver fetches a large message, so ATS messages flow. */
    g_autofree char *transports = g_strconcat(
        transport == TRANSPORT_TCP || transport == TRANSPORT_TCP2 ? "UCX_TLS=tcp,self"
        : builder->leaves_host || builder->schedule->server || pretend_spec(builder->schedule)
            ? "UCX_TLS=posix,cma,self,tcp"
            : "UCX_TLS=posix,cma,self",
        may_have_gpu(builder) ? ",cuda,rocm,ze" : "", NULL);
    suggest(builder, transports);
    suggest(builder, may_have_gpu(builder) ? "UCX_WARN_INVALID_CONFIG=n" : "");
    if (transport == TRANSPORT_TCP2 || pretend_spec(builder->schedule)) {
        set(builder, "UCX_NET_DEVICES",
            transport == TRANSPORT_TCP2 ? FIRST_OWN_DEVICE "," SECOND_OWN_DEVICE : FIRST_OWN_DEVICE,
            true);
    }
    if (!builder->leaves_host) {
        suggest(builder, "UCX_NET_DEVICES=lo UCX_WARN_INVALID_CONFIG=n");
    }
}

static void ease_crowding(const builder_t *builder)
{
    suggest(builder, "OMPI_MCA_mpi_yield_when_idle=0"); /* the injector yields */
    /* Each rank would walk the PCI bus, and load plug-ins of UCX and hwloc, for
     * devices that a job on shared memory or loopback does not use. */
    if (builder->schedule->transport != TRANSPORT_VERBS) {
        if (!settings_get(&builder->schedule->environment, "UCX_TLS")) {
            suggest(builder, may_have_gpu(builder) ? "UCX_MODULES=^ib,rdmacm,knem,xpmem,ugni"
                                                   : "UCX_MODULES=cma");
        }
        suggest(builder,
                "HWLOC_COMPONENTS=-pci,-linuxio "
                "HWLOC_PLUGINS_BLACKLIST=hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml");
    }
}

static void keep_on_this_host(const builder_t *builder)
{
    const placement_t *placement = builder->placement;
    bool is_five = builder->flavour == MPI_OPEN_5;
    int np = builder->schedule->np;

    if (pretend_spec(builder->schedule)) {
        g_autofree char *shell = g_build_filename(placement->host_dir, PRETEND_SHELL, NULL);

        set(builder, is_five ? "PRTE_MCA_plm_ssh_agent" : "OMPI_MCA_plm_rsh_agent", shell, true);
        suggest(builder, is_five ? "PRTE_MCA_plm=ssh PRTE_MCA_plm_ssh_no_tree_spawn=1"
                                 : "OMPI_MCA_plm=rsh OMPI_MCA_plm_rsh_no_tree_spawn=1 "
                                   "OMPI_MCA_oob_tcp_if_include=" FIRST_OWN_DEVICE);
    }
    if (placement->shares_host || builder->schedule->server || pretend_spec(builder->schedule)) {
        suggest(builder, is_five ? "PRTE_MCA_hwloc_default_binding_policy=none"
                                 : "OMPI_MCA_hwloc_base_binding_policy=none");
    }
    if (builder->flavour == MPI_OPEN_4) {
        suggest(builder, "OMPI_MCA_oob_tcp_if_include=lo");
    }
    if (builder->schedule->ease != false && np > (int)placement->cores) {
        ease_crowding(builder);
    }
    /* A starved mpirun misses the word of a rank that has finalized, and then
     * fails the job. The records show who really left without finalizing. */
    if (np > STARVING_RANKS_PER_CORE * (int)placement->cores) {
        suggest(builder, "OMPI_MCA_orte_allowed_exit_without_sync=1");
    }
    /* Whatever a killed job leaves then goes with our own directory. */
    set(builder, is_five ? "PRTE_MCA_prte_tmpdir_base" : "OMPI_MCA_orte_tmpdir_base",
        placement->host_dir, false);
}

static void configure_open_mpi(const builder_t *builder)
{
    /* Without Mellanox hardware, Open MPI passes over UCX unless told. osc/sm
     * stays for MPI_Win_allocate_shared. */
    suggest(builder, "OMPI_MCA_pml=ucx OMPI_MCA_osc=ucx,sm OMPI_MCA_osc_ucx_priority=101 "
                     "OMPI_MCA_opal_common_ucx_tls=any OMPI_MCA_opal_common_ucx_devices=any "
                     "OMPI_MCA_btl=^tcp,openib,ofi,uct,usnic OMPI_MCA_opal_signal= "
                     "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1");
    suggest(builder,
            builder->flavour == MPI_OPEN_5
                ? "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe"
                : "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_odls_base_sigkill_timeout=0");
    set(builder, "OMPI_MCA_btl_vader_backing_directory", builder->placement->host_dir, false);
    set(builder, "OMPI_MCA_osc_sm_backing_directory", builder->placement->host_dir, false);
    if (!builder->leaves_host) {
        keep_on_this_host(builder);
    }
}

static void configure_mpich(const builder_t *builder)
{
    /* MPICH's own shared memory would carry all traffic within a host. But ranks that MPICH takes
     * for different nodes cannot share a window. */
    if (pretend_spec(builder->schedule)) {
        g_autofree char *shell =
            g_build_filename(builder->placement->host_dir, PRETEND_SHELL, NULL);

        set(builder, "HYDRA_LAUNCHER", "rsh", true);
        set(builder, "HYDRA_LAUNCHER_EXEC", shell, true);
        set(builder, "HYDRA_LAUNCHER_AUTOFORK", "0",
            true); /* or it would see through their addresses */
    } else if (builder->schedule->job || !libraries_use_shared_windows(builder->schedule)) {
        suggest(builder, "MPIR_CVAR_NOLOCAL=1");
    }
    suggest(builder, "MPIR_CVAR_CH4_NETMOD=ucx");
    if (!builder->leaves_host) {
        suggest(builder, "HYDRA_IFACE=lo");
    }
}

static bool drives_system_points(const schedule_t *schedule)
{
    for (size_t i = 0; i < schedule->spec_count; i++) {
        if (fiu_name_is_system(spec_word(&schedule->specs[i], KEY_NAME))) {
            return true;
        }
    }
    return false;
}

static void use_instrumented_ucx(const builder_t *builder)
{
    g_autofree char *ucx = install_path(UCX_DIR);

    g_autofree char *pml = install_path(PML_DIR);
    g_autofree char *stock = machine_stock_components(schedule_mpirun(builder->schedule));

    prepend(builder, "LD_LIBRARY_PATH", ucx);

    if (stock) {
        set(builder, "OMPI_MCA_mca_base_component_path", stock, false);
        prepend(builder, "OMPI_MCA_mca_base_component_path", pml);
    }
}

static void name_trial(const builder_t *builder, const char *run_dir, const char *journal)
{
    set(builder, ENV_TRIAL, run_dir, true);
    if (journal) {
        set(builder, ENV_JOURNAL, journal, true);
    }
}

static void load_injector(const builder_t *builder)
{
    g_autofree char *library = install_path(LIBRARY_DIR);
    g_autofree char *callers = g_strdup(value_of(builder, "LD_PRELOAD"));
    /* A sanitizer's runtime that the caller preloads has to stay first. */
    bool has_sanitizer = callers && strstr(callers, "san.so");

    set(builder, "LD_PRELOAD", callers && !has_sanitizer ? callers : "", true);
    if (drives_system_points(builder->schedule) && machine_fiu_preload()) {
        prepend(builder, "LD_PRELOAD", machine_fiu_preload());
    }
    /* By name, because LD_PRELOAD cannot hold a path with a space. */
    prepend(builder, "LD_PRELOAD", "libchaos.so");
    if (has_sanitizer) {
        prepend(builder, "LD_PRELOAD", callers);
    }
    prepend(builder, "LD_LIBRARY_PATH", library);
    /* Or a program built with ASan would refuse to start behind the injector. */
    prepend(builder, "ASAN_OPTIONS", "verify_asan_link_order=0");
    /* The injector catches crashes, and gdb attaches from outside. */
    suggest(builder, "UCX_HANDLE_ERRORS=none UCX_ERROR_SIGNALS=");
    set(builder, ENV_RUN_DIR, builder->placement->run_dir, true);
    set(builder, ENV_HOST_DIR, builder->placement->host_dir, true);
    set(builder, ENV_COMMAND, install_command(), true);
    /* A job of a suite is part of the suite's trial. */
    if (builder->placement->keeps_output && getenv(ENV_TRIAL)) {
        name_trial(builder, getenv(ENV_TRIAL), getenv(ENV_JOURNAL));
    } else {
        name_trial(builder, builder->placement->run_dir, builder->placement->journal);
    }
}

/* A built-in job carries no run path, so that it can follow the mpirun on PATH. */
static void prepare_job(const builder_t *builder, const job_t *job)
{
    g_autofree char *libraries = machine_mpi_libraries(schedule_mpirun(builder->schedule));

    if (libraries) {
        const char *chosen = value_of(builder, "LD_LIBRARY_PATH");
        g_autofree char *path =
            chosen && *chosen ? g_strdup_printf("%s:%s", chosen, libraries) : NULL;
        set(builder, "LD_LIBRARY_PATH", path ? path : libraries, true);
    }
    /* Their sizes are chosen around the threshold that shared memory has. */
    if (builder->schedule->transport == TRANSPORT_VERBS) {
        suggest(builder, "UCX_RNDV_THRESH=8k");
    }
    g_autofree char *files = g_build_filename(builder->placement->run_dir, JOB_FILES, NULL);
    set(builder, ENV_JOB_FILES, files, true);
    if (job->has_server) {
        g_autofree char *path = job_path(job, builder->schedule);

        set(builder, ENV_JOB, path, true);
    }
    if (job->settings) {
        suggest(builder, job->settings);
    }
}

strings_t environment_build(const schedule_t *schedule, const placement_t *placement,
                            const job_t *job)
{
    strings_t settings = {0};
    builder_t builder = {.schedule = schedule,
                         .placement = placement,
                         .flavour = machine_mpi_flavour(schedule_mpirun(schedule)),
                         .leaves_host = schedule_leaves_host(schedule),
                         .settings = &settings};

    strings_add_all(&settings, &schedule->environment);
    if (job) {
        prepare_job(&builder, job);
    }

    choose_transport(&builder);
    if (builder.flavour == MPI_HYDRA) {
        configure_mpich(&builder);
    } else {
        configure_open_mpi(&builder);
    }
    if (schedule_expects_outage(schedule)) {
        suggest(&builder, SHORT_TIMEOUTS " UCX_TCP_CM_REUSEADDR=y UCX_WARN_UNUSED_ENV_VARS=n");
    }
    if (pretend_spec(schedule)) {
        set(&builder, ENV_REAL_HOST, g_get_host_name(), true);
    }
    load_injector(&builder);
    if (launcher_of(schedule)->is_none) {
        set(&builder, ENV_SIDE, "client", true);
    }
    if (launcher_of(schedule)->is_none || placement->keeps_output) {
        set(&builder, ENV_REDIRECTED, "1", true);
    }
    if (schedule->ucx != UCX_SYSTEM) {
        use_instrumented_ucx(&builder);
    }
    return settings;
}

/* Into a command that is no job itself. */
static void preload_injector(const builder_t *builder)
{
    g_autofree char *library = install_path(LIBRARY_DIR),
                    *path = g_build_filename(library, "libchaos.so", NULL);

    /* It may set LD_LIBRARY_PATH, so the whole path is safer, if LD_PRELOAD can hold it. */
    if (strchr(path, ' ')) {
        prepend(builder, "LD_LIBRARY_PATH", library);
    }
    prepend(builder, "LD_PRELOAD", strchr(path, ' ') ? "libchaos.so" : path);
    prepend(builder, "ASAN_OPTIONS", "verify_asan_link_order=0");
    set(builder, ENV_COMMAND, install_command(), true);
}

strings_t environment_of_suite(const schedule_t *schedule, const placement_t *placement)
{
    strings_t settings = {0};
    builder_t builder = {.schedule = schedule, .settings = &settings};

    strings_add_all(&settings, &schedule->environment);
    preload_injector(&builder);
    name_trial(&builder, placement->run_dir, placement->journal);
    set(&builder, ENV_SUITE, placement->host_dir, true);
    return settings;
}

strings_t environment_of_check(const char *run_dir, const char *journal)
{
    strings_t settings = {0};
    builder_t builder = {.settings = &settings};

    strings_add_format(&settings, "CHAOS_OUTPUT=%s/output", run_dir);
    if (journal) {
        preload_injector(&builder);
        name_trial(&builder, run_dir, journal);
    }
    return settings;
}
