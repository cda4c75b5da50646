#include "runner/sweep/rounds.h"

#include "protocol/board.h"
#include "runner/launch/launcher.h"
#include "runner/run/oracle.h"

/* A job that takes longer spends little of its time on its launch, unless that was slow. */
#define SLOW_LAUNCHES    3
#define LAUNCH_SECONDS   1.5
#define SECONDS_PER_RANK 0.1
#define TIME_TO_BLAME    (5 * SECOND)

/* The first round is a launch, and the second warms up pools. Growth must show in both of the rest.
 */
enum { SURVEYED_ROUNDS = 4, MOST_GROWTH_PER_RANK = 512 << 10, ROUNDS_TO_BLAME = 300 };

static result_t *run_round(sweep_t *sweep, size_t index)
{
    const cell_t *cell = &sweep->space->cells[index];
    OWNED_SCHEDULE schedule_t schedule = schedule_copy(&cell->schedule);

    schedule_limit_as_trial(&schedule, cell->seconds);
    schedule.timeout = MIN(schedule.timeout, 3 * SECOND + (uint64_t)(3 * cell->seconds * SECOND));
    return sweep_run_alone(sweep, &(request_t){.schedule = &schedule, .loop = (int64_t)index + 1});
}

static const char *what_grew(const residue_t *before, const result_t *result)
{
    const residue_t *after = &result->residue;

    return after->memory - before->memory > (int64_t)MOST_GROWTH_PER_RANK * result->np
               ? "its memory grows"
           : after->files > before->files     ? "its open files grow"
           : after->threads > before->threads ? "its threads grow"
           : after->handles > before->handles ? "its MPI handles grow"
                                              : NULL;
}

bool rounds_make_same_calls(const result_t *launch, const result_t *later)
{
    EACH (reached, launch->coverage.points) {
        point_t point = point_find(reached->name);

        if (point != POINT_NONE && point_info(point)->flags & POINT_MPI &&
            point != POINT_MPI_INIT && point != POINT_MPI_PROBE &&
            !count_of(&later->coverage.points, reached->name)) {
            return false;
        }
    }
    return true;
}

static const char *line_missing_from(const strings_t *others, const strings_t *lines)
{
    EACH (line, *lines) {
        if (!strings_has(others, *line)) {
            return *line;
        }
    }
    return "(no such line)";
}

/* With the output that shows it. NULL if the round is like the launch. */
static char *how_it_differs(const result_t *launch, const result_t *round, int number)
{
    const strings_t *first = &launch->residue.lines, *again = &round->residue.lines;

    if (round->verdict != VERDICT_PASS) {
        return g_strdup_printf("main() cannot run twice in one process, which is no bug (%s)",
                               *round->signature ? round->signature
                                                 : verdict_names[round->verdict]);
    }
    if (*round->written) {
        return g_strdup_printf("it writes files, such as %s", round->written);
    }
    if (!launch->uses_loop && round->residue.output != launch->residue.output) {
        return g_strdup_printf("it prints something else when it runs again:\n"
                               "  in a launch: %s\n  in a round:  %s",
                               line_missing_from(again, first), line_missing_from(first, again));
    }
    return g_strdup(round->residue.left_message ? "it leaves a message that nobody receives"
                    : number > 0 && !round->looped
                        ? "it does not call MPI_Finalize and then return or exit"
                    : !launch->uses_loop && !rounds_make_same_calls(launch, round)
                        ? "it makes other MPI calls when it runs again"
                        : NULL);
}

/* A later round, unlike a launch, reaches neither start-up nor finalize. */
static void note_points(cell_t *cell, const result_t *round)
{
    EACH (reached, round->coverage.points) {
        point_t point = point_find(reached->name);

        if (point != POINT_NONE) {
            point_set_add(&cell->loop_points, point);
        }
    }
}

static char *try_rounds(sweep_t *sweep, size_t index, const result_t *launch)
{
    const char *growth = NULL;
    char *why = NULL;
    residue_t before = {0};

    for (int number = 0; number < SURVEYED_ROUNDS && !why; number++) {
        g_autoptr(result_t) round = run_round(sweep, index);

        if (!round) {
            return g_strdup("the sweep has ended");
        }
        why = how_it_differs(launch, round, number);
        if (number + 1 == SURVEYED_ROUNDS) {
            note_points(&sweep->space->cells[index], round);
            why = why ? why : growth ? g_strdup(what_grew(&before, round)) : NULL;
        }
        growth = what_grew(&before, round);
        before = round->residue;
    }
    return why;
}

static const char *what_forbids(const cell_t *cell, const result_t *launch)
{
    const schedule_t *schedule = &cell->schedule;

    return schedule_leaves_host(schedule)   ? "it may run on several hosts"
           : oracles_apply(schedule)        ? "--check and --compare judge a job that has ended"
           : launch->uses_loop              ? NULL
           : launcher_of(schedule)->is_none ? "it has no launcher"
           : !launch->residue.can_reenter
               ? "that needs one job of Open MPI or MPICH, with no script before "
                 "its ranks and no standard input"
           : cell->seconds > MAX(LAUNCH_SECONDS + SECONDS_PER_RANK * launch->np,
                                 SLOW_LAUNCHES * launch->residue.start_seconds)
               ? "it runs much longer than its launch takes"
               : NULL;
}

static void note_launches(sweep_t *sweep, const cell_t *cell, const char *why)
{
    enum { MOST_NOTES = 6 };

    if (!sweep_is_over(sweep) && !cell->schedule.job && sweep->outcome->notes.count < MOST_NOTES) {
        strings_add_format(&sweep->outcome->notes,
                           "each trial of %s got a launch of its own, which is only slower: %s",
                           cell->title, why);
    }
}

static bool has_use_for_rounds(const sweep_t *sweep, const cell_t *cell)
{
    bool has_legal = false;

    for (size_t i = 0; i < sweep->space->fault_count; i++) {
        has_legal = has_legal || spec_class(&sweep->space->faults[i]) == CLASS_LEGAL;
    }
    return has_legal && sweep->limits->may_loop && sweep->space->mode == MODE_RANDOM &&
           !cell->schedule.inside && cell->schedule.suite != true;
}

void rounds_survey(sweep_t *sweep, size_t index, const result_t *launch)
{
    cell_t *cell = &sweep->space->cells[index];

    if (!has_use_for_rounds(sweep, cell)) {
        return;
    }

    g_autofree char *why = *launch->written
                               ? g_strdup_printf("it writes files, such as %s", launch->written)
                               : g_strdup(what_forbids(cell, launch));
    why = why ? why : try_rounds(sweep, index, launch);
    cell->loops = !why;
    cell->reenters = !why && !launch->uses_loop;
    if (why) {
        note_launches(sweep, cell, why);
    }
}

bool rounds_are_to_blame(sweep_t *sweep, size_t index)
{
    cell_t *cell = &sweep->space->cells[index];
    uint64_t deadline = clock_after(TIME_TO_BLAME);

    for (int number = 0;
         cell->reenters && cell->loops && number < ROUNDS_TO_BLAME && clock_now() < deadline;
         number++) {
        g_autoptr(result_t) round = run_round(sweep, index);

        if (!round) {
            break;
        }
        if (round->looped && round->verdict != VERDICT_PASS) {
            cell->loops = false;
            note_launches(sweep, cell, "after many rounds it fails with no fault");
        }
    }
    return cell->reenters && !cell->loops;
}
