/* An executor for unit tests. It launches nothing: a function of the schedule gives the verdict. */
#ifndef CHAOS_RUN_EXECUTOR_FAKE_H
#define CHAOS_RUN_EXECUTOR_FAKE_H

#include "runner/run/executor.h"

#include <string.h>
#include <sys/mman.h>

/* Shared, since a sweep's lanes are processes. */
typedef struct {
    _Atomic int runs, controls;
} fake_counts_t;

#define FAKE_REFUSAL "the launcher refuses"

/* The signature of a failure, FAKE_REFUSAL, or NULL for a pass. */
static const char *(*fake_fails)(const schedule_t *schedule);
static fake_counts_t *fake_counts;

static inline bool fake_has(const schedule_t *schedule, const char *fault)
{
    bool has = false;

    for (size_t i = 0; i < schedule->spec_count; i++) {
        has = has || schedule->specs[i].fault == fault_find(fault);
    }
    return has;
}

static inline void fake_add_site(result_t *result, const char *id, const char *point)
{
    call_site_t *site = PUSH(result->coverage.sites);
    site_role_t *role = PUSH(site->roles);

    site->name = (site_name_t){.id = g_strdup(id), .place = g_strdup(id), .identity = g_strdup(id)};
    site->hits = 3;
    *PUSH(site->ranks) = 0;
    *PUSH(role->ranks) = 0;
    count_raise(&role->hits, point, site->hits);
    count_raise(&role->hits, "call/leave", site->hits);
}

static inline result_t *fake_run(executor_t *executor, const request_t *request)
{
    static const char *const points[] = {"ucp/eager/send", "ucp/eager/recv", "ucp/rndv/ats/send",
                                         "mpi/send/standard", "mpi/wildcard"};
    const schedule_t *schedule = request->schedule;
    result_t *result = g_new0(result_t, 1);

    (void)executor;
    fake_counts->runs++;
    fake_counts->controls += schedule->spec_count == 0;

    const char *signature = fake_fails(schedule);
    if (g_strcmp0(signature, FAKE_REFUSAL) == 0) {
        *result = (result_t){.verdict = VERDICT_UNTESTED, .explanation = g_strdup(signature)};
        schema_fill(&result_schema, result);
        return result;
    }
    *result =
        (result_t){.verdict = signature ? VERDICT_CRASH : VERDICT_PASS,
                   .bug = signature != NULL,
                   .class = schedule->spec_count ? CLASS_LEGAL : CLASS_NONE,
                   .signature = g_strdup(signature),
                   .explanation = g_strdup(signature ? signature : "pass"),
                   .known = g_strdup(signature && strstr(signature, "known") ? "a_scenario" : ""),
                   .dir = g_strdup(request->directory),
                   .np = schedule->np,
                   .fired = (int64_t)schedule->spec_count,
                   .seconds = 0.001};
    for (size_t i = 0; i < schedule->spec_count; i++) {
        *PUSH(result->faults) =
            (fault_report_t){.spec = spec_text(&schedule->specs[i]), .reached = 1, .fired = 1};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
        count_raise(&result->coverage.points, points[i], 100);
    }
    *PUSH(result->coverage.links) = (rank_pair_t){0, 1};
    if (schedule->spec_count == 0) {
        fake_add_site(result, "app+0x10", "mpi/send/standard");
        fake_add_site(result, "app+0x20", "mpi/wildcard");
    }
    schema_fill(&result_schema, result);
    return result;
}

static inline executor_t fake_executor(const char *(*fails)(const schedule_t *schedule))
{
    executor_t executor = executor_create(&(session_options_t){0}, NULL);

    fake_fails = fails;
    fake_counts =
        mmap(NULL, sizeof(*fake_counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    executor.run = fake_run;
    return executor;
}

#endif
