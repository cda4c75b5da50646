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

static bool makes_same_calls(const result_t *launch, const result_t *round)
{
    EACH (reached, launch->coverage.points) {
        point_t point = point_find(reached->name);

        if (point != POINT_NONE && point_info(point)->flags & POINT_MPI &&
            point != POINT_MPI_INIT && point != POINT_MPI_PROBE &&
            !count_of(&round->coverage.points, reached->name)) {
            return false;
        }
    }
    return true;
}

static const char *how_it_differs(const result_t *launch, const result_t *round, int number)
{
    return round->verdict != VERDICT_PASS ? "it fails when it runs again"
           : round->residue.left_message  ? "it leaves a message that nobody receives"
           : number > 0 && !round->looped ? "it does not call MPI_Finalize and then return or exit"
           : launch->uses_loop            ? NULL
           : round->residue.output != launch->residue.output
               ? "it prints something else when it runs again"
           : !makes_same_calls(launch, round) ? "it makes other MPI calls when it runs again"
                                              : NULL;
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

static const char *try_rounds(sweep_t *sweep, size_t index, const result_t *launch)
{
    const char *why = NULL, *growth = NULL;
    residue_t before = {0};

    for (int number = 0; number < SURVEYED_ROUNDS && !why; number++) {
        g_autoptr(result_t) round = run_round(sweep, index);

        if (!round) {
            return "the sweep has ended";
        }
        why = how_it_differs(launch, round, number);
        if (number + 1 == SURVEYED_ROUNDS) {
            note_points(&sweep->space->cells[index], round);
            why = why ? why : growth ? what_grew(&before, round) : NULL;
        }
        growth = what_grew(&before, round);
        before = round->residue;
    }
    return why;
}

static const char *what_forbids(const cell_t *cell, const result_t *launch)
{
    const schedule_t *schedule = &cell->schedule;

    return schedule_leaves_host(schedule) ? "it may run on several hosts"
           : oracles_apply(schedule)      ? "--check and --compare judge a job that has ended"
           : launch->uses_loop            ? NULL
           : schedule->isolate == true    ? "--isolate gives each launch a directory"
           : !launch->residue.can_reenter ? "that needs one job of Open MPI, with no script before "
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
                           "%s is launched for each trial, and main() not entered again: %s",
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
           !cell->schedule.inside;
}

void rounds_survey(sweep_t *sweep, size_t index, const result_t *launch)
{
    cell_t *cell = &sweep->space->cells[index];

    if (!has_use_for_rounds(sweep, cell)) {
        return;
    }

    const char *why = what_forbids(cell, launch);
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
