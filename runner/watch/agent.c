#include "runner/watch/agent.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/layout/host_dir.h"
#include "runner/layout/run_dir.h"
#include "runner/watch/exchange.h"
#include "runner/watch/records.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The command may be busy with stacks and cores of its own for this long. */
#define ORDERS_OVERDUE (300 * SECOND)

enum { MOST_RESTARTS = 3 };

typedef struct {
    const char *run_dir, *host_dir;
    char *stem; /* of this watcher's files */
    host_t *host;
    packet_t report;
    uint64_t orders_clock, last_orders;
} agent_t;

static void save_snapshots(const agent_t *agent)
{
    g_autofree char *path = g_strdup_printf("%s" RECORDS_SUFFIX, agent->stem);
    snapshots_t list = {0};
    problem_t ignored; /* the command then finds this host's ranks missing */

    host_snapshots(agent->host, MAX_SPECS, true, &list);
    snapshots_save(path, &list, &ignored);
    snapshots_clear(&list);
}

static void obey(agent_t *agent, const packet_t *orders)
{
    host_board(agent->host)->attention = orders->attention;
    if (orders->clock != agent->orders_clock) {
        agent->orders_clock = orders->clock;
        agent->last_orders = clock_now();
    }
    if (orders->serial == agent->report.serial) {
        return;
    }
    if (orders->task == TASK_SNAPSHOT) {
        save_snapshots(agent);
    } else if (orders->task == TASK_EXAMINE) {
        g_autofree char *path = g_strdup_printf("%s" EVIDENCE_SUFFIX, agent->stem);
        evidence_t evidence = {0};
        problem_t ignored;

        host_examine(agent->host, &orders->examination, orders->directory, &evidence);
        schema_save("", path, &evidence_schema, &evidence, &ignored);
        schema_clear(&evidence_schema, &evidence);
    }
    agent->report.serial = orders->serial;
}

/* Returns whether every rank here has ended, or only waits to be let go. */
static bool report(agent_t *agent)
{
    g_autofree char *path = g_strdup_printf("%s" PULSE_SUFFIX, agent->stem);
    size_t count;
    const pulse_t *pulses = host_sample(agent->host, &count);
    bool all_ended = host_is_complete(agent->host);

    for (size_t i = 0; i < count; i++) {
        all_ended =
            all_ended && (pulses[i].ending_kind == END_EXIT || state_is_gone(pulses[i].state));
    }
    agent->report.pulse_count = (uint32_t)count;
    exchange_send(path, &agent->report, pulses, host_board(agent->host),
                  count ? (size_t)pulses[0].world_size : 0);
    return all_ended;
}

static void serve(agent_t *agent)
{
    g_autofree char *orders_path = g_strdup_printf("%s/" HOSTS_DIR "/" ORDERS_FILE, agent->run_dir);
    g_autofree char *live = g_strdup_printf("%s" LIVE_SUFFIX, agent->stem);
    bool all_ended = false;
    problem_t ignored;

    file_write(live, "", 0, &ignored);
    agent->last_orders = clock_now();
    while (!(all_ended = report(agent)) && !run_dir_end_announced(agent->run_dir) &&
           !interrupted_by() && clock_now() - agent->last_orders < ORDERS_OVERDUE) {
        clock_sleep(EXCHANGE_PERIOD);
        g_autofree packet_t *orders = exchange_receive(orders_path, host_board(agent->host));
        if (orders) {
            obey(agent, orders);
        }
    }
    /* A batch system may end this process with the ranks, so all is said first. */
    save_snapshots(agent);
    agent->report.is_last = true;
    agent->report.was_told_to_end = interrupted_by() && !all_ended;
    report(agent);
    if (!all_ended) {
        host_dir_kill_ranks(agent->host_dir);
    }
    host_dir_remove(agent->host_dir);
    host_board(agent->host)->exit_allowed = 1;
    unlink(live);
}

static void detach(void)
{
    cpu_set_t everywhere;
    int nothing = open("/dev/null", O_RDWR);

    setsid();
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++) {
        dup2(nothing, file);
    }
    process_close_from(STDERR_FILENO + 1);
    process_reset_signals();
    interrupts_catch();
    unsetenv("LD_PRELOAD");
    /* The rank that started it may be bound to one core. */
    memset(&everywhere, 0xff, sizeof(everywhere));
    sched_setaffinity(0, sizeof(everywhere), &everywhere);
}

/* All that a watcher knows is in the records, so another can take its place. */
static void keep_watcher_alive(agent_t *agent)
{
    g_autofree char *live = g_strdup_printf("%s" LIVE_SUFFIX, agent->stem);
    problem_t problem;

    for (int start = 0; start <= MOST_RESTARTS; start++) {
        int status = 0;
        pid_t watcher = fork();
        if (watcher == 0) {
            if ((agent->host = host_open(agent->run_dir, agent->host_dir, &problem))) {
                serve(agent);
            }
            _exit(agent->host == NULL);
        }
        if (watcher > 0 && waitpid(watcher, &status, 0) == watcher && status == 0) {
            return;
        }
    }
    host_dir_kill_ranks(agent->host_dir);
    host_dir_remove(agent->host_dir);
    unlink(live);
}

int agent_main(const char *run_dir, const char *host_dir)
{
    char name[HOST_NAME_MAX + 1] = "";
    pid_t child = fork();

    if (child != 0) {
        return child < 0;
    }
    detach();
    gethostname(name, sizeof(name) - 1);
    g_autofree char *stem =
        g_strdup_printf("%s/" HOSTS_DIR "/%s-%08x", run_dir, name, g_random_int());
    keep_watcher_alive(&(agent_t){.run_dir = run_dir, .host_dir = host_dir, .stem = stem});
    _exit(0);
}
