#include "runner/sweep/confirm.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/parse/values.h"
#include "runner/sweep/cause.h"
#include "runner/sweep/control.h"
#include "runner/sweep/findings.h"

#include "runner/sweep/rates.h"
#include "runner/sweep/reduce.h"
#include "runner/sweep/rounds.h"

#include <inttypes.h>
#include <string.h>

enum {
    RERUNS = 3,
    RUNS_WITH_ALL_CLOCKS = 2,
    STRONGEST = 16,
    RUNS_TO_BE_RELIABLE = 6,

    /* After this many tries, an end that did not come again is tried at each power of two. */
    EAGER_TRIES = 4,
    /* A timeout is far beyond the job's own time and the injected delay at this many times both. */
    FAR_BEYOND = 3
};

/* For a job that fails by itself: the most chance that this alone explains a schedule's failures.
 */
#define CHANCE_OF_CAUSE 0.002
/* About what a hold lasts whose limit is never reached. */
#define USUAL_HOLD (20 * MILLISECOND)

static bool is_unexplained_timeout(const sweep_t *sweep, const trial_t *trial,
                                   const result_t *result)
{
    double seconds = sweep->space->cells[trial->cell].seconds;

    for (size_t i = 0; i < trial->schedule.spec_count && i < result->faults.count; i++) {
        seconds += (double)result->faults.items[i].fired *
                   (double)(spec_has(&trial->schedule.specs[i], KEY_SITE) &&
                                    spec_has(&trial->schedule.specs[i], KEY_UNTIL)
                                ? USUAL_HOLD
                                : spec_duration(&trial->schedule.specs[i])) /
                   SECOND;
    }
    return result->verdict == VERDICT_TIMEOUT &&
           result->class <= (trial->schedule.must_recover == true ? CLASS_FAILURE : CLASS_LEGAL) &&
           result->seconds > FAR_BEYOND * seconds;
}

static void dismiss(const suspect_t *suspect, bool is_doubt, const char *why)
{
    suspect->entry->bug = is_doubt;
    text_replace(&suspect->entry->dismissed, why);
}

/* A finding that the result would make. The caller owns it. */
static finding_t identify(const suspect_t *suspect, const result_t *result)
{
    finding_t finding = {.identity = result_identity(result)};

    if (suspect->cause && finding.identity.is_general) {
        text_append(&finding.identity.trigger, "%s from %s", suspect->cause->name.call,
                    suspect->cause->name.identity);
    }
    if (suspect->cause) {
        site_name_set(&finding.site, &suspect->cause->name);
    }
    finding.signature = identity_signature(&finding.identity);
    return finding;
}

static void credit(const suspect_t *suspect, const char *signature)
{
    if (!suspect->cause) {
        g_hash_table_insert(suspect->sweep->aliases, g_strdup(suspect->result->signature),
                            g_strdup(signature));
    }
    text_replace(&suspect->entry->signature, signature);
}

/* A full run. Returns whether it showed a bug, which is then a finding. One that has come again
 * already is likely to come once more after shrinking, and gdb can wait until then. */
static bool comes_again(const suspect_t *suspect, int32_t runs)
{
    sweep_t *sweep = suspect->sweep;
    bool is_timeout = suspect->result->verdict == VERDICT_TIMEOUT;
    g_autofree char *home = finding_new_home(sweep->store->directory);
    problem_t full_disk; /* the finding's own files then report it */
    g_autofree char *directory = directory_make_unique(home, "run", &full_disk);
    g_autoptr(result_t) result =
        sweep_run_alone(sweep, &(request_t){.schedule = &suspect->schedule,
                                            .directory = directory,
                                            .is_hasty = suspect->is_isolated});

    if (!result || !(result->bug || (is_timeout && result->verdict == VERDICT_TIMEOUT))) {
        directory_remove(home);
        return false;
    }
    finding_t finding = identify(suspect, result);

    finding.dir = g_steal_pointer(&home);
    finding.runs = runs;
    finding.reproduced = 1 + !suspect->result->looped;
    /* Each try at shrinking a timeout would take as long again. */
    finding.refined = result->verdict == VERDICT_TIMEOUT;
    credit(suspect, finding.signature);
    sweep_add_finding(sweep, finding, &suspect->schedule, result);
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
        /* What does not come at once may not be the schedule's doing. */
        if (rerun == 0 && !result->looped && result->verdict != VERDICT_TIMEOUT &&
            result->class == CLASS_LEGAL &&
            control_shows(sweep, suspect->trial->cell, result->signature)) {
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
        finding_t finding = identify(suspect, result);

        finding.runs = runs;
        finding.reproduced = 1;
        credit(suspect, finding.signature);
        sweep_add_finding(sweep, finding, &suspect->schedule, result);
    }
}

/* For a failure that also comes with no fault, but only now and then. */
static void try_to_make_reliable(const suspect_t *suspect, finding_t *finding)
{
    OWNED_SCHEDULE schedule_t stronger = schedule_copy(&suspect->schedule);
    const schedule_t *candidates[] = {&suspect->schedule, &stronger};
    int32_t needed =
        MAX(RUNS_TO_BE_RELIABLE,
            rate_runs_needed(finding->control_failures, finding->control_runs, CHANCE_OF_CAUSE));

    reduce_strengthen(&stronger, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        OWNED_SCHEDULE schedule_t limited = schedule_copy(candidates[i]);

        schedule_limit_as_trial(&limited,
                                suspect->sweep->space->cells[suspect->trial->cell].seconds);
        for (int32_t run = 1; run <= needed; run++) {
            g_autoptr(result_t) result =
                sweep_run_alone(suspect->sweep, &(request_t){.schedule = &limited});
            problem_t stays_as_it_was;

            if (!result || !result->fired || strcmp(result->signature, finding->signature) != 0) {
                break;
            }
            if (run == needed) {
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

/* Several sites may bring one failure about. They share a finding, unless --ignore accepts only
 * some of them: it must not hide a site that it does not name. */
static finding_t *find_finding(const suspect_t *suspect)
{
    sweep_t *sweep = suspect->sweep;
    finding_t sought = identify(suspect, suspect->result);
    const char *alias =
        suspect->cause ? NULL : g_hash_table_lookup(sweep->aliases, sought.signature);
    finding_t *found = finding_with(&sweep->findings, alias ? alias : sought.signature);
    bool is_ignored = outcome_ignores(sweep->outcome, sought.signature, suspect->result->known);

    found = found ? found : cause_own_failure(sweep, suspect->result);
    EACH (finding, sweep->findings) {
        if (found || !identities_fail_alike(&finding->identity, &sought.identity) ||
            (suspect->cause &&
             is_ignored != outcome_ignores(sweep->outcome, finding->signature, finding->known))) {
            continue;
        }
        found = finding;
        if (suspect->cause) {
            g_autofree char *site = site_name_text(&suspect->cause->name);
            problem_t stays_as_it_was;

            strings_add(&finding->other_signatures, sought.signature);
            strings_add_once(&finding->other_sites, site);
            finding_amend(finding, &stays_as_it_was);
        }
    }
    schema_clear(&finding_schema, &sought);
    return found;
}

/* A job that fails just as well when all its clocks jump together has only met its own timeout.
 * Other output alone does not explain a hang or a crash. */
static bool has_met_own_timeout(const suspect_t *suspect)
{
    OWNED_SCHEDULE schedule_t together = schedule_copy(&suspect->schedule);
    bool has_skew = false;

    for (size_t i = 0; i < together.spec_count; i++) {
        if (fault_at(together.specs[i].fault)->action == ACTION_SKEW) {
            spec_unset(&together.specs[i], KEY_RANK);
            has_skew = true;
        }
    }
    schedule_limit_as_trial(&together, suspect->sweep->space->cells[suspect->trial->cell].seconds);
    for (int run = 0; has_skew && run < RUNS_WITH_ALL_CLOCKS; run++) {
        g_autoptr(result_t) result =
            sweep_run_alone(suspect->sweep, &(request_t){.schedule = &together, .is_hasty = true});

        if (result && verdict_is_bad(result->verdict) &&
            (result->verdict != VERDICT_CORRUPT || suspect->result->verdict == VERDICT_CORRUPT)) {
            return true;
        }
    }
    return false;
}

void confirm_bad_end(sweep_t *sweep, const trial_t *trial, const result_t *seen, bool had_company,
                     trial_entry_t *entry)
{
    const schedule_t *plain = &sweep->space->cells[trial->cell].schedule;
    suspect_t suspect = {sweep, trial, seen, schedule_copy(&trial->schedule), entry, NULL, false};
    bool is_timeout = seen->verdict == VERDICT_TIMEOUT;

    /* The sweep's own short time limits are not saved, unless one is what failed. */
    suspect.schedule.hang_timeout = plain->hang_timeout;
    suspect.schedule.timeout = is_timeout ? trial->schedule.timeout : plain->timeout;
    entry->bug = seen->bug || is_unexplained_timeout(sweep, trial, seen);

    g_autoptr(result_t) isolated =
        entry->bug && trial_is_aimed(trial->index) ? cause_find(&suspect) : NULL;
    const result_t *result = suspect.result;

    bool is_own_timeout =
        entry->bug && (isolated || !trial_is_aimed(trial->index)) && has_met_own_timeout(&suspect);
    finding_t *finding = is_own_timeout ? NULL : find_finding(&suspect);
    g_autofree char *key = g_strdup_printf("%d %s", entry->bug, result->signature);
    int64_t tries = count_of(&sweep->seen, key);
    count_raise(&sweep->seen, key, tries + 1);
    if (is_own_timeout) {
        dismiss(&suspect, false, "the job fails as well when all its clocks jump together");
    } else if (entry->bug && finding) {
        credit(&suspect, finding->signature);
        if (finding->specs.count == 0 && result->fired && result->class == CLASS_LEGAL &&
            (isolated || !trial_is_aimed(trial->index))) {
            try_to_make_reliable(&suspect, finding);
        }
    } else if (entry->bug &&
               (!result->looped || tries < EAGER_TRIES || (tries & (tries - 1)) == 0)) {
        investigate(&suspect, had_company);
    } else if (entry->bug) {
        dismiss(&suspect, true, "a fresh launch did not show it again");
    }
    /* A failure of the job's own is no reason to leave anything out. */
    finding = cause_own_failure(sweep, result);
    if (finding && finding->specs.count == 0) {
        strings_clear(&entry->spared);
    }
    if (tries == 0 && (!entry->bug || *entry->dismissed)) {
        save_excused(&suspect);
    }
    schedule_clear(&suspect.schedule);
}
