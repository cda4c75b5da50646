#include "runner/diagnose/diagnose.h"

#include "runner/diagnose/judge.h"
#include "runner/diagnose/recovery.h"

static result_t *result_create(const schedule_t *schedule)
{
    result_t *result = g_new0(result_t, 1);

    *result = (result_t){
        .verdict = VERDICT_UNTESTED,
        .class = CLASS_NONE,
        .job = schedule->job ? g_strdup(schedule->job) : strings_shell_line(&schedule->argv),
        .np = schedule->np == UNSET ? 0 : schedule->np,
        .seed = schedule->seed,
        .transport =
            g_strdup(schedule->transport == UNSET ? "" : transport_names[schedule->transport]),
        .ucx = g_strdup(schedule->ucx == UNSET ? "" : ucx_mode_names[schedule->ucx])};
    for (const spec_words_t *words = schedule->specs;
         words && words < schedule->specs + schedule->spec_count; words++) {
        *PUSH(result->faults) = (fault_report_t){.spec = spec_text(words),
                                                 .name = g_strdup(fault_at(words->fault)->name),
                                                 .class = spec_class(words)};
    }
    return result;
}

result_t *result_untested(const schedule_t *schedule, const char *why)
{
    result_t *result = result_create(schedule);

    result->explanation = g_strdup_printf("%s: %s", verdict_names[VERDICT_UNTESTED], why);
    schema_fill(&result_schema, result);
    return result;
}

static double last_firing(const scene_t *scene, size_t spec)
{
    double last = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        const snapshot_t *snapshot = scene->ranks[rank];

        for (size_t i = 0; i < snapshot->count.firings; i++) {
            last = snapshot->firings[i].spec == spec
                       ? MAX(last, snapshot_seconds(snapshot, snapshot->firings[i].time))
                       : last;
        }
    }
    return last;
}

static void count_firings(const scene_t *scene, result_t *result)
{
    for (size_t i = 0; i < scene->plan->spec_count; i++) {
        const fault_t *fault = fault_at(scene->plan->specs[i].fault);
        bool is_asked = i < scene->schedule->spec_count;
        uint64_t reached = 0, fired = 0;

        for (int32_t rank = 0; rank < scene->np; rank++) {
            if (i < scene->ranks[rank]->count.counters) {
                reached += scene->ranks[rank]->counters[i].reached;
                fired += scene->ranks[rank]->counters[i].fired;
            }
        }
        if (scene->earlier && is_asked) {
            reached += (uint64_t)scene->earlier->faults.items[i].reached;
            fired += (uint64_t)scene->earlier->faults.items[i].fired;
        }
        if (!is_asked && !fired) {
            continue;
        }

        fault_report_t *entry = is_asked ? &result->faults.items[i] : PUSH(result->faults);
        if (!is_asked) {
            *entry = (fault_report_t){.spec = g_strdup(fault->name),
                                      .name = g_strdup(fault->name),
                                      .class = fault->class};
        }
        /* A record that was scribbled on may hold anything. */
        entry->last_fired = last_firing(scene, i);
        entry->reached = (int64_t)(reached & INT64_MAX);
        entry->fired = (int64_t)(fired & INT64_MAX);
        result->fired = (int64_t)(((uint64_t)result->fired + fired) & INT64_MAX);
        result->class = fired ? MAX(result->class, entry->class) : result->class;
    }
}

static void add_observations(const scene_t *scene, result_t *result)
{
    uint32_t flags = 0;

    result->np = scene->np;
    result->seconds = scene->seconds;
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;

        flags |= head->flags;
        if (head->ucx_version[0] && !result->ucx_version) {
            result->ucx_version = g_strdup(head->ucx_version);
        }
    }
    if (scene->schedule->ucx == UCX_AUTO) {
        text_replace(&result->ucx,
                     ucx_mode_names[flags & RANK_HAS_WORKER && !(flags & RANK_INSTRUMENTED)
                                        ? UCX_SYSTEM
                                        : UCX_INSTRUMENTED]);
    }
    result->eased = flags & RANK_EASED;
    result->uses_loop = flags & RANK_USES_LOOP;
    result->interrupted = scene->stop == STOP_INTERRUPTED;
    if (flags & RANK_OP_OVERFLOW && scene->stop == STOP_HANG) {
        strings_add(&result->notes, "a rank had more requests pending than its record can list");
    }
    if (flags & RANK_UCX_UNTESTED) {
        strings_add_format(&result->notes,
                           "UCX %s is later than any that chaos was tested on; it was used after a "
                           "check of its addresses' layout",
                           or_empty(result->ucx_version));
    }
    strings_add_all(&result->notes, &scene->evidence.notes);
}

/* A hang has no stack that failed, and different errors can lose a message in
 * the same way. The error that went before tells those bugs apart. */
static void qualify_signature(result_t *result)
{
    EACH (fault, result->faults) {
        if (fault->fired && fault->class == CLASS_FAILURE) {
            text_append(&result->signature, " after %s", fault->name);
            return;
        }
    }
}

/* The program's own check fails then, so only this tells Open MPI's bug from one of its own. */
static void qualify_stale_swap(const scene_t *scene, result_t *result)
{
    uint32_t flags = 0;

    for (int32_t rank = 0; rank < scene->np; rank++) {
        flags |= scene->ranks[rank]->rank.head.flags;
    }
    if (flags & RANK_SWAPS && flags & RANK_PUT_OVERTOOK) {
        text_append(&result->signature, " after a put overtook the get of a swap");
    }
}

result_t *result_diagnose(const scene_t *scene)
{
    result_t *result = result_create(scene->schedule);

    add_observations(scene, result);
    count_firings(scene, result);
    judge(scene, result);
    result->awaits_restart = judge_needs_restart(scene, result);
    result->bug = !result->awaits_restart && judge_is_bug(scene, result);
    recovery_add_outages(scene, result);
    /* An end that no rank is known for, as from a script around the ranks. */
    result->identity.is_general |= result->verdict == VERDICT_ERROR && !result->culprits.count;
    if (result->verdict == VERDICT_HANG && result->bug) {
        qualify_signature(result);
    } else if (result->bug && result->class == CLASS_LEGAL) {
        qualify_stale_swap(scene, result);
    }
    schema_fill(&result_schema, result);
    return result;
}
