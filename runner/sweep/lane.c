#include "runner/sweep/lane.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUEST_FD = 3, RESULT_FD = 4, SPARE_FD = 10 };

typedef struct {
    const char *scratch;
    session_options_t options;
    session_t *session;
    int64_t cell;
    schedule_t schedule;
} worker_t;

static json_t *read_line(FILE *in)
{
    OWNED char *line = NULL;
    size_t room = 0;
    return getline(&line, &room, in) > 0 ? json_loads(line, 0, NULL) : NULL;
}

static void write_line(FILE *out, const json_t *document)
{
    json_dumpf(document, out, JSON_COMPACT);
    fputc('\n', out);
    fflush(out);
}

static void end_job(worker_t *worker)
{
    session_stop(worker->session);
    worker->session = NULL;
    directory_remove(worker->scratch);
}

static json_t *serve(worker_t *worker, const json_t *request)
{
    const char *text = get_text(request, "schedule"), *directory = get_text(request, "directory");
    bool launches = get_bool(request, "launch");
    problem_t problem;

    if (launches || get_int(request, "cell") != worker->cell) {
        end_job(worker);
    }
    worker->cell = get_int(request, "cell");
    schedule_clear(&worker->schedule);
    schedule_parse(text, strlen(text), "a trial", &worker->schedule, &problem);

    bool loops = worker->session != NULL;
    if (loops && !session_continue(worker->session, &worker->schedule, &problem)) {
        end_job(worker);
    } else if (!loops) {
        worker->options.looping = !launches;
        worker->options.survey = worker->options.is_trial = !*directory;
        worker->options.skips_gdb = get_bool(request, "skips_gdb");
        worker->session = session_start(&worker->schedule, *directory ? directory : worker->scratch,
                                        &worker->options, &problem);
    }
    json_t *result = worker->session ? session_finish(worker->session)
                                     : result_untested(&worker->schedule, problem.text);
    put_bool(result, "looped", loops);
    put_bool(result, "could_not_start", !worker->session);
    if (!worker->session || !session_can_continue(worker->session)) {
        end_job(worker);
    }
    return result;
}

static _Noreturn void work(const char *scratch, size_t lane_count, int requests, int results,
                           pid_t sweep)
{
    unsigned share = process_cores() / (unsigned)lane_count;
    worker_t worker = {.scratch = scratch,
                       .options = {.cores = share ? share : 1, .shares_host = lane_count > 1}};

    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    requests = fcntl(requests, F_DUPFD, SPARE_FD);
    results = fcntl(results, F_DUPFD, SPARE_FD);
    dup2(requests, REQUEST_FD);
    dup2(results, RESULT_FD);
    process_close_from(RESULT_FD + 1);
    schedule_init(&worker.schedule);

    FILE *in = fdopen(REQUEST_FD, "r"), *out = fdopen(RESULT_FD, "w");
    for (json_t *request; getppid() == sweep && !interrupted_by() && (request = read_line(in));) {
        OWNED_JSON *result = serve(&worker, request);
        write_line(out, result);
        json_decref(request);
    }
    end_job(&worker);
    _exit(0);
}

bool lane_start(lane_t *lane, const char *scratch, size_t lane_count, problem_t *problem)
{
    int requests[2], results[2];
    pid_t sweep = getpid();

    *lane = (lane_t){0};
    if (pipe2(requests, O_CLOEXEC) != 0 || pipe2(results, O_CLOEXEC) != 0 ||
        (lane->pid = fork()) < 0) {
        return fail(problem, "cannot start a process: %s", strerror(errno));
    }
    if (lane->pid == 0) {
        work(scratch, lane_count, requests[0], results[1], sweep);
    }
    close(requests[0]);
    close(results[1]);
    lane->requests = fdopen(requests[1], "w");
    lane->results = fdopen(results[0], "r");
    return true;
}

void lane_submit(lane_t *lane, trial_t trial, const char *directory, bool skips_gdb)
{
    OWNED_JSON *request = json_object();
    OWNED char *text = schedule_text(&trial.schedule);

    put_text(request, "schedule", text);
    put_text(request, "directory", directory ? directory : "");
    put_int(request, "cell", (int64_t)trial.cell);
    put_bool(request, "launch", trial.needs_launch);
    put_bool(request, "skips_gdb", skips_gdb);
    write_line(lane->requests, request);
    schedule_clear(&lane->trial.schedule);
    lane->trial = trial;
    lane->is_busy = true;
}

json_t *lane_collect(lane_t *lane)
{
    lane->is_busy = false;
    return read_line(lane->results);
}

void lane_stop(lane_t *lane)
{
    if (lane->pid > 0) {
        kill(lane->pid, SIGTERM);
        fclose(lane->requests);
        fclose(lane->results);
        waitpid(lane->pid, NULL, 0);
    }
    schedule_clear(&lane->trial.schedule);
    *lane = (lane_t){0};
}
