#include "runner/model/sweep.h"

#include <string.h>

static const char *const answer_names[] = {"green", "red", "cannot_tell", NULL};

/* clang-format off */
#define SELF definition_t
const schema_t definition_schema = SCHEMA(
    VALUE(mode, 0), VALUE(schedule, 0), VALUES(jobs, 0), VALUES(np, 0), VALUES(transports, 0),
    VALUES(classes, 0), VALUE(shard, 0), VALUE(shards, 0));
#undef SELF

#define SELF sweep_header_t
const schema_t sweep_header_schema = SCHEMA(
    STRUCT(definition, definition_schema, 0), VALUE(writes_outcome, 0));
#undef SELF

#define SELF logged_fault_t
static const schema_t logged_fault_schema = SCHEMA(VALUE(spec, 0), VALUE(fired, 0));
#undef SELF

#define SELF trial_entry_t
const schema_t trial_entry_schema = SCHEMA(
    VALUE(index, 0), VALUE(cell, 0), ENUM(verdict, verdict_names, 0), VALUE(bug, 0),
    VALUE(signature, 0), VALUE(known, OPTIONAL), VALUE(dismissed, OPTIONAL), VALUE(fired, 0),
    VALUE(seconds, 0), VALUE(seed, 0), VALUE(looped, 0), VALUE(control, OPTIONAL), VALUE(first_pass, OPTIONAL),
    STRUCTS(faults, logged_fault_schema, OPTIONAL), VALUES(reached, OPTIONAL),
    VALUES(fired_at, OPTIONAL), VALUE(schedule, OPTIONAL), VALUES(spared, OPTIONAL),
    STRUCTS(shortfalls, shortfall_schema, OPTIONAL), VALUE(np, OPTIONAL), VALUE(at, 0));
#undef SELF

#define SELF finding_t
const schema_t finding_schema = SCHEMA(
    ENUM(verdict, verdict_names, 0), VALUE(signature, 0), VALUE(explanation, 0),
    STRUCT(site, site_name_schema, OPTIONAL),
    VALUES(other_signatures, OPTIONAL), VALUES(other_sites, OPTIONAL),
    STRUCT(identity, identity_schema, OPTIONAL), VALUE(known, NULLABLE), ENUM(class, class_names, NULLABLE), VALUE(job, 0), VALUES(specs, 0),
    VALUE(np, 0), VALUE(runs, 0), VALUE(reproduced, 0), VALUE(control_runs, 0),
    VALUE(control_failures, 0), VALUE(refined, 0), VALUE(shrunk, 0), VALUE(run, 0),
    VALUE(dir, OPTIONAL), VALUE(schedule, OPTIONAL), VALUE(test, 0), VALUE(count, OPTIONAL), VALUES(shows_at, OPTIONAL),
    VALUE(ignored, 0));
#undef SELF

#define SELF outcome_t
const schema_t outcome_schema = SCHEMA(
    VALUE(untested, 0), VALUE(cut_short, 0), VALUES(left_out, 0), VALUE(budget_needed, 0),
    VALUES(notes, 0), VALUE(ignores_known, 0), VALUES(ignored, 0),
    VALUES(doubts, OPTIONAL),
    VALUE(shows_points, OPTIONAL));
#undef SELF

#define TALLY_FIELDS \
    {"trials", offsetof(SELF, tally.trials), FIELD_INT64, 0, NULL, NULL}, \
    {"outcomes", offsetof(SELF, tally.outcomes), FIELD_COUNTS, 0, NULL, verdict_names}, \
    {"bugs", offsetof(SELF, tally.bugs), FIELD_INT64, 0, NULL, NULL}

#define SELF cell_tally_t
static const schema_t cell_schema = SCHEMA(VALUE(cell, 0), TALLY_FIELDS);
#undef SELF

#define SELF fault_row_t
static const schema_t row_schema = SCHEMA(
    VALUE(fault, 0), TALLY_FIELDS, STRUCTS(cells, cell_schema, KEYED));
#undef SELF

#define SELF bad_end_t
static const schema_t bad_end_schema = SCHEMA(
    VALUE(count, 0), VALUE(signature, 0), ENUM(verdict, verdict_names, 0), VALUE(bug, 0),
    VALUE(ignored, OPTIONAL), VALUE(schedule, OPTIONAL));
#undef SELF

#define SELF point_summary_t
static const schema_t points_schema = SCHEMA(
    VALUES(fired, 0), VALUES(only_reached, 0), VALUES(never_reached, 0), VALUES(reached, 0));
#undef SELF

#define SELF summary_t
const schema_t summary_schema = SCHEMA(
    ENUM(answer, answer_names, 0), VALUES(doubts, 0), VALUE(untested, OPTIONAL), VALUE(trials, 0),
    VALUE(looped, 0), VALUE(seconds, 0), STRUCTS(findings, finding_schema, 0),
    STRUCTS(unconfirmed, bad_end_schema, 0), STRUCTS(excused, bad_end_schema, 0),
    VALUE(expected, 0), VALUES(left_out, 0), VALUE(budget_needed, OPTIONAL), VALUES(notes, 0),
    VALUE(mode, 0), VALUE(dir, 0), VALUES(unmatched, OPTIONAL), VALUES(dirs, 0), VALUES(cells, 0), VALUES(rank_counts, OPTIONAL), STRUCTS(table, row_schema, 0),
    STRUCT(sites, site_coverage_schema, 0),
    STRUCT(coverage, points_schema, 0));
#undef SELF
/* clang-format on */

void summary_free(summary_t *summary)
{
    if (summary) {
        schema_clear(&summary_schema, summary);
        g_free(summary);
    }
}

int answer_exit_code(answer_t answer)
{
    return answer == ANSWER_GREEN ? 0 : answer == ANSWER_RED ? EXIT_FOUND : EXIT_UNTESTED;
}

void findings_clear(findings_t *findings)
{
    EACH (finding, *findings) {
        schema_clear(&finding_schema, finding);
    }
    g_free(findings->items);
    *findings = (findings_t){0};
}

bool definitions_are_equal(const definition_t *a, const definition_t *b, bool any_shard)
{
    definition_t other = *b;

    other.shard = any_shard ? a->shard : b->shard;

    g_autofree char *first = schema_write(&definition_schema, a, STYLE_LINE);
    g_autofree char *second = schema_write(&definition_schema, &other, STYLE_LINE);
    return strcmp(first, second) == 0;
}

bool outcome_ignores(const outcome_t *outcome, const char *signature, const char *known)
{
    return (outcome->ignores_known && *known) || strings_has(&outcome->ignored, signature);
}

finding_t *finding_with(const findings_t *findings, const char *signature)
{
    EACH (finding, *findings) {
        if (strcmp(finding->signature, signature) == 0 ||
            strings_has(&finding->other_signatures, signature)) {
            return finding;
        }
    }
    return NULL;
}
