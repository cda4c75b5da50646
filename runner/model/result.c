#include "runner/model/result.h"

#include "runner/base/files.h"

#include <string.h>

const char *const verdict_names[] = {"pass",    "crash",     "hang",     "corrupt", "error",
                                     "timeout", "not_fired", "untested", "running", NULL};
const char *const moment_kind_names[] = {"sent", "received", "fault",     "failure",
                                         "down", "noticed",  "recovered", NULL};

/* clang-format off */
#define SELF fault_report_t
static const schema_t fault_schema = SCHEMA(
    VALUE(spec, 0), VALUE(name, 0), ENUM(class, class_names, 0), VALUE(reached, 0), VALUE(fired, 0),
    VALUE(last_fired, INTERNAL_ONLY));
#undef SELF

#define SELF wait_report_t
static const schema_t wait_schema = SCHEMA(
    VALUE(rank, 0), VALUE(op, 0), VALUE(peer, NULLABLE), VALUE(tag, NULLABLE), VALUE(bytes, 0),
    VALUE(awaiting, 0), VALUE(where, NULLABLE), VALUE(posted_at, OPTIONAL),
    VALUE(operation, NULLABLE), VALUE(queued_requests, 0), VALUE(held_messages, 0),
    VALUE(completions, 0));
#undef SELF

#define SELF stack_group_t
const schema_t stack_group_schema = SCHEMA(
    VALUES(ranks, 0), VALUES(frames, 0), VALUES(locations, 0), VALUE(ending, OPTIONAL),
    VALUE(first, NULLABLE), VALUE(has_culprit, OPTIONAL));
#undef SELF

#define SELF graph_node_t
static const schema_t node_schema = SCHEMA(
    VALUE(op, 0), VALUE(cause, NULLABLE), VALUES(waits_for, 0), VALUES(ranks, 0));
#undef SELF

#define SELF timeline_entry_t
static const schema_t moment_schema = SCHEMA(
    VALUE(rank, 0), VALUE(seconds, 0), ENUM(kind, moment_kind_names, 0), VALUE(what, 0),
    VALUE(peer, NULLABLE));
#undef SELF

#define SELF process_report_t
static const schema_t process_schema = SCHEMA(VALUE(rank, 0), VALUE(host, 0), VALUE(pid, 0));
#undef SELF

#define SELF rank_pair_t
static const schema_t pair_schema = SCHEMA(VALUE(from, 0), VALUE(to, 0));
#undef SELF

#define SELF outage_report_t
static const schema_t outage_schema = SCHEMA(
    VALUE(rank, 0), VALUE(fault, 0), VALUE(began, 0), VALUE(to_notice, NULLABLE),
    VALUE(noticed_by, NULLABLE), VALUE(to_recover, NULLABLE));
#undef SELF

#define SELF rank_coverage_t
static const schema_t rank_coverage_schema = SCHEMA(STRUCTS(points, named_count_schema, 0));
#undef SELF

#define SELF coverage_t
const schema_t coverage_schema = SCHEMA(
    STRUCTS(points, named_count_schema, 0), STRUCTS(pools, named_count_schema, 0), VALUES(fired, 0),
    STRUCTS(links, pair_schema, 0), VALUE(threads, 0), VALUES(preempted, 0), VALUE(preempted_count, 0),
    VALUE(lacks_freedoms, 0),
    STRUCTS(sites, call_site_schema, 0), STRUCTS(matches, match_schema, 0), VALUE(order, 0),
    VALUE(lacks_sites, 0), STRUCTS(ranks, rank_coverage_schema, 0));
#undef SELF

#define SELF repetition_t
static const schema_t repetition_schema = SCHEMA(
    ENUM(verdict, verdict_names, 0), VALUE(signature, 0), VALUE(dir, 0));
#undef SELF

#define SELF inner_job_t
static const schema_t inner_job_schema = SCHEMA(
    VALUE(command, 0), ENUM(verdict, verdict_names, 0), VALUE(signature, 0), VALUE(expected, 0),
    VALUE(dir, 0), VALUE(fired, 0), VALUE(failure, INTERNAL_ONLY));
#undef SELF

#define SELF residue_t
static const schema_t residue_schema = SCHEMA(
    VALUE(output, OPTIONAL), VALUE(memory, OPTIONAL), VALUE(files, OPTIONAL), VALUE(threads, OPTIONAL),
    VALUE(handles, OPTIONAL), VALUE(can_reenter, OPTIONAL), VALUE(left_message, OPTIONAL),
    VALUE(start_seconds, OPTIONAL), VALUES(lines, OPTIONAL));
#undef SELF

#define SELF result_t
const schema_t result_schema = SCHEMA(
    ENUM(verdict, verdict_names, 0), VALUE(bug, 0), ENUM(class, class_names, NULLABLE),
    VALUE(signature, 0), VALUE(explanation, 0), STRUCT(site, site_name_schema, OPTIONAL), STRUCT(disturbed, site_name_schema, OPTIONAL),
    STRUCT(identity, identity_schema, INTERNAL_ONLY),
    VALUE(cause, OPTIONAL), VALUE(guess, OPTIONAL),
    VALUE(known, OPTIONAL), VALUE(job, 0), VALUE(np, 0), VALUE(seed, 0), VALUE(transport, 0),
    VALUE(ucx, 0), VALUE(ucx_version, OPTIONAL), VALUE(seconds, 0), VALUE(report_seconds, OPTIONAL),
    VALUE(eased, 0), VALUE(uses_loop, 0), VALUE(interrupted, OPTIONAL), VALUE(unsaved, OPTIONAL),
    VALUE(fired, 0), STRUCTS(faults, fault_schema, 0), VALUES(fired_before, OPTIONAL),
    VALUES(culprits, 0), STRUCTS(waits, wait_schema, 0), STRUCTS(pending, wait_schema, 0),
    STRUCTS(stacks, stack_group_schema, 0), STRUCTS(graph, node_schema, OPTIONAL),
    STRUCTS(timeline, moment_schema, OPTIONAL), STRUCTS(processes, process_schema, OPTIONAL),
    VALUE(output, 0), VALUE(lost_host, OPTIONAL), VALUES(gdb, 0), VALUES(cores, 0),
    VALUES(notes, 0), VALUE(schedule, OPTIONAL), VALUE(dir, OPTIONAL), VALUE(runs, 0),
    VALUE(reproduced, 0), STRUCTS(results, repetition_schema, OPTIONAL),
    VALUE(looped, INTERNAL_ONLY), VALUE(could_not_start, INTERNAL_ONLY),
    VALUE(lacks_place, INTERNAL_ONLY), VALUE(paused_at, INTERNAL_ONLY),
    STRUCT(coverage, coverage_schema, INTERNAL_ONLY), STRUCT(residue, residue_schema, INTERNAL_ONLY),
    STRUCTS(jobs, inner_job_schema, OPTIONAL), VALUES(doubts, OPTIONAL), VALUE(not_compared, OPTIONAL),
    VALUE(stops_sweep, INTERNAL_ONLY), VALUE(written, INTERNAL_ONLY),
    VALUE(unseen_changes, INTERNAL_ONLY), VALUE(failure, INTERNAL_ONLY),
    STRUCTS(outages, outage_schema, OPTIONAL), VALUE(restarts, OPTIONAL),
    VALUE(awaits_restart, INTERNAL_ONLY), VALUE(stamp, INTERNAL_ONLY), VALUE(launched, INTERNAL_ONLY),
    VALUES(listed, INTERNAL_ONLY), VALUE(aborted, INTERNAL_ONLY),
    VALUE(job_schedule, INTERNAL_ONLY), VALUES(programs, INTERNAL_ONLY));
#undef SELF
/* clang-format on */

void result_free(result_t *result)
{
    if (result) {
        schema_clear(&result_schema, result);
        g_free(result);
    }
}

result_t *result_copy(const result_t *result)
{
    result_t *copy = g_new0(result_t, 1);

    schema_copy(&result_schema, copy, result);
    return copy;
}

result_t *result_load(const char *directory, problem_t *problem)
{
    g_autoptr(result_t) result = g_new0(result_t, 1);
    g_autofree char *schedule = g_build_filename(directory, SCHEDULE_FILE, NULL);

    if (!schema_load(directory, RESULT_FILE, &result_schema, result, problem)) {
        return NULL;
    }
    /* The first verdict, pass, must not stand in for one that is missing or garbled. */
    if (result->verdict == VERDICT_PASS && !g_str_has_prefix(result->explanation, "pass")) {
        fail(problem, "%s/" RESULT_FILE " is damaged: it has no verdict", directory);
        return NULL;
    }
    text_replace(&result->dir, directory);
    if (file_exists(directory, SCHEDULE_FILE)) {
        text_replace(&result->schedule, schedule);
    }
    return g_steal_pointer(&result);
}

int verdict_exit_code(verdict_t verdict, int expected)
{
    if (verdict == VERDICT_NOT_FIRED || verdict == VERDICT_UNTESTED) {
        return EXIT_UNTESTED;
    }
    return (int)verdict == (expected < 0 ? VERDICT_PASS : expected) ? 0 : EXIT_FOUND;
}

void result_conclude(result_t *result, verdict_t verdict, const char *why)
{
    char *explanation = g_strdup_printf("%s: %s", verdict_names[verdict], why);

    g_free(result->explanation);
    result->explanation = explanation;
    result->verdict = verdict;
    result->bug = result->bug && verdict_is_bad(verdict);
    text_replace(&result->signature, verdict_is_bad(verdict) ? explanation : "");
    schema_clear(&identity_schema, &result->identity);
    result->identity = (identity_t){.what = g_strdup(result->signature), .is_general = true};
    schema_fill(&identity_schema, &result->identity);
}

void result_sign(result_t *result, const char *job)
{
    text_replace(&result->identity.what, result->signature);
    text_replace(&result->identity.site, or_empty(result->site.identity));
    text_replace(&result->identity.job, or_empty(job));
    g_free(result->signature);
    result->signature = identity_signature(&result->identity);
}

identity_t result_identity(const result_t *result)
{
    identity_t identity = {0};

    schema_copy(&identity_schema, &identity, &result->identity);
    if (!*or_empty(identity.what)) {
        text_replace(&identity.what, result->signature);
    }
    schema_fill(&identity_schema, &identity);
    return identity;
}

static bool has_link(const coverage_t *coverage, rank_pair_t wanted)
{
    bool has = false;

    EACH (link, coverage->links) {
        has = has || (link->from == wanted.from && link->to == wanted.to);
    }
    return has;
}

void coverage_merge(coverage_t *coverage, const coverage_t *more)
{
    EACH (point, more->points) {
        count_raise(&coverage->points, point->name, point->count);
    }
    EACH (pool, more->pools) {
        count_raise(&coverage->pools, pool->name, pool->count);
    }
    EACH (point, more->fired) {
        strings_add_once(&coverage->fired, *point);
    }
    EACH (link, more->links) {
        if (!has_link(coverage, *link)) {
            *PUSH(coverage->links) = *link;
        }
    }
    EACH (site, more->sites) {
        call_sites_merge(&coverage->sites, NULL, site);
    }
    EACH (match, more->matches) {
        schema_copy(&match_schema, PUSH(coverage->matches), match);
    }
    coverage->order ^= more->order;
    coverage->lacks_sites = coverage->lacks_sites || more->lacks_sites;
    coverage->threads = MAX(coverage->threads, more->threads);
    coverage->lacks_freedoms = coverage->lacks_freedoms || more->lacks_freedoms;
}
