#include "runner/sweep/cause.h"

#include "runner/sweep/isolate.h"
#include "runner/sweep/matches.h"
#include "runner/sweep/rates.h"

#include <string.h>

/* For a job that fails by itself: the most chance that this alone explains one step of a split. */
#define CHANCE_OF_STEP 0.05

enum { MOST_RUNS_TO_ISOLATE = 48 };

finding_t *cause_own_failure(const sweep_t *sweep, const result_t *result)
{
    finding_t *finding = finding_with(&sweep->findings, result->signature);

    return finding && finding->control_failures ? finding : NULL;
}

/* One cause may end a job in several ways, so any new bug will do. One that is known or accepted
 * must not take the place of the failure that was seen. Nor may a crash take that of an audit's
 * report after a failure. */
static bool will_do(const suspect_t *suspect, const result_t *result)
{
    const sweep_t *sweep = suspect->sweep;
    bool is_new = result->bug && !*result->known && sweep->outcome->ignored.count == 0 &&
                  suspect->result->class != CLASS_FAILURE &&
                  !cause_own_failure(sweep, suspect->result);

    EACH (finding, sweep->findings) {
        g_autofree char *symptom = identity_symptom(&finding->identity);

        is_new = is_new && strcmp(symptom, result->signature) != 0;
    }
    return is_new || strcmp(result->signature, suspect->result->signature) == 0;
}

static result_t *try_part(void *context, const schedule_t *candidate)
{
    const suspect_t *suspect = context;
    const finding_t *own = cause_own_failure(suspect->sweep, suspect->result);
    OWNED_SCHEDULE schedule_t limited = schedule_copy(candidate);
    g_autoptr(result_t) result = NULL;

    schedule_limit_as_trial(&limited, suspect->sweep->space->cells[suspect->trial->cell].seconds);
    for (int32_t runs =
             own ? rate_runs_needed(own->control_failures, own->control_runs, CHANCE_OF_STEP) : 1;
         runs > 0; runs--) {
        result_free(result);
        result =
            sweep_run_alone(suspect->sweep, &(request_t){.schedule = &limited, .is_hasty = true});
        if (!result || !will_do(suspect, result)) {
            return NULL;
        }
    }
    return g_steal_pointer(&result);
}

static const call_site_t *site_of(const suspect_t *suspect, const char *id)
{
    EACH (site, suspect->sweep->space->cells[suspect->trial->cell].coverage.sites) {
        if (strcmp(site->name.id, id) == 0) {
            return site;
        }
    }
    return NULL;
}

/* Names what later trials must leave out to get past this failure, and the site to blame. That is
 * the one on which the report says that a freedom acted, or else the likeliest. */
static void blame(suspect_t *suspect)
{
    const schedule_t *schedule = &suspect->schedule;
    const result_t *result = suspect->result;
    const spec_words_t *chosen = NULL;
    int best = -1;

    for (const spec_words_t *words = schedule->specs;
         words < schedule->specs + schedule->spec_count; words++) {
        bool is_audit = fault_at(words->fault)->action == ACTION_CHECK;
        int rank = is_audit
                       ? 3 * (site_is_named(&result->site) && result->verdict == VERDICT_CORRUPT)
                       : spec_has(words, KEY_SITE) +
                             (*spec_word(words, KEY_SITE) &&
                              strcmp(spec_word(words, KEY_SITE), result->disturbed.id) == 0);

        chosen = rank > best ? words : chosen;
        best = MAX(best, rank);
    }
    g_assert(chosen);

    spec_words_t spared = {.fault = chosen->fault};
    bool is_audit = fault_at(chosen->fault)->action == ACTION_CHECK;

    spared.values[KEY_POINT] = chosen->values[KEY_POINT];
    spec_set(&spared, KEY_SITE, "%s",
             is_audit && !spec_has(chosen, KEY_SITE) ? result->site.id
                                                     : spec_word(chosen, KEY_SITE));
    suspect->cause = site_of(suspect, spec_word(chosen, KEY_SITE));

    g_autofree char *text = spec_text(&spared);

    strings_add(&suspect->entry->spared, text);
}

/* Gives the result of the schedule that is left; NULL if the failure does not come again. The
 * matches of wildcards go into it, so that its replay does not rest on the order in which messages
 * come. */
static result_t *isolate(suspect_t *suspect)
{
    const result_t *seen = suspect->result;
    isolation_t isolation = {try_part, suspect, MOST_RUNS_TO_ISOLATE};
    g_autoptr(result_t) isolated = isolate_cause(isolation, &suspect->schedule, seen);
    OWNED_SCHEDULE schedule_t pinned = schedule_copy(&suspect->schedule);
    result_t *repeated = matches_pin(&pinned, &(isolated ? isolated : seen)->coverage)
                             ? try_part(suspect, &pinned)
                             : NULL;

    if (!repeated) {
        return g_steal_pointer(&isolated);
    }
    schedule_clear(&suspect->schedule);
    suspect->schedule = schedule_copy(&pinned);
    return repeated;
}

result_t *cause_find(suspect_t *suspect)
{
    result_t *isolated = isolate(suspect);

    if (isolated) {
        suspect->result = isolated;
        suspect->is_isolated = true;
        blame(suspect);
    }
    return isolated;
}
