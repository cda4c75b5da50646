#include "runner/diagnose/assumption.h"
#include "runner/diagnose/collectives.h"

static const remark_t *remark_of(const scene_t *scene, int32_t rank, remark_kind_t kind)
{
    const remark_t *remark = &scene->ranks[rank]->rank.head.remarks[kind];

    return remark->time ? remark : NULL;
}

static void add_call(const scene_t *scene, const char *lead, const remark_t *remark, int32_t rank,
                     char **text)
{
    g_autofree char *site = scene->name_site && *remark->module
                                ? scene->name_site(remark->module, remark->offset, false)
                                : NULL;

    text_append(text, "\n%s%s of rank %d%s%s", lead, remark->call, rank,
                site && *site ? ", at " : "", or_empty(site));
}

static bool add_violation(const scene_t *scene, result_t *result)
{
    int32_t rank = result->culprits.count ? result->culprits.items[0] : NO_PEER;
    const remark_t *violation = rank == NO_PEER ? NULL : remark_of(scene, rank, REMARK_VIOLATION);

    if (!violation) {
        return false;
    }
    if (*violation->module) {
        add_call(scene, "the standard forbids this; the operation is the ", violation, rank,
                 &result->explanation);
    }
    if (remark_of(scene, rank, REMARK_COUNTERPART)) {
        add_call(scene, "the other is the ", remark_of(scene, rank, REMARK_COUNTERPART), rank,
                 &result->explanation);
    }
    text_append(&result->explanation, "\nusual fix: %s", violation->text);
    return true;
}

/* From a sanitizer's report of memory that was used after that. */
static void add_free(const scene_t *scene, result_t *result)
{
    int32_t rank = result->culprits.count ? result->culprits.items[0] : NO_PEER;
    const remark_t *freed = rank == NO_PEER ? NULL : remark_of(scene, rank, REMARK_COUNTERPART);

    if (freed && !remark_of(scene, rank, REMARK_VIOLATION) && scene->name_site && *freed->module) {
        g_autofree char *site = scene->name_site(freed->module, freed->offset, false);

        text_append(&result->explanation, "\nthat memory was freed at %s", site);
    }
}

static const fault_t *fault_of(const scene_t *scene, const remark_t *remark)
{
    return remark && remark->spec < scene->plan->spec_count
               ? fault_at(scene->plan->specs[remark->spec].fault)
               : NULL;
}

static bool holds_put(const scene_t *scene, int32_t rank)
{
    return scene->ranks[rank]->rank.head.flags & RANK_HOLDS_PUT;
}

/* One that still holds a put, then a culprit, then whichever a fault acted on last. */
static int32_t most_telling_rank(const scene_t *scene, const result_t *result)
{
    int32_t best = NO_PEER;
    double highest = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const remark_t *remark = remark_of(scene, rank, REMARK_FREEDOM);
        bool is_culprit = result->culprits.count && result->culprits.items[0] == rank;

        if (fault_of(scene, remark) && fault_of(scene, remark)->assumption) {
            double score =
                snapshot_seconds(scene->ranks[rank], remark->time) + (holds_put(scene, rank) ? 2e9
                                                                      : is_culprit           ? 1e9
                                                                                             : 0);

            best = best == NO_PEER || score > highest ? rank : best;
            highest = best == rank ? score : highest;
        }
    }
    return best;
}

static void add_meanwhile(const scene_t *scene, int32_t late, char **text)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];

        if (rank != late && snapshot->count.threads && call_is_mpi(snapshot->threads->call) &&
            !snapshot->threads->paused_until) {
            text_append(text, "; rank %d was already in %s", rank,
                        call_name(snapshot->threads->call));
            return;
        }
    }
}

/* That explains the failure better than whatever delay brought it about. */
static bool add_overlap_remedy(const scene_t *scene, result_t *result)
{
    for (int32_t rank = 0; rank < scene->np; rank++) {
        g_autofree char *overlap = collectives_overlap(scene, rank);

        if (overlap) {
            text_append(&result->explanation,
                        "\nusual fix: order the threads' collectives, or duplicate a communicator "
                        "for each before they start");
            return true;
        }
    }
    return false;
}

/* A culprit's latest pause at a place in the code, or else any rank's. */
static void add_pause(const scene_t *scene, result_t *result)
{
    int32_t rank = result->culprits.count ? result->culprits.items[0] : 0;

    for (int32_t i = 0; i < scene->np && !remark_of(scene, rank, REMARK_PAUSE); i++) {
        rank = i;
    }

    const remark_t *pause =
        scene_has_rank(scene, rank) ? remark_of(scene, rank, REMARK_PAUSE) : NULL;
    if (pause && scene->name_site) {
        g_autofree char *place = scene->name_site(pause->module, pause->offset, true);

        text_append(&result->explanation,
                    "\na thread of rank %d was last paused in %s\nmeanwhile %s", rank, place,
                    pause->text);
        g_free(result->paused_at);
        result->paused_at = scene->name_site(pause->module, pause->offset, false);
    }
}

void explain_assumption(const scene_t *scene, result_t *result)
{
    int32_t rank = most_telling_rank(scene, result);
    size_t faults = 0;

    add_free(scene, result);
    add_pause(scene, result);
    if (*result->known || add_violation(scene, result) || add_overlap_remedy(scene, result) ||
        rank == NO_PEER || result->class != CLASS_LEGAL) {
        return;
    }
    EACH (each, result->faults) {
        faults += each->fired && fault_at(fault_find(each->name))->action != ACTION_CHECK;
    }

    const remark_t *remark = remark_of(scene, rank, REMARK_FREEDOM);
    const fault_t *fault = fault_of(scene, remark);
    g_autofree char *lead = g_strdup_printf("%s last acted on the ", fault->name);

    text_append(&result->explanation, "\n%s: %s",
                faults > 1 ? "a guess at the assumption that broke, since several faults fired"
                           : "the assumption that broke",
                fault->assumption);
    add_call(scene, lead, remark, rank, &result->explanation);
    text_append(&result->explanation, "%s%s", *remark->text ? ": " : "", remark->text);
    if (fault->action == ACTION_PAUSE && result->verdict != VERDICT_HANG) {
        add_meanwhile(scene, rank, &result->explanation);
    }
    if (holds_put(scene, rank) && result->culprits.count == 1) {
        text_append(&result->explanation, "; it had not reached its target");
        result->culprits.items[0] = rank;
    }
    text_append(&result->explanation, "\nusual fix: %s", fault->remedy);
}
