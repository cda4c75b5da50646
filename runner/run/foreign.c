#include "runner/run/foreign.h"

#include "protocol/launcher.h"
#include "protocol/record.h"
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/diagnose/frames.h"
#include "runner/watch/stacks.h"

#include <string.h>

typedef struct {
    int32_t rank;
    pid_t pid;
} found_t;

static int32_t rank_of(pid_t pid)
{
    static const char *const names[] = {RANK_VARIABLES};
    OWNED char *path = text_format("/proc/%d/environ", pid);
    size_t size = 0;
    OWNED char *environment = file_read(path, 16 << 20, &size);

    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (text_starts_with(environment + at, names[i]) &&
                environment[at + strlen(names[i])] == '=') {
                return (int32_t)strtol(environment + at + strlen(names[i]) + 1, NULL, 10);
            }
        }
    }
    return NO_PEER;
}

static bool has_mpi(pid_t pid)
{
    return process_maps(pid, "/libmpi") || process_maps(pid, "/libucp");
}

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

json_t *foreign_inspect(pid_t launcher, problem_t *problem)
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
