#include "injector/process/attach.h"

#include "injector/files/streams.h"
#include "injector/places/places.h"
#include "injector/process/python.h"
#include "injector/process/roster.h"
#include "injector/runtime/ending.h"
#include "injector/runtime/fiu.h"
#include "injector/runtime/identity.h"
#include "injector/runtime/idle.h"
#include "injector/runtime/outage.h"
#include "injector/runtime/point.h"
#include "injector/runtime/pointer_map.h"
#include "injector/runtime/thread.h"
#include "injector/runtime/trial.h"
#include "injector/sites/notes.h"
#include "injector/ucx/pending.h"
#include "protocol/hash.h"
#include "protocol/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Above those that shell scripts use. */
enum { SPARE_DESCRIPTOR = 200 };

static char *run_dir, *host_dir;
static plan_t *first_plan;
static int32_t first_rank, job_size;
static uint32_t origin_flags;

static void import_points(plan_t *plan)
{
    for (spec_t *spec = plan->specs; spec < plan->specs + plan->spec_count; spec++) {
        spec->points = point_set_import(&spec->points, plan->added_points);
        spec->since_points = point_set_import(&spec->since_points, plan->added_points);
        spec->until_points = point_set_import(&spec->until_points, plan->added_points);
    }
}

static plan_t *read_plan(const char *directory, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    plan_t *plan = NULL;

    snprintf(path, sizeof(path), "%s/%s", directory, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return NULL;
    }
    if (fstat(file, &status) == 0 && (size_t)status.st_size >= offsetof(plan_t, specs)) {
        size_t size = (size_t)status.st_size;
        plan = malloc(size);
        if (plan && (read(file, plan, size) != status.st_size || plan->magic != PLAN_MAGIC ||
                     plan_size(plan) != size)) {
            free(plan);
            plan = NULL;
        }
    }
    close(file);
    if (plan) {
        import_points(plan);
    }
    return plan;
}

static void *map_file(const char *path, size_t size, int flags)
{
    void *memory = mapping_open(path, size, flags);

    if (!memory) {
        fprintf(stderr, "chaos: cannot map %s: %s\n", path, strerror(errno));
    }
    return memory;
}

static bool host_dir_is_private(void)
{
    struct stat status;
    (void)mkdir(host_dir, 0700);
    if (lstat(host_dir, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 077) == 0) {
        return true;
    }
    fprintf(stderr, "chaos: %s is not a private directory\n", host_dir);
    return false;
}

/* The command watches its own host. Elsewhere the first rank starts a watcher,
 * which detaches itself. */
static void ensure_watcher(void)
{
    int32_t none = 0;
    char *command = getenv(ENV_COMMAND);
    char *argv[] = {command, "watch-host", run_dir, host_dir, NULL};
    pid_t child;

    if (!command || !atomic_compare_exchange_strong(&board->watcher_pid, &none, getpid())) {
        return;
    }
    board->is_remote = 1;
    int error = posix_spawn(&child, command, NULL, NULL, argv, environ);
    if (error) {
        fprintf(stderr, "chaos: cannot start %s: %s\n", command, strerror(error));
        return;
    }
    waitpid(child, NULL, 0);
}

static void detach_child(void)
{
    point_activate(NULL, NULL);
    rank_unwatch();
    thread_forget();
}

static record_t *create_record(int32_t world_size)
{
    char draft[PATH_MAX], path[PATH_MAX];

    snprintf(draft, sizeof(draft), "%s/draft-%d", host_dir, rank_self);
    snprintf(path, sizeof(path), "%s/" RECORD_PREFIX "%d.%d", host_dir, rank_self, getpid());
    record_t *fresh = map_file(draft, record_size(world_size), O_TRUNC);
    if (!fresh) {
        return NULL;
    }
    fresh->head.magic = fresh->tail_magic = RECORD_MAGIC;
    fresh->head.rank = rank_self;
    fresh->head.world_size = world_size;
    fresh->head.local_size = identity_local_size();
    fresh->head.first_rank = first_rank;
    fresh->head.flags = origin_flags;
    fresh->head.pid = getpid();
    fresh->head.start_time = clock_now();
    gethostname(fresh->head.host, sizeof(fresh->head.host) - 1);
    return rename(draft, path) == 0 ? fresh : NULL;
}

/* All processes of one side write to one file. */
static void link_output(void)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), OUTPUT_FILE_FORMAT, run_dir, rank_self);
    (void)!symlink(origin_flags & RANK_SERVES ? SERVER_OUTPUT : CLIENT_OUTPUT, path);
}

static bool take_number(uint64_t job, int32_t rank)
{
    first_rank = roster_enter(run_dir, job, job_size,
                              origin_flags & RANK_SERVES ? 0 : first_plan->reserved_ranks,
                              origin_flags & RANK_SERVES);
    rank_self = first_rank < 0 ? -1 : first_rank + rank;
    if (rank_self >= 0 && getenv(ENV_SIDE)) {
        link_output();
    }
    return rank_self >= 0;
}

/* In a suite, this process uses MPI or UCX, and no launcher has handed it over. */
static void report_escape(void)
{
    const trial_t *trial = trial_self();

    if (!*trial->run_dir && !word_listed("ucx_info ompi_info", program_invocation_short_name)) {
        trial_report(DOUBTS_FILE, "the suite ran %s out of reach of chaos: %s",
                     program_invocation_short_name,
                     !*trial->suite_dir    ? "its environment was cleared, as by `env -i`"
                     : identity_rank() < 0 ? "start it with mpirun, even for one rank"
                                           : "its launcher has a name that chaos does not know");
    }
}

static void attach_once(void)
{
    char path[PATH_MAX];

    report_escape();

    if (rank_self < 0 || !first_plan || !host_dir_is_private()) {
        return;
    }
    /* Only now, since the shells and tools of a script are no ranks. */
    if (origin_flags & RANK_IS_BARE && !take_number(hash_mix((uint64_t)getpid(), clock_now()), 0)) {
        return;
    }
    snprintf(path, sizeof(path), "%s/" BOARD_FILE, host_dir);
    board_t *shared = map_file(path, sizeof(board_t), 0);
    record_t *fresh = shared ? create_record(first_rank + job_size) : NULL;
    if (!fresh) {
        return;
    }
    snprintf(rank_comms_path, sizeof(rank_comms_path), "%s/" COMMS_PREFIX "%d.%d", host_dir,
             rank_self, getpid());
    rank_watch(fresh, shared);
    board->on_this_host[rank_self] = 1;
    ensure_watcher();
    /* Under Yama, lets this user's watcher and gdb attach. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    pthread_atfork(NULL, NULL, detach_child);
    thread_forget();
    ending_install();
    python_watch_exceptions();
    places_publish();
    idle_configure(first_plan->may_ease);
    fiu_bridge_open(first_plan);
    if (first_plan->survey) {
        notes_open(run_dir);
    }
    point_activate(first_plan, pending_refresh);
    outage_attach(first_plan);
    streams_follow();
    if (point_is_armed(POINT_HOST_START)) {
        point_pass(POINT_HOST_START, NO_PEER, 0);
    }
}

bool attach_next_plan(void)
{
    static plan_t *current;
    static struct retired {
        plan_t *plan;
        struct retired *next;
    } * retired;
    plan_t *next = read_plan(host_dir, NEXT_PLAN_FILE);

    if (!next) {
        return false;
    }
    point_activate(next, pending_refresh);

    struct retired *entry = allocate(sizeof(*entry));
    *entry = (struct retired){current, retired};
    retired = entry;
    current = next;
    /* A thread that is paused at a point still reads the plan that paused it. */
    while (retired && !point_has_visitors()) {
        entry = retired;
        retired = entry->next;
        free(entry->plan);
        free(entry);
    }
    return true;
}

/* Only the launcher's direct child redirects; a script may then send its
 * program's output wherever it likes. */
static void redirect_output(void)
{
    char path[PATH_MAX];
    if (!getenv(ENV_REDIRECTED)) {
        origin_flags |= first_plan->has_input || identity_is_spawned() ? 0 : RANK_CAN_REENTER;
        snprintf(path, sizeof(path), OUTPUT_FILE_FORMAT, run_dir, rank_self);
        int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
        if (file >= 0) {
            /* mpirun stops feeding a rank whose output has ended, so that stays open. */
            if (first_plan->has_input && rank_self == 0) {
                fcntl(STDERR_FILENO, F_DUPFD, SPARE_DESCRIPTOR);
            }
            dup2(file, STDOUT_FILENO);
            dup2(file, STDERR_FILENO);
            close(file);
        }
        putenv(ENV_REDIRECTED "=1");
    }
    /* As under mpirun's terminal: a crash loses no finished line. */
    setvbuf(stdout, NULL, _IOLBF, 0);
}

static atomic_bool has_looked_for_plan;

plan_t *attach_peek_at_plan(void)
{
    const char *run = atomic_exchange(&has_looked_for_plan, true) ? NULL : getenv(ENV_RUN_DIR);

    return run && (identity_rank() >= 0 || getenv(ENV_SIDE)) ? read_plan(run, PLAN_FILE) : NULL;
}

const plan_t *attach_prepare(void)
{
    const char *run = getenv(ENV_RUN_DIR), *host = getenv(ENV_HOST_DIR), *side = getenv(ENV_SIDE);
    int rank = identity_rank();

    has_looked_for_plan = true;
    rank_attach_by(attach_once);
    if (!run || !host || (rank < 0 && !side) || !(run_dir = strdup(run)) ||
        !(host_dir = strdup(host))) {
        return NULL;
    }
    rank_self = rank < 0 ? 0 : rank;
    if (!(first_plan = read_plan(run_dir, PLAN_FILE))) {
        fprintf(stderr, "chaos: rank %d cannot read %s: --out must be shared by all hosts\n",
                rank_self, run_dir);
        return NULL;
    }
    outage_prepare();
    job_size = rank < 0 ? 1 : identity_world_size();
    origin_flags = (rank < 0 ? RANK_IS_BARE : 0) | (identity_is_server() ? RANK_SERVES : 0) |
                   (identity_is_spawned() ? RANK_WAS_SPAWNED : 0);
    if (rank >= 0 &&
        (side || identity_is_spawned() || (rank == 0 && !first_plan->reserved_ranks)) &&
        !take_number(identity_job(), rank)) {
        return NULL;
    }
    redirect_output();
    return first_plan;
}

bool attach_may_reenter(void)
{
    return origin_flags & RANK_CAN_REENTER && first_plan->looping;
}
