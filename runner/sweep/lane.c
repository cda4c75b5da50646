#include "runner/sweep/lane.h"

#include "runner/base/interrupts.h"
#include "runner/base/process.h"
#include "runner/diagnose/diagnose.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUEST_FD = 3, RESULT_FD = 4, SPARE_FD = 10 };

typedef struct {
    char *schedule, *directory;
    int64_t loop;
    bool is_hasty;
} sent_request_t;

#define SELF sent_request_t
static const schema_t request_schema =
    SCHEMA(VALUE(schedule, 0), VALUE(directory, 0), VALUE(loop, 0), VALUE(is_hasty, 0));
#undef SELF

static bool read_line(FILE *in, const schema_t *schema, void *object)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    problem_t cut_short;

    return getline(&line, &room, in) > 0 &&
           schema_read(line, STYLE_INTERNAL, schema, object, &cut_short);
}

static void write_line(FILE *out, const schema_t *schema, const void *object)
{
    g_autofree char *line = schema_write(schema, object, STYLE_INTERNAL);

    fputs(line, out);
    fflush(out);
}

static result_t *serve(executor_t *executor, const sent_request_t *sent)
{
    OWNED_SCHEDULE schedule_t schedule;
    problem_t problem;

    schedule_init(&schedule);
    if (schedule_parse(sent->schedule, strlen(sent->schedule), "a trial", &schedule, &problem)) {
        return executor->run(executor,
                             &(request_t){.schedule = &schedule,
                                          .directory = *sent->directory ? sent->directory : NULL,
                                          .loop = sent->loop,
                                          .is_hasty = sent->is_hasty});
    }

    result_t *result = result_untested(&schedule, problem.text);
    result->could_not_start = true;
    return result;
}

static _Noreturn void work(executor_t executor, int requests, int results, pid_t sweep)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    requests = fcntl(requests, F_DUPFD, SPARE_FD);
    results = fcntl(results, F_DUPFD, SPARE_FD);
    dup2(requests, REQUEST_FD);
    dup2(results, RESULT_FD);
    process_close_from(RESULT_FD + 1);

    FILE *in = fdopen(REQUEST_FD, "r"), *out = fdopen(RESULT_FD, "w");
    for (sent_request_t sent = {0};
         getppid() == sweep && !interrupted_by() && read_line(in, &request_schema, &sent);) {
        g_autoptr(result_t) result = serve(&executor, &sent);

        write_line(out, &result_schema, result);
        schema_clear(&request_schema, &sent);
    }
    executor_close(&executor);
    _exit(0);
}

bool lane_start(lane_t *lane, const executor_t *executor, problem_t *problem)
{
    int requests[2], results[2];
    pid_t sweep = getpid();

    *lane = (lane_t){0};
    if (pipe2(requests, O_CLOEXEC) != 0 || pipe2(results, O_CLOEXEC) != 0 ||
        (lane->pid = fork()) < 0) {
        return fail(problem, "cannot start a process: %s", strerror(errno));
    }
    if (lane->pid == 0) {
        work(*executor, requests[0], results[1], sweep);
    }
    close(requests[0]);
    close(results[1]);
    lane->requests = fdopen(requests[1], "w");
    lane->results = fdopen(results[0], "r");
    return true;
}

void lane_send(lane_t *lane, const request_t *request)
{
    g_autofree char *text = schedule_text(request->schedule);

    write_line(
        lane->requests, &request_schema,
        &(sent_request_t){text, (char *)request->directory, request->loop, request->is_hasty});
}

result_t *lane_receive(lane_t *lane)
{
    g_autoptr(result_t) result = g_new0(result_t, 1);

    /* A signal to the sweep alone must not wait for a long job. */
    while (!interrupted_by() &&
           poll(&(struct pollfd){.fd = fileno(lane->results), .events = POLLIN}, 1, 200) <= 0) {
    }
    return !interrupted_by() && read_line(lane->results, &result_schema, result)
               ? g_steal_pointer(&result)
               : NULL;
}

void lane_stop(lane_t *lane)
{
    if (lane->pid > 0) {
        kill(lane->pid, SIGTERM);
        fclose(lane->requests);
        fclose(lane->results);
        waitpid(lane->pid, NULL, 0);
    }

    *lane = (lane_t){0};
}
