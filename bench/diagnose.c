/* Diagnoses and reports on generated records, and prints the seconds and the
 * peak KiB that this took: diagnose SHAPE RANKS DIR */
#include "runner/diagnose/diagnose.h"
#include "runner/base/files.h"
#include "runner/diagnose/history.h"
#include "runner/parse/values.h"
#include "runner/report/report.h"
#include "runner/watch/records.h"

#include <signal.h>
#include <sys/resource.h>

enum { WORLD = 1, EVENTS = 32, CALL_SITES = 4 };

typedef enum { SHAPE_STRAGGLER, SHAPE_RING, SHAPE_LOCK, SHAPE_CRASH, SHAPE_COUNT } shape_t;

static void add_traffic(snapshot_t *snapshot, int32_t next)
{
    for (uint64_t i = 0; i < EVENTS; i++) {
        *APPEND(snapshot->events, snapshot->count.events) =
            (event_t){.time = i + 1,
                      .id = i / 2,
                      .peer = next,
                      .kind = i % 2 ? EVENT_RECEIVED : EVENT_SENT,
                      .message = i % 2 ? MESSAGE_ATS : MESSAGE_RTS};
    }
    *APPEND(snapshot->sent, snapshot->count.sent) = (sent_entry_t){next, EVENTS};
    snapshot->rank.head.sent[MESSAGE_RTS] = snapshot->rank.head.arrived[MESSAGE_RTS] = EVENTS;
}

static void generate(snapshot_t *snapshot, shape_t shape, int32_t rank, int32_t np)
{
    thread_entry_t thread = {.tid = 1, .call = CALL_MPI_Probe, .object = WORLD};
    comm_entry_t comm = {.handle = WORLD, .id = WORLD, .rank = rank};

    snapshot->rank.state = STATE_WAITING;
    snapshot->rank.head.rank = rank;
    snapshot->rank.head.flags = RANK_HAS_WORKER | RANK_HAS_SHIM;
    thread.peer = (rank + 1) % np;
    if (shape == SHAPE_STRAGGLER && rank > 0) {
        thread.call = comm.last_collective = CALL_MPI_Barrier;
        comm.collectives = 1;
    } else if (shape == SHAPE_LOCK && rank > 0) {
        thread = (thread_entry_t){.tid = 1, .call = CALL_MPI_Win_lock, .object = WORLD, .tag = 1};
    } else if (shape == SHAPE_LOCK) {
        *APPEND(snapshot->locks, snapshot->count.locks) = (lock_entry_t){WORLD, 0, true};
    } else if (shape == SHAPE_CRASH) {
        snapshot->rank.head.ending = (ending_t){.kind = END_SIGNAL, .code = SIGSEGV, .time = 100};
    }
    *APPEND(snapshot->threads, snapshot->count.threads) = thread;
    *APPEND(snapshot->comms, snapshot->count.comms) = comm;
    add_traffic(snapshot, (rank + 1) % np);
}

/* As the watchers would hand them over, with a few different stacks. */
static evidence_t generate_stacks(shape_t shape, int32_t np)
{
    evidence_t evidence = {0};

    for (int32_t rank = 0; rank < np; rank++) {
        g_autofree char *line = g_strdup_printf("app.c:%d", rank % CALL_SITES);
        rank_stacks_t *stacks = PUSH(evidence.ranks);
        thread_stack_t *thread = shape == SHAPE_CRASH ? NULL : PUSH(stacks->threads);

        stacks->rank = rank;
        if (thread) {
            thread->tid = 1;
        }
        frames_add(thread ? &thread->frames : &stacks->ending,
                   &(frame_t){.function = "main", .location = line, .module = "app"});
    }
    return evidence;
}

static bool diagnose_and_report(const char *records, scene_t *scene, problem_t *problem)
{
    snapshots_t list = {0};

    if (!snapshots_load(records, &list, problem)) {
        return false;
    }
    scene_index(scene, &list, 0);
    g_autoptr(result_t) result = result_diagnose(scene);
    FILE *out = fopen("/dev/null", "w");
    result_add_timeline(scene, result);
    text_replace(&result->dir, scene->run_dir);
    for (size_t i = 0; out && i < report_format_count; i++) {
        report_formats[i].write(out, &(document_t){.run = result});
    }
    if (out) {
        fclose(out);
    }
    scene_clear(scene);
    snapshots_clear(&list);
    return result->culprits.count > 0 || fail(problem, "there is no culprit");
}

static bool measure(char **argv, problem_t *problem)
{
    static const char *const shapes[SHAPE_COUNT] = {"straggler", "ring", "lock", "crash"};
    static const plan_t no_faults;
    g_autofree char *records = g_strdup_printf("%s/" RECORDS_FILE, argv[3]);
    OWNED_SCHEDULE schedule_t schedule;
    snapshots_t list = {0};
    struct rusage usage;
    uint64_t np;
    int shape;

    schedule_init(&schedule);
    schedule.transport = TRANSPORT_SHM;
    schedule.ucx = UCX_SYSTEM;
    if (!parse_choice(argv[1], "shape", shapes, SHAPE_COUNT, &shape, problem) ||
        !parse_count(argv[2], 2, MAX_RANKS, &np, problem)) {
        return false;
    }
    for (int32_t rank = 0; rank < (int32_t)np; rank++) {
        generate(APPEND(list.items, list.count), (shape_t)shape, rank, (int32_t)np);
    }
    bool is_saved = snapshots_save(records, &list, problem);
    snapshots_clear(&list);
    scene_t scene = {.schedule = &schedule,
                     .plan = &no_faults,
                     .run_dir = argv[3],
                     .stop = shape == SHAPE_CRASH ? STOP_BAD_ENDING : STOP_HANG,
                     .evidence = generate_stacks((shape_t)shape, (int32_t)np)};
    uint64_t start = clock_now();
    if (!is_saved || !diagnose_and_report(records, &scene, problem)) {
        return false;
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld\n", (double)(clock_now() - start) / SECOND, usage.ru_maxrss);
    return true;
}

int main(int argc, char **argv)
{
    problem_t problem = {"usage: diagnose SHAPE RANKS DIR"};

    if (argc != 4 || !measure(argv, &problem)) {
        fprintf(stderr, "%s\n", problem.text);
        return 1;
    }
    return 0;
}
