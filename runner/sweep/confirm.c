#include "runner/sweep/confirm.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/parse/values.h"
#include "runner/sweep/control.h"
#include "runner/sweep/findings.h"
#include "runner/sweep/reduce.h"
#include "runner/sweep/rounds.h"

#include <inttypes.h>
#include <string.h>

enum {
    RERUNS = 3,
    STRONGEST = 16,
    RUNS_TO_BE_RELIABLE = 6,
    /* After this many tries, an end that did not come again is tried at each power of two. */
    EAGER_TRIES = 4,
    /* A timeout is far beyond the job's own time and the injected delay at this many times both. */
    FAR_BEYOND = 3
};

typedef struct {
    sweep_t *sweep;
    const trial_t *trial;
    const result_t *result;
    schedule_t schedule; /* as it is saved */
    trial_entry_t *entry;
} suspect_t;

static bool is_unexplained_timeout(const sweep_t *sweep, const trial_t *trial,
                                   const result_t *result)
{
    double seconds = sweep->space->cells[trial->cell].seconds;

    for (size_t i = 0; i < trial->schedule.spec_count && i < result->faults.count; i++) {
        seconds += (double)result->faults.items[i].fired *
                   (double)spec_duration(&trial->schedule.specs[i]) / SECOND;
    }
    return result->verdict == VERDICT_TIMEOUT && result->class <= CLASS_LEGAL &&
           result->seconds > FAR_BEYOND * seconds;
}

static void dismiss(const suspect_t *suspect, bool is_doubt, const char *why)
{
    suspect->entry->bug = is_doubt;
    text_replace(&suspect->entry->dismissed, why);
}

static void credit(const suspect_t *suspect, const char *signature)
{
    g_hash_table_insert(suspect->sweep->aliases, g_strdup(suspect->result->signature),
                        g_strdup(signature));
    text_replace(&suspect->entry->signature, signature);
}

/* A full run, with gdb. Returns whether it showed a bug, which is then a finding. */
static bool comes_again(const suspect_t *suspect, int32_t runs)
{
    sweep_t *sweep = suspect->sweep;
    bool is_timeout = suspect->result->verdict == VERDICT_TIMEOUT;
    g_autofree char *home = finding_new_home(sweep->store->directory);
    problem_t full_disk; /* the finding's own files then report it */
    g_autofree char *directory = directory_make_unique(home, "run", &full_disk);
    g_autoptr(result_t) result = sweep_run_alone(
        sweep, &(request_t){.schedule = &suspect->schedule, .directory = directory});

    if (!result || !(result->bug || (is_timeout && result->verdict == VERDICT_TIMEOUT))) {
        directory_remove(home);
        return false;
    }
    /* Each try at shrinking a timeout would take as long again. */
    sweep_add_finding(sweep,
                      (finding_t){.dir = g_steal_pointer(&home),
                                  .runs = runs,
                                  .reproduced = 1 + !suspect->result->looped,
                                  .refined = result->verdict == VERDICT_TIMEOUT},
                      &suspect->schedule, result);
    credit(suspect, result->signature);
    return true;
}

/* In a later round ranks are closer in step than after a launch, so a short delay may do only
 * there. */
static bool comes_when_stronger(const suspect_t *suspect, int32_t runs)
{
    bool has_come = false;

    for (uint64_t factor = 1; factor <= STRONGEST && !has_come && !sweep_is_over(suspect->sweep);
         factor *= 4) {
        suspect_t stronger = *suspect;

        stronger.schedule = schedule_copy(&suspect->schedule);
        reduce_strengthen(&stronger.schedule, factor);
        has_come = comes_again(&stronger, ++runs);
        schedule_clear(&stronger.schedule);
    }
    return has_come;
}

static void investigate(const suspect_t *suspect, bool had_company)
{
    sweep_t *sweep = suspect->sweep;
    const result_t *result = suspect->result;
    g_autofree char *own_failure = control_again(sweep, suspect->trial->cell);
    int32_t runs = !result->looped;

    if (own_failure && strcmp(own_failure, result->signature) == 0) {
        if (!finding_with(&sweep->findings, own_failure)) {
            dismiss(suspect, false, "the job now fails in the same way with no fault");
        }
        return;
    }
    for (int rerun = 0; rerun < RERUNS && !sweep_is_over(sweep); rerun++) {
        if (comes_again(suspect, ++runs)) {
            return;
        }
    }
    if (result->looped && comes_when_stronger(suspect, runs)) {
        return;
    }
    if (result->looped && rounds_are_to_blame(sweep, suspect->trial->cell)) {
        dismiss(suspect, false, "rounds of main() also fail with no fault");
    } else if (had_company && !suspect->schedule.job &&
               control_collides(sweep, suspect->trial->cell)) {
        dismiss(suspect, false, "the job fails beside another run of itself, with no fault");
    } else if (result->looped || result->verdict == VERDICT_TIMEOUT) {
        dismiss(suspect, true, "a fresh launch did not show it again");
    } else {
        sweep_add_finding(sweep, (finding_t){.runs = runs, .reproduced = 1}, &suspect->schedule,
                          result);
    }
}

/* For a failure that also comes with no fault, but only now and then. */
static void try_to_make_reliable(const suspect_t *suspect, finding_t *finding)
{
    OWNED_SCHEDULE schedule_t stronger = schedule_copy(&suspect->schedule);
    const schedule_t *candidates[] = {&suspect->schedule, &stronger};

    reduce_strengthen(&stronger, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        OWNED_SCHEDULE schedule_t limited = schedule_copy(candidates[i]);

        schedule_limit_as_trial(&limited,
                                suspect->sweep->space->cells[suspect->trial->cell].seconds);
        for (int32_t run = 1; run <= RUNS_TO_BE_RELIABLE; run++) {
            g_autoptr(result_t) result =
                sweep_run_alone(suspect->sweep, &(request_t){.schedule = &limited});
            problem_t stays_as_it_was;

            if (!result || !result->fired || strcmp(result->signature, finding->signature) != 0) {
                break;
            }
            if (run == RUNS_TO_BE_RELIABLE) {
                finding->runs = finding->reproduced = run;
                finding->refined = false;
                finding_save(finding, candidates[i], result, &stays_as_it_was);
                return;
            }
        }
    }
}

static void save_excused(const suspect_t *suspect)
{
    const char *directory = suspect->sweep->store->directory;
    g_autofree char *folder = g_build_filename(directory, "excused", NULL);
    g_autofree char *name = g_strdup_printf("excused/%" PRId64 ".chaos", suspect->entry->index);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    problem_t full_disk; /* the log's next line reports it */

    if (directory_make(folder, &full_disk) && schedule_save(path, &suspect->schedule, &full_disk)) {
        text_replace(&suspect->entry->schedule, name);
    }
}

void confirm_bad_end(sweep_t *sweep, const trial_t *trial, const result_t *result, bool had_company,
                     trial_entry_t *entry)
{
    const schedule_t *plain = &sweep->space->cells[trial->cell].schedule;
    const char *alias = g_hash_table_lookup(sweep->aliases, result->signature);
    finding_t *finding = finding_with(&sweep->findings, alias ? alias : result->signature);
    suspect_t suspect = {sweep, trial, result, schedule_copy(&trial->schedule), entry};

    /* The sweep's own short time limits are not saved, unless one is what failed. */
    suspect.schedule.hang_timeout = plain->hang_timeout;
    suspect.schedule.timeout =
        result->verdict == VERDICT_TIMEOUT ? trial->schedule.timeout : plain->timeout;
    entry->bug = result->bug || is_unexplained_timeout(sweep, trial, result);

    g_autofree char *key = g_strdup_printf("%d %s", entry->bug, result->signature);
    int64_t tries = count_of(&sweep->seen, key);
    count_raise(&sweep->seen, key, tries + 1);
    if (entry->bug && finding) {
        credit(&suspect, finding->signature);
        if (finding->specs.count == 0 && result->fired && result->class == CLASS_LEGAL) {
            try_to_make_reliable(&suspect, finding);
        }
    } else if (entry->bug &&
               (!result->looped || tries < EAGER_TRIES || (tries & (tries - 1)) == 0)) {
        investigate(&suspect, had_company);
    } else if (entry->bug) {
        dismiss(&suspect, true, "a fresh launch did not show it again");
    }
    if (tries == 0 && (!entry->bug || *entry->dismissed)) {
        save_excused(&suspect);
    }
    schedule_clear(&suspect.schedule);
}
