#include "runner/sweep/summarise.h"

#include "runner/base/files.h"
#include "runner/sweep/programs.h"
#include "runner/sweep/store.h"

#include <string.h>

typedef struct {
    summary_t *summary;
    bad_ends_t others;
    strings_t reached, fired;
    int64_t tested, untested;

    /* Of the sweep that is being read. */
    const char *directory;
    const outcome_t *outcome;
    bool logs_findings; /* a line of its log that is a bug, and not dismissed, is a finding */
    double seconds;
} fold_t;

static void add_outcome(tally_t *tally, verdict_t verdict, bool is_bug)
{
    tally->trials++;
    tally->outcomes[verdict]++;
    tally->bugs += is_bug;
}

static fault_row_t *row_of(summary_t *summary, const char *fault)
{
    EACH (row, summary->table) {
        if (strcmp(row->fault, fault) == 0) {
            return row;
        }
    }

    fault_row_t *row = PUSH(summary->table);
    row->fault = g_strdup(fault);
    return row;
}

static tally_t *tally_of(fault_row_t *row, const char *cell)
{
    EACH (each, row->cells) {
        if (strcmp(each->cell, cell) == 0) {
            return &each->tally;
        }
    }

    cell_tally_t *added = PUSH(row->cells);
    added->cell = g_strdup(cell);
    return &added->tally;
}

/* A trial counts once in the row of each fault that it held. */
static void add_to_table(fold_t *fold, const trial_entry_t *entry, bool is_bug)
{
    OWNED_STRINGS strings_t held = {0}, fired = {0};
    bool is_legal = true;

    EACH (fault, entry->faults) {
        g_autofree char *name = g_strndup(fault->spec, strcspn(fault->spec, ":"));

        is_legal = is_legal && fault_find(name) < fault_count() &&
                   fault_at(fault_find(name))->class == CLASS_LEGAL;
        strings_add_once(&held, name);
        if (fault->fired) {
            strings_add(&fired, name);
        }
    }
    fold->untested += is_legal && entry->verdict == VERDICT_UNTESTED;
    fold->tested += fired.count && entry->verdict != VERDICT_UNTESTED;
    EACH (name, held) {
        bool has_fired = strings_has(&fired, *name);
        verdict_t own = !has_fired && entry->verdict != VERDICT_UNTESTED ? VERDICT_NOT_FIRED
                        : entry->verdict == VERDICT_NOT_FIRED            ? VERDICT_PASS
                                                                         : entry->verdict;
        fault_row_t *row = row_of(fold->summary, *name);

        add_outcome(&row->tally, own, is_bug && has_fired);
        add_outcome(tally_of(row, entry->cell), own, is_bug && has_fired);
    }
}

static void add_other(fold_t *fold, const trial_entry_t *entry)
{
    bad_end_t *other = NULL;

    EACH (each, fold->others) {
        other = strcmp(each->signature, entry->signature) == 0 ? each : other;
    }
    if (!other) {
        other = PUSH(fold->others);
        other->signature = g_strdup(entry->signature);
        other->verdict = entry->verdict;
        other->ignored = outcome_ignores(fold->outcome, entry->signature, entry->known);
    }
    other->count++;
    other->bug = other->bug || entry->bug;
    if (*entry->schedule && !other->schedule) {
        other->schedule = g_build_filename(fold->directory, entry->schedule, NULL);
    }
    fold->summary->expected += !entry->bug;
}

/* For one whose own files could not be written, or cannot be read. */
static finding_t *rebuild_finding(fold_t *fold, const trial_entry_t *entry)
{
    finding_t *finding = PUSH(fold->summary->findings);

    *finding =
        (finding_t){.verdict = entry->verdict,
                    .class = CLASS_NONE,
                    .signature = g_strdup(entry->signature),
                    .explanation = g_strdup_printf(
                        "%s\nits files are missing or damaged, so this comes from the "
                        "log: %s, seed %lld",
                        entry->signature, entry->cell, (long long)entry->seed),
                    .known = g_strdup(entry->known),
                    .runs = 1,
                    .reproduced = 1,
                    .ignored = outcome_ignores(fold->outcome, entry->signature, entry->known)};
    EACH (fault, entry->faults) {
        strings_add(&finding->specs, fault->spec);
    }
    return finding;
}

static void add_count(ranks_t *counts, int32_t np)
{
    EACH (count, *counts) {
        np = *count == np ? 0 : np;
    }
    if (np > 0) {
        *PUSH(*counts) = np;
        ranks_sort(counts);
    }
}

static void visit(const trial_entry_t *entry, void *context)
{
    fold_t *fold = context;
    finding_t *finding =
        entry->bug ? finding_with(&fold->summary->findings, entry->signature) : NULL;

    if (!finding && entry->bug && !*entry->dismissed && fold->logs_findings) {
        finding = rebuild_finding(fold, entry);
    }
    fold->seconds = MAX(fold->seconds, entry->at);
    strings_add_all(&fold->reached, &entry->reached);
    strings_add_all(&fold->fired, &entry->fired_at);
    strings_add_once(&fold->summary->cells, entry->cell);
    add_count(&fold->summary->rank_counts, entry->np);
    if (finding) {
        add_count(&finding->shows_at, entry->np);
    }
    if (entry->control) {
        return;
    }
    fold->summary->trials++;
    fold->summary->looped += entry->looped;
    add_to_table(fold, entry, finding != NULL);
    if (finding) {
        finding->count++;
    } else if (verdict_is_bad(entry->verdict)) {
        add_other(fold, entry);
    }
}

/* Stored paths are relative, so that the directory can be moved. */
static void add_finding(fold_t *fold, const finding_t *stored)
{
    finding_t *finding = PUSH(fold->summary->findings);
    g_autofree char *schedule = g_build_filename(stored->dir, SCHEDULE_FILE, NULL);
    g_autofree char *run = g_build_filename(stored->dir, stored->run, NULL);
    g_autofree char *test = g_build_filename(stored->dir, TEST_FILE, NULL);
    problem_t only_the_signature;

    schema_copy(&finding_schema, finding, stored);
    text_replace(&finding->schedule, schedule);
    text_replace(&finding->dir, run);
    text_replace(&finding->test, file_exists(stored->dir, TEST_FILE) ? test : "");
    finding->ignored = outcome_ignores(fold->outcome, finding->signature, finding->known);
    EACH (signature, finding->other_signatures) {
        finding->ignored &= outcome_ignores(fold->outcome, *signature, finding->known);
    }
    if (!*finding->explanation) {
        g_autoptr(result_t) result = result_load(run, &only_the_signature);

        text_replace(&finding->explanation, result ? result->explanation : finding->signature);
    }
}

static void add_ending(summary_t *summary, const outcome_t *outcome)
{
    if (*outcome->untested) {
        text_replace(&summary->untested, outcome->untested);
        strings_add_once(&summary->doubts, outcome->untested);
    }
    if (*outcome->cut_short) {
        strings_add_once(&summary->doubts, outcome->cut_short);
    }
    EACH (doubt, outcome->doubts) {
        strings_add_once(&summary->doubts, *doubt);
    }
    EACH (note, outcome->notes) {
        strings_add_once(&summary->notes, *note);
    }
    summary->budget_needed = MAX(summary->budget_needed, outcome->budget_needed);
    summary->shows_points |= outcome->shows_points;
}

typedef struct {
    sweep_header_t header;
    outcome_t outcome;
    bool has_damage;
} part_t;

static bool open_part(fold_t *fold, part_t *part, const outcome_t *given, problem_t *problem)
{
    summary_t *summary = fold->summary;
    size_t doubts = summary->doubts.count;
    problem_t unreadable;

    if (!schema_load(fold->directory, SWEEP_FILE, &sweep_header_schema, &part->header, problem)) {
        return false;
    }
    if (given) {
        schema_copy(&outcome_schema, &part->outcome, given);
    } else if (!schema_load(fold->directory, OUTCOME_FILE, &outcome_schema, &part->outcome,
                            &unreadable) &&
               part->header.writes_outcome) {
        text_replace(&part->outcome.cut_short,
                     file_exists(fold->directory, OUTCOME_FILE)
                         ? unreadable.text
                         : "the sweep has not finished; if it was ended, go on with --resume");
    }
    fold->outcome = &part->outcome;

    findings_t findings = store_findings(fold->directory, &summary->doubts);
    part->has_damage = summary->doubts.count > doubts;
    EACH (finding, findings) {
        if (!finding_with(&summary->findings, finding->signature)) {
            add_finding(fold, finding);
        }
    }
    findings_clear(&findings);
    add_ending(summary, &part->outcome);
    text_replace(&summary->mode, part->header.definition.mode);
    text_replace(&summary->dir, fold->directory);
    strings_add(&summary->dirs, fold->directory);
    return true;
}

static void doubt_missing_shards(summary_t *summary, const part_t *parts, size_t count)
{
    for (const part_t *part = parts; part < parts + count; part++) {
        const definition_t *definition = &part->header.definition;
        g_autofree bool *is_here =
            g_new0(bool, (size_t)CLAMP(definition->shards, 0, MOST_SHARDS) + 1);
        ranks_t missing = {0};

        for (const part_t *other = parts; other < parts + count; other++) {
            if (definitions_are_equal(definition, &other->header.definition, true)) {
                is_here[CLAMP(other->header.definition.shard, 0,
                              CLAMP(definition->shards, 0, MOST_SHARDS))] = true;
            }
        }
        for (int32_t shard = 1; shard <= MIN(definition->shards, MOST_SHARDS); shard++) {
            if (!is_here[shard]) {
                *PUSH(missing) = shard;
            }
        }

        g_autofree char *list = ranks_text(&missing);
        g_autofree char *doubt =
            g_strdup_printf("shards are missing: %s of %d", list, definition->shards);
        if (missing.count) {
            strings_add_once(&summary->doubts, doubt);
        }
        g_free(missing.items);
    }
}

/* A fault that one shard had no time for may have been tried by another. */
static void list_left_out(summary_t *summary, const part_t *parts, size_t count)
{
    for (const part_t *part = parts; part < parts + count; part++) {
        EACH (fault, part->outcome.left_out) {
            bool is_in_table = false, is_left_by_all = true;

            EACH (row, summary->table) {
                is_in_table = is_in_table || strcmp(row->fault, *fault) == 0;
            }
            for (const part_t *other = parts; other < parts + count; other++) {
                is_left_by_all = is_left_by_all && strings_has(&other->outcome.left_out, *fault);
            }
            if (is_left_by_all || !is_in_table) {
                strings_add_once(&summary->left_out, *fault);
            }
        }
    }
}

static int compare_rows(const void *a, const void *b)
{
    return COMPARE(fault_find(((const fault_row_t *)a)->fault),
                   fault_find(((const fault_row_t *)b)->fault));
}

static void list_points(const fold_t *fold)
{
    point_summary_t *coverage = &fold->summary->coverage;

    EACH (name, fold->reached) {
        point_register(*name);
    }
    for (point_t point = 0; point < point_count(); point++) {
        const char *name = point_info(point)->name;

        strings_add(strings_has(&fold->fired, name)     ? &coverage->fired
                    : strings_has(&fold->reached, name) ? &coverage->only_reached
                                                        : &coverage->never_reached,
                    name);
        if (strings_has(&fold->reached, name)) {
            strings_add(&coverage->reached, name);
        }
    }
}

static void answer(fold_t *fold)
{
    summary_t *summary = fold->summary;
    bool is_red = false;

    EACH (other, fold->others) {
        bad_ends_t *list = other->bug ? &summary->unconfirmed : &summary->excused;

        *PUSH(*list) = *other;
        if (other->bug && !other->ignored) {
            strings_add_format(&summary->doubts, "seen, and not confirmed by a fresh launch: %s",
                               other->signature);
        }
    }
    if (fold->untested) {
        strings_add_format(&summary->doubts, "%lld trials of legal faults got no verdict",
                           (long long)fold->untested);
    }
    if (!fold->tested && !summary->doubts.count) {
        strings_add(&summary->doubts, summary->trials
                                          ? "no fault fired in any trial"
                                          : "no trial ran: the job fails with no fault, reaches "
                                            "none of these faults, or the budget is too short");
    }
    EACH (finding, summary->findings) {
        finding->count = MAX(finding->count, 1); /* a control's, or killed before it was logged */
        is_red = is_red || !finding->ignored;
    }
    summary->answer = is_red                  ? ANSWER_RED
                      : summary->doubts.count ? ANSWER_CANNOT_TELL
                                              : ANSWER_GREEN;
}

/* A shard that is named twice counts once, as its last. The findings of both stand. */
static bool is_named_again(const part_t *part, const part_t *end)
{
    bool is_named = false;

    for (const part_t *later = part + 1; later < end; later++) {
        is_named = is_named || definitions_are_equal(&part->header.definition,
                                                     &later->header.definition, false);
    }
    return is_named;
}

/* Such a line may be of a bug that is mended, or of an earlier release. */
static void list_unmatched(const fold_t *fold, const outcome_t *outcome)
{
    EACH (signature, outcome->ignored) {
        bool is_matched = finding_with(&fold->summary->findings, *signature);

        EACH (other, fold->others) {
            is_matched = is_matched || strcmp(other->signature, *signature) == 0;
        }
        if (!is_matched) {
            strings_add_once(&fold->summary->unmatched, *signature);
        }
    }
}

static void read_log(fold_t *fold, const part_t *part)
{
    fold->outcome = &part->outcome;
    fold->logs_findings = part->header.writes_outcome || part->has_damage;
    fold->seconds = 0;

    size_t damaged = store_read_trials(fold->directory, visit, fold);
    site_coverage_t sites = {0};
    problem_t unreadable;

    /* A sweep of release 0.1 has none. */
    if (!schema_load(fold->directory, SITES_FILE, &site_coverage_schema, &sites, &unreadable) &&
        file_exists(fold->directory, SITES_FILE)) {
        strings_add(&fold->summary->doubts, unreadable.text);
    }
    site_coverage_merge(&fold->summary->sites, &sites);
    schema_clear(&site_coverage_schema, &sites);
    if (damaged) {
        strings_add_format(&fold->summary->doubts, "%zu lines of %s/" TRIALS_FILE " are damaged",
                           damaged, fold->directory);
    }
    fold->summary->seconds += fold->seconds;
}

summary_t *summarise(const strings_t *directories, const outcome_t *outcome, problem_t *problem)
{
    g_autoptr(summary_t) summary = g_new0(summary_t, 1);
    g_autofree part_t *parts = g_new0(part_t, directories->count);
    fold_t fold = {.summary = summary};
    bool is_open = true;

    for (size_t i = 0; i < directories->count && is_open; i++) {
        fold.directory = directories->items[i];
        is_open = open_part(&fold, &parts[i], outcome, problem);
    }
    for (size_t i = 0; i < directories->count && is_open; i++) {
        problem_t other_build;

        fold.directory = directories->items[i];
        if (!is_named_again(&parts[i], parts + directories->count)) {
            read_log(&fold, &parts[i]);
        }
        if (definitions_are_equal(&parts->header.definition, &parts[i].header.definition, true) &&
            !programs_agree(*directories->items, fold.directory, &other_build)) {
            strings_add_once(&summary->doubts, other_build.text);
        }
    }
    if (is_open && !outcome) {
        doubt_missing_shards(summary, parts, directories->count);
    }
    sort(summary->table.items, summary->table.count, sizeof(fault_row_t), compare_rows);
    list_left_out(summary, parts, directories->count);
    list_points(&fold);
    site_coverage_sort(&summary->sites);
    for (size_t i = 0; i < directories->count; i++) {
        list_unmatched(&fold, &parts[i].outcome);
    }
    answer(&fold);
    schema_fill(&summary_schema, summary);
    for (size_t i = 0; i < directories->count; i++) {
        schema_clear(&sweep_header_schema, &parts[i].header);
        schema_clear(&outcome_schema, &parts[i].outcome);
    }
    g_free(fold.others.items);
    strings_clear(&fold.reached);
    strings_clear(&fold.fired);
    return is_open ? g_steal_pointer(&summary) : NULL;
}
