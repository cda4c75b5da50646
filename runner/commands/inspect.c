/* chaos inspect. */
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/commands/commands.h"
#include "runner/diagnose/frames.h"
#include "runner/launch/host_dir.h"
#include "runner/run/session.h"
#include "runner/watch/stacks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ANSWER_PATIENCE (120 * SECOND)

static bool is_running(const char *directory)
{
    return file_exists(directory, PLAN_FILE) && !host_dir_end_announced(directory);
}

/* The run itself, or the latest one running below it. */
static char *find_run(const char *directory)
{
    OWNED_STRINGS strings_t names = directory_list(directory);

    if (is_running(directory)) {
        return text_copy(directory);
    }
    for (size_t i = names.count; i-- > 0;) {
        OWNED char *path = text_format("%s/%s", directory, names.items[i]);
        if (is_running(path)) {
            return text_copy(path);
        }
    }
    return NULL;
}

/* The command that runs the job answers, since it can reach every host. */
static json_t *ask_run(const char *directory, problem_t *problem)
{
    OWNED char *run = find_run(directory);
    OWNED char *requests = text_format("%s/" INSPECT_DIR, run ? run : "");
    OWNED char *request = run ? directory_make_unique(requests, "at", problem) : NULL;
    uint64_t deadline = clock_after(ANSWER_PATIENCE);

    if (!run) {
        fail(problem, "no job is running in %s; for one that has ended, use `chaos report`",
             directory);
    }
    while (request && !file_exists(request, RESULT_FILE)) {
        if (!is_running(run) || clock_now() > deadline) {
            rmdir(request);
            fail(problem, "the job in %s %s", run,
                 is_running(run) ? "does not answer" : "has ended");
            return NULL;
        }
        clock_sleep(20 * MILLISECOND);
    }
    return request ? json_open(request, RESULT_FILE, problem) : NULL;
}

static int32_t rank_of(pid_t pid)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK=", "PMIX_RANK=", "PMI_RANK="};
    OWNED char *path = text_format("/proc/%d/environ", pid);
    size_t size = 0;
    OWNED char *environment = file_read(path, 16 << 20, &size);

    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (text_starts_with(environment + at, names[i])) {
                return (int32_t)strtol(environment + at + strlen(names[i]), NULL, 10);
            }
        }
    }
    return NO_PEER;
}

static bool has_mpi(pid_t pid)
{
    OWNED char *path = text_format("/proc/%d/maps", pid);
    OWNED char *maps = file_read(path, 64 << 20, NULL);
    return maps && (strstr(maps, "/libmpi") || strstr(maps, "/libucp"));
}

typedef struct {
    int32_t rank;
    pid_t pid;
} found_t;

static void find_ranks(pid_t parent, found_t **found, size_t *count)
{
    size_t child_count;
    OWNED pid_t *children = process_children(parent, &child_count);

    for (size_t i = 0; i < child_count; i++) {
        int32_t rank = rank_of(children[i]);
        if (rank >= 0 && has_mpi(children[i])) {
            *APPEND(*found, *count) = (found_t){rank, children[i]};
        } else {
            find_ranks(children[i], found, count);
        }
    }
}

static int compare_found(const void *a, const void *b)
{
    return COMPARE(((const found_t *)a)->rank, ((const found_t *)b)->rank);
}

static json_t *inspect_foreign(pid_t launcher, problem_t *problem)
{
    OWNED found_t *found = NULL;
    size_t count = 0;
    OWNED_JSON *symbols = json_object();
    OWNED_JSON *index = json_object();
    OWNED_JSON *result =
        json_pack("{sisss[]}", "format", RESULT_FORMAT, "verdict", "running", "stacks");

    find_ranks(launcher, &found, &count);
    if (count == 0) {
        fail(problem, "process %d has no MPI ranks of yours under it on this host", launcher);
        return NULL;
    }
    sort(found, count, sizeof(*found), compare_found);
    for (size_t i = 0; i < count; i++) {
        OWNED_JSON *threads = stacks_of_process(symbols, found[i].pid, problem);
        EACH (thread, threads) {
            OWNED_JSON *frames = frames_of_thread(get(thread, "frames"));
            /* A thread with no frame of the program's is a library's own. */
            if (get_int(thread, "tid") == found[i].pid || frames_call_site(frames)) {
                frames_group(get(result, "stacks"), index, frames, found[i].rank);
            }
        }
    }
    OWNED char *text =
        text_format("running: %zu ranks on this host, under process %d", count, launcher);
    put_text(result, "explanation", text);
    put_int(result, "np", (int64_t)count);
    return json_array_size(get(result, "stacks")) ? json_incref(result) : NULL;
}

int command_inspect(const options_t *options)
{
    problem_t problem;

    if (options->pid && options->operands.count) {
        fail(&problem, "give a directory or --pid, not both");
        return complain(&problem, EXIT_USAGE);
    }
    OWNED_JSON *result =
        options->pid ? inspect_foreign((pid_t)options->pid, &problem)
                     : ask_run(options->operands.count ? options->operands.items[0] : options->out,
                               &problem);
    if (!result) {
        return complain(&problem, EXIT_USAGE);
    }
    print_document(options, result);
    return 0;
}
