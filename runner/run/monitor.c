/* The loop that watches a running job. */
#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/launch/launcher.h"
#include "runner/run/state.h"
#include "runner/watch/records.h"

#include <unistd.h>

/* A look takes a core from a rank for a moment, so a long run gets few. */
#define SHORTEST_LOOK_GAP    (100 * MICROSECOND)
#define LONGEST_LOOK_GAP     (50 * MILLISECOND)
#define HOLDING_LOOK_GAP     (500 * MICROSECOND) /* while a fault may wait for until=quiet */
#define HOLDING_GAP_PER_RANK (20 * MICROSECOND)
#define CHORE_PERIOD         (200 * MILLISECOND)

/* Other ranks that fail on their own get this long to do so. */
#define FAILURE_GRACE (60 * MILLISECOND)
/* After a plain exit the launcher ends the job, and its output is worth having. */
#define EXIT_GRACE (300 * MILLISECOND)

typedef struct {
    size_t started, looped, failed, exited_badly;
    size_t unfinished; /* failed, and still writing down where */
    bool has_lost_host;
    uint64_t fired;
} tally_t;

static tally_t count_ranks(const session_t *session, const pulse_t *pulses, size_t np)
{
    tally_t tally = {0};

    for (size_t i = 0; i < np; i++) {
        bool is_bad = ending_is_bad(pulses[i].ending_kind, pulses[i].ending_code);
        tally.started += (pulses[i].flags & RANK_HAS_WORKER) != 0;
        tally.looped += pulses[i].loops_done > session->round;
        tally.failed += is_bad && pulses[i].ending_kind != END_EXIT;
        tally.unfinished += is_bad && !pulses[i].ending_complete;
        tally.exited_badly += is_bad && pulses[i].ending_kind == END_EXIT;
        tally.has_lost_host = tally.has_lost_host || pulses[i].state == STATE_HOST_LOST;
        tally.fired += pulses[i].fired;
    }
    return tally;
}

void monitor_serve_requests(session_t *session)
{
    g_autofree char *folder = g_strdup_printf("%s/" INSPECT_DIR, session->directory);
    OWNED_STRINGS strings_t requests = directory_list(folder);

    for (size_t i = 0; i < requests.count; i++) {
        g_autofree char *directory = g_strdup_printf("%s/%s", folder, requests.items[i]);
        if (!file_exists(directory, RESULT_FILE) && !file_exists(directory, RECORDS_FILE)) {
            uint64_t before = clock_now();
            result_free(collect_result(session, STOP_INSPECTED, directory));
            cluster_board(session->cluster)->attention = ATTENTION_NONE;

            uint64_t standstill = clock_now() - before;
            session->started += standstill;
            session->detector.last_activity += standstill;
            session->detector.last_progress += standstill;
        }
    }
}

static void show_progress(const session_t *session, const tally_t *tally, size_t np, uint64_t now)
{
    double quiet = (double)(now - session->detector.last_progress) / SECOND;

    fprintf(stderr, "\r\033[K%5.1f s  %zu/%zu ranks up, faults fired %llu times",
            (double)(now - session->started) / SECOND, tally->started, np,
            (unsigned long long)tally->fired);
    if (quiet >= 0.5) {
        fprintf(stderr, ", no progress for %.1f s", quiet);
    }
}

/* Until the end, a line that is still being written waits. */
static void follow_output(session_t *session, size_t np, bool is_end)
{
    while (session->shown.count < np) {
        PUSH(session->shown);
    }
    for (size_t rank = 0; rank < np; rank++) {
        g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, session->directory, (int)rank);
        g_autofree char *line = NULL;
        size_t room = 0;
        FILE *file = fopen(path, "re");

        if (!file) {
            continue;
        }
        fseek(file, session->shown.items[rank], SEEK_SET);
        for (ssize_t length;
             (length = getline(&line, &room, file)) > 0 && (is_end || line[length - 1] == '\n');) {
            fprintf(session->options->follow, "[%zu] ", rank);
            text_print_safely(session->options->follow, line);
            fputs(line[length - 1] == '\n' ? "" : "\n", session->options->follow);
            session->shown.items[rank] += length;
        }
        fclose(file);
    }
    fflush(session->options->follow);
}

static uint64_t look_gap(uint64_t elapsed)
{
    uint64_t gap = elapsed / 16;
    return gap < SHORTEST_LOOK_GAP  ? SHORTEST_LOOK_GAP
           : gap > LONGEST_LOOK_GAP ? LONGEST_LOOK_GAP
                                    : gap;
}

/* A hasty trial needs only the first failure, which on one host is known at once. */
static uint64_t grace_for(const session_t *session, const tally_t *tally, size_t np)
{
    bool is_known = session->options->is_hasty && tally->started == np && !tally->unfinished &&
                    !schedule_leaves_host(session->schedule);

    return !tally->failed ? EXIT_GRACE : is_known ? 0 : FAILURE_GRACE + np * 2 * MILLISECOND;
}

static stop_t watch(session_t *session)
{
    uint64_t timeout = session->schedule->timeout ? session->schedule->timeout : DEFAULT_TIMEOUT;
    uint64_t stop_at = FOREVER;
    bool awaits_quiet = false;
    size_t np = 0;

    for (uint32_t i = 0; i < session->plan->spec_count; i++) {
        awaits_quiet = awaits_quiet || session->plan->specs[i].until_quiet;
    }

    for (;;) {
        uint64_t elapsed = clock_now() - session->started;
        uint64_t gap = look_gap(session->round ? elapsed : elapsed + 80 * MILLISECOND);
        bool has_ended =
            guard_wait(&session->guard, awaits_quiet && session->start_time
                                            ? MIN(gap, HOLDING_LOOK_GAP + np * HOLDING_GAP_PER_RANK)
                                            : gap);
        const pulse_t *pulses = cluster_sample(session->cluster, &np);
        tally_t tally = count_ranks(session, pulses, np);
        uint64_t now = clock_now();

        if (!session->start_time && np > 0 && tally.started == np) {
            session->start_time = now - session->launched;
        }
        if (tally.failed || tally.exited_badly) {
            stop_at = MIN(stop_at, now + grace_for(session, &tally, np));
        }
        /* A batch system's signal reaches the launcher and the ranks as well. */
        if (must_stop() && !tally.failed && !(has_ended && !session->guard.launcher_status)) {
            return STOP_INTERRUPTED;
        }
        if (has_ended || now >= stop_at) {
            return has_ended ? STOP_LAUNCHER_ENDED : STOP_BAD_ENDING;
        }
        if (tally.has_lost_host) {
            return STOP_HOST_LOST;
        }
        if (np > 0 && tally.looped == np) {
            return STOP_ROUND_ENDED;
        }
        quiet_update(&session->quiet, pulses, np, now, cluster_board(session->cluster));
        if (detector_update(&session->detector, pulses, np, now) && stop_at == FOREVER) {
            return STOP_HANG;
        }
        if (now - session->started >= timeout) {
            return STOP_TIMEOUT;
        }
        cluster_board(session->cluster)->attention =
            session->detector.measuring ? ATTENTION_MEASURE : ATTENTION_NONE;
        if (!session->options->is_trial && now - session->last_chores >= CHORE_PERIOD) {
            session->last_chores = now;
            if (session->options->shows_progress) {
                show_progress(session, &tally, np, now);
            }
            if (session->options->follow) {
                follow_output(session, np, false);
            }
            monitor_serve_requests(session);
        }
    }
}

stop_t monitor_watch(session_t *session)
{
    stop_t stop = watch(session);
    size_t np;

    if (session->options->follow) {
        cluster_sample(session->cluster, &np);
        follow_output(session, np, true);
    }
    if (session->options->shows_progress) {
        fputs("\r\033[K", stderr);
    }
    return stop;
}
