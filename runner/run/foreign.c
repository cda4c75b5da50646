#include "runner/run/foreign.h"

#include "protocol/launcher.h"
#include "protocol/record.h"
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/diagnose/frames.h"
#include "runner/watch/stacks.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int32_t rank;
    pid_t pid;
} found_t;

static int32_t rank_of(pid_t pid)
{
    static const char *const names[] = {RANK_VARIABLES};
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    size_t size = 0;
    g_autofree char *environment = file_read(path, 16 << 20, &size);

    for (size_t at = 0; environment && at < size; at += strlen(environment + at) + 1) {
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            if (g_str_has_prefix(environment + at, names[i]) &&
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
    g_autofree pid_t *children = process_children(parent, &child_count);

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

static void add_stacks(const found_t *found, GHashTable *index, result_t *result,
                       problem_t *problem)
{
    tracee_t *tracee = tracee_open(found->pid);
    rank_stacks_t stacks = {0};

    tracee_take_threads(tracee, &stacks, problem);
    tracee_close(tracee);
    EACH (thread, stacks.threads) {
        OWNED_FRAMES frames_t frames = frames_of_thread(&thread->frames);

        /* A thread with no frame of the program's is a library's own. */
        if (thread->tid == found->pid || frames_call_site(&frames)) {
            frames_group(&result->stacks, index, &frames, found->rank);
        }
    }
    schema_clear(&rank_stacks_schema, &stacks);
}

result_t *foreign_inspect(pid_t launcher, problem_t *problem)
{
    g_autofree found_t *found = NULL;
    size_t count = 0;

    find_ranks(launcher, &found, &count);
    if (count == 0) {
        fail(problem, "process %d has no MPI ranks of yours under it on this host", launcher);
        return NULL;
    }

    g_autoptr(GHashTable) index = frames_new_index();
    g_autoptr(result_t) result = g_new0(result_t, 1);

    sort(found, count, sizeof(*found), compare_found);
    for (size_t i = 0; i < count; i++) {
        add_stacks(&found[i], index, result, problem);
    }

    result->verdict = VERDICT_RUNNING;
    result->class = CLASS_NONE;
    result->np = (int32_t)count;
    result->explanation =
        g_strdup_printf("running: %zu ranks on this host, under process %d", count, launcher);
    schema_fill(&result_schema, result);
    return result->stacks.count ? g_steal_pointer(&result) : NULL;
}
