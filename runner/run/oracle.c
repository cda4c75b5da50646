#include "runner/run/oracle.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/run/session.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/board.h"
#include "runner/base/process.h"

typedef struct {
    const char *signature;
    bool (*applies)(const schedule_t *schedule);
    /* What is wrong, or NULL. It may set the result's output. */
    char *(*object)(const remains_t *remains, result_t *result);
} oracle_t;

static bool has_check(const schedule_t *schedule)
{
    return schedule->check != NULL;
}

static _Noreturn void exec_check(const remains_t *remains, const char *log)
{
    g_autofree char *output = g_build_filename(remains->run_dir, "output", NULL);

    process_reset_signals();
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(open(log, O_WRONLY | O_CREAT | O_TRUNC, 0666), STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    process_close_from(STDERR_FILENO + 1);
    setenv("CHAOS_OUTPUT", output, 1);
    if (!remains->work_dir || chdir(remains->work_dir) == 0) {
        execl("/bin/sh", "sh", "-c", remains->schedule->check, NULL);
    }
    _exit(127);
}

static char *run_check(const remains_t *remains, result_t *result)
{
    g_autofree char *log = g_build_filename(remains->run_dir, "output", "check.txt", NULL);
    uint64_t limit = remains->schedule->timeout ? remains->schedule->timeout : DEFAULT_TIMEOUT;
    uint64_t deadline = clock_after(limit);
    siginfo_t ended = {0};
    pid_t child = fork();

    if (child == 0) {
        exec_check(remains, log);
    }
    while (child > 0 && waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !ended.si_pid && !must_stop() && clock_now() < deadline) {
        clock_sleep(MILLISECOND);
    }
    if (child > 0) {
        kill(-child, SIGKILL); /* with whatever it started */
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    if (ended.si_pid && ended.si_code == CLD_EXITED && ended.si_status == 0) {
        return NULL;
    }
    g_free(result->output);
    result->output = file_tail(log, 8);
    result->interrupted = must_stop();
    return !ended.si_pid
               ? g_strdup_printf("--check did not end within %s", text_duration(limit).text)
               : g_strdup_printf("the job ended well, and --check %s %d",
                                 ended.si_code == CLD_EXITED ? "exited with status"
                                                             : "died of signal",
                                 ended.si_status);
}

static bool has_comparison(const schedule_t *schedule)
{
    return schedule->compare != NULL;
}

enum { LARGEST_RESULT = 256 << 20 };

/* NULL, with errno, if the file cannot be read. */
static char *read_result(const remains_t *remains, int32_t np, size_t *size)
{
    if (strcmp(remains->schedule->compare, "stdout") != 0) {
        g_autofree char *path =
            g_canonicalize_filename(remains->schedule->compare, remains->work_dir);

        return file_read(path, LARGEST_RESULT, size);
    }

    GString *all = g_string_new("");
    for (int32_t rank = 0; rank < np; rank++) {
        g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, remains->run_dir, rank);
        g_autofree char *output = file_read(path, LARGEST_RESULT, NULL);

        g_string_append_printf(all, "%s\n", or_empty(output));
    }
    *size = all->len;
    return g_string_free(all, false);
}

static char *compare(const remains_t *remains, result_t *result)
{
    const char *name = remains->schedule->compare;
    size_t size;
    g_autofree char *data = read_result(remains, result->np, &size);

    if (!data) {
        return g_strdup_printf("the job ended well, and --compare cannot read %s: %s", name,
                               strerror(errno));
    }
    if (!baseline_is_settled(remains->baseline)) {
        baseline_learn(remains->baseline, data, size);
        return NULL;
    }

    g_autofree char *difference = baseline_compare(remains->baseline, data, size);
    return difference
               ? g_strdup_printf(
                     "the job ended well, and %s differs from that with no fault, first at:\n%s",
                     name, difference)
               : NULL;
}

static const oracle_t oracles[] = {
    {"corrupt: --check failed", has_check, run_check},
    {"corrupt: the result differs from that with no fault", has_comparison, compare},
};

bool oracles_check(const schedule_t *schedule, bool is_sweep, problem_t *problem)
{
    g_autoptr(baseline_t) baseline =
        baseline_create(schedule->tolerance, &schedule->masks, problem);

    if ((schedule->check && !*schedule->check) || (schedule->compare && !*schedule->compare)) {
        return fail(problem, "--check and --compare need a value");
    }
    if (schedule->suite == true && schedule->compare && !is_sweep) {
        return fail(problem, "--compare judges one job: sweep the suite, or run one of its jobs");
    }
    return baseline && (schedule->compare || (!schedule->tolerance && !schedule->masks.count) ||
                        fail(problem, "--tolerance and --mask need --compare"));
}

bool oracles_apply(const schedule_t *schedule)
{
    bool applies = false;

    for (size_t i = 0; i < G_N_ELEMENTS(oracles); i++) {
        applies = applies || oracles[i].applies(schedule);
    }
    return applies;
}

void oracles_judge(const remains_t *remains, result_t *result)
{
    for (const oracle_t *oracle = oracles; oracle < oracles + G_N_ELEMENTS(oracles); oracle++) {
        bool ended_well = result->verdict == VERDICT_PASS || result->verdict == VERDICT_NOT_FIRED;
        g_autofree char *objection = ended_well && oracle->applies(remains->schedule)
                                         ? oracle->object(remains, result)
                                         : NULL;

        if (objection) {
            result->verdict = VERDICT_CORRUPT;
            result->bug = result->class != CLASS_VIOLATION;
            text_replace(&result->signature, oracle->signature);
            text_replace(&result->explanation, "corrupt: ");
            text_append(&result->explanation, "%s", objection);
        }
    }
}
