#include "runner/diagnose/assumption.h"
#include "runner/diagnose/collectives.h"
#include "runner/diagnose/site.h"

static const remark_t *remark_of(const scene_t *scene, int32_t rank, remark_kind_t kind)
{
    const remark_t *remark = &scene->ranks[rank]->rank.head.remarks[kind];

    return remark->time ? remark : NULL;
}

static void add_call(const scene_t *scene, const char *lead, remark_kind_t kind, int32_t rank,
                     char **text)
{
    site_name_t site = {0};

    site_of_remark(scene, rank, kind, &site);
    text_append(text, "\n%s", lead);
    site_name_append(&site, remark_of(scene, rank, kind)->call, rank, text);
    schema_clear(&site_name_schema, &site);
}

static bool add_violation(const scene_t *scene, result_t *result)
{
    static const char *const leads[BREACH_COUNT] = {
        [BREACH_FORBIDDEN] = "the standard forbids this; the operation is the ",
        [BREACH_UNRECEIVED] = "the standard forbids this; the operation is the ",
        [BREACH_THREAD_LEVEL] = "the assumption that broke: the library takes calls from any "
                                "thread, whatever level it gave\nthe call is the ",
        [BREACH_EXHAUSTS] =
            "the assumption that broke: the library never runs out of them\nthey come from the "};
    int32_t rank = result->culprits.count ? result->culprits.items[0] : NO_PEER;
    const remark_t *violation = rank == NO_PEER ? NULL : remark_of(scene, rank, REMARK_VIOLATION);

    if (!violation) {
        return false;
    }
    if (*violation->module) {
        add_call(scene, leads[violation->spec < BREACH_COUNT ? violation->spec : 0],
                 REMARK_VIOLATION, rank, &result->explanation);
    }
    if (remark_of(scene, rank, REMARK_COUNTERPART)) {
        add_call(scene, "the other is the ", REMARK_COUNTERPART, rank, &result->explanation);
    }
    /* The rest of its message is particulars, which a signature leaves out. */
    text_append(&result->explanation, "%s\nusual fix: %s",
                or_empty(strchr(scene->ranks[rank]->rank.head.ending.message, '\n')),
                violation->text);
    return true;
}

/* From a sanitizer's report of memory that was used after that. */
static void add_free(const scene_t *scene, result_t *result)
{
    int32_t rank = result->culprits.count ? result->culprits.items[0] : NO_PEER;
    const remark_t *freed = rank == NO_PEER ? NULL : remark_of(scene, rank, REMARK_COUNTERPART);

    const ending_t *ending = freed ? &scene->ranks[rank]->rank.head.ending : NULL;

    if (freed && ending->kind == END_SIGNAL && !ending->code && scene->name_site &&
        *freed->module) {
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

/* It acts on no one call. */
static void add_hosts(result_t *result)
{
    const fault_t *fault = fault_at(fault_find("split_hosts"));

    EACH (each, result->faults) {
        if (each->fired && fault_at(fault_find(each->name)) == fault) {
            text_append(&result->explanation,
                        "\na guess at the assumption that broke: %s\nusual fix: %s",
                        fault->assumption, fault->remedy);
        }
    }
}

/* The call of another rank that used the file while this one was held. */
static bool add_file_race(const scene_t *scene, int32_t held, char **text)
{
    const remark_t *hold = remark_of(scene, held, REMARK_FREEDOM);

    for (int32_t rank = 0; *hold->text && rank < scene->np; rank++) {
        const remark_t *other = rank == held ? NULL : remark_of(scene, rank, REMARK_COUNTERPART);

        if (other && g_str_has_prefix(other->text, hold->text)) {
            add_call(scene, "meanwhile came the ", REMARK_COUNTERPART, rank, text);
            text_append(text, ": %s", other->text);
            return true;
        }
    }
    return false;
}

void explain_assumption(const scene_t *scene, result_t *result)
{
    int32_t rank = most_telling_rank(scene, result);
    bool has_others = false;

    add_free(scene, result);
    add_pause(scene, result);
    if (*result->known || result->is_explained || add_violation(scene, result) ||
        add_overlap_remedy(scene, result) || result->class != CLASS_LEGAL) {
        return;
    }
    if (rank == NO_PEER) {
        add_hosts(result);
        return;
    }
    const remark_t *remark = remark_of(scene, rank, REMARK_FREEDOM);
    const fault_t *fault = fault_of(scene, remark);
    bool has_site = *scene->plan->specs[remark->spec].sites;
    g_autofree char *lead =
        g_strdup_printf("%s %sacted on the ", fault->name, has_site ? "" : "last ");

    /* The matches of several wildcards are one fault. */
    EACH (each, result->faults) {
        const fault_t *other = fault_at(fault_find(each->name));

        has_others = has_others || (each->fired && other->action != ACTION_CHECK &&
                                    each != &result->faults.items[remark->spec] &&
                                    (other != fault || fault->action != ACTION_STEER));
    }
    text_append(&result->explanation, "\n%s: %s",
                has_others ? "a guess at the assumption that broke, since several faults fired"
                           : "the assumption that broke",
                fault->assumption);
    site_of_remark(scene, rank, REMARK_FREEDOM, &result->disturbed);
    add_call(scene, lead, REMARK_FREEDOM, rank, &result->explanation);
    text_append(&result->explanation, "%s%s", *remark->text ? ": " : "", remark->text);
    if (fault->action == ACTION_PAUSE && !add_file_race(scene, rank, &result->explanation) &&
        result->verdict != VERDICT_HANG) {
        add_meanwhile(scene, rank, &result->explanation);
    }
    if (holds_put(scene, rank) && result->culprits.count == 1) {
        text_append(&result->explanation, "; it had not reached its target");
        result->culprits.items[0] = rank;
    }
    text_append(&result->explanation, "\nusual fix: %s", fault->remedy);
}
