/* Folds the logs of one sweep, or of its shards, into one summary. */
#include "runner/base/files.h"
#include "runner/diagnose/result.h"
#include "runner/sweep/store.h"

#include <string.h>

typedef struct {
    const char *directory;
    json_t *summary;
    json_t *findings, *others; /* by signature */
    json_t *rows;              /* by fault */
    json_t *reached, *fired;
    double seconds;
} fold_t;

static void count(json_t *object, const char *key)
{
    put_int(object, key, get_int(object, key) + 1);
}

static void add_outcome(json_t *holder, const char *verdict, bool is_bug)
{
    count(holder, "trials");
    count(put_object(holder, "outcomes"), verdict);
    put_int(holder, "bugs", get_int(holder, "bugs") + is_bug);
}

/* A trial counts once in the row of each fault that it held. */
static void add_to_table(fold_t *fold, const json_t *entry, bool is_bug)
{
    OWNED_JSON *has_fired = json_object();
    verdict_t verdict = verdict_of(entry);
    const char *name;
    json_t *fired;

    EACH (fault, get(entry, "faults")) {
        OWNED char *key = text_format("%.*s", (int)strcspn(get_text(fault, "spec"), ":"),
                                      get_text(fault, "spec"));
        put_bool(has_fired, key, get_bool(has_fired, key) || get_int(fault, "fired") > 0);
    }
    json_object_foreach (has_fired, name, fired) {
        verdict_t own = !json_is_true(fired) && verdict != VERDICT_UNTESTED ? VERDICT_NOT_FIRED
                        : verdict == VERDICT_NOT_FIRED                      ? VERDICT_PASS
                                                                            : verdict;
        json_t *row = put_object(fold->rows, name);
        put_text(row, "fault", name);
        add_outcome(row, verdict_names[own], is_bug && json_is_true(fired));
        add_outcome(put_object(put_object(row, "cells"), get_text(entry, "cell")),
                    verdict_names[own], is_bug && json_is_true(fired));
    }
}

static void add_other(fold_t *fold, const json_t *entry)
{
    json_t *other = put_object(fold->others, get_text(entry, "signature"));

    count(other, "count");
    put_text(other, "signature", get_text(entry, "signature"));
    put_text(other, "verdict", get_text(entry, "verdict"));
    put_bool(other, "bug", get_bool(other, "bug") || get_bool(entry, "bug"));
    if (get(entry, "schedule") && !get(other, "schedule")) {
        OWNED char *path = text_format("%s/%s", fold->directory, get_text(entry, "schedule"));
        put_text(other, "schedule", path);
    }
}

static void add_names(json_t *set, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        put_bool(set, text_at(names, i), true);
    }
}

static void visit(const json_t *entry, void *context)
{
    fold_t *fold = context;
    json_t *finding =
        get_bool(entry, "bug") ? get(fold->findings, get_text(entry, "signature")) : NULL;

    fold->seconds = get_real(entry, "at") > fold->seconds ? get_real(entry, "at") : fold->seconds;
    add_names(fold->reached, get(entry, "reached"));
    add_names(fold->fired, get(entry, "fired_at"));
    if (!has_text(get(fold->summary, "cells"), get_text(entry, "cell"))) {
        add_text(put_array(fold->summary, "cells"), get_text(entry, "cell"));
    }
    if (get_bool(entry, "control")) {
        return;
    }
    count(fold->summary, "trials");
    put_int(fold->summary, "looped", get_int(fold->summary, "looped") + get_bool(entry, "looped"));
    add_to_table(fold, entry, finding != NULL);
    if (finding) {
        count(finding, "count");
    } else if (verdict_is_bad(verdict_of(entry))) {
        put_int(fold->summary, "expected",
                get_int(fold->summary, "expected") + !get_bool(entry, "bug"));
        add_other(fold, entry);
    }
}

/* Stored paths are relative, so that the directory can be moved. */
static void add_findings(fold_t *fold, const char *directory)
{
    OWNED_JSON *findings = store_findings(directory);

    EACH (finding, findings) {
        OWNED char *home = text_copy(get_text(finding, "dir"));
        OWNED char *schedule = text_format("%s/" SCHEDULE_FILE, home);
        OWNED char *run = text_format("%s/%s", home, get_text(finding, "run"));
        OWNED char *test = text_format("%s/" TEST_FILE, home);

        if (!get(fold->findings, get_text(finding, "signature"))) {
            put_text(finding, "schedule", schedule);
            put_text(finding, "dir", run);
            put_text(finding, "test", file_exists(home, TEST_FILE) ? test : "");
            put_int(finding, "count", 0);
            json_object_set(fold->findings, get_text(finding, "signature"), finding);
            json_array_append(get(fold->summary, "findings"), finding);
        }
    }
}

static void finish(fold_t *fold)
{
    json_t *coverage = put_object(fold->summary, "coverage"), *value;
    const char *key;

    for (size_t i = 0; i < fault_count(); i++) {
        json_array_append(put_array(fold->summary, "table"), get(fold->rows, fault_at(i)->name));
    }
    json_object_foreach (fold->others, key, value) {
        json_array_append(get(fold->summary, get_bool(value, "bug") ? "unconfirmed" : "excused"),
                          value);
    }
    put_array(coverage, "fired");
    put_array(coverage, "only_reached");
    put_array(coverage, "never_reached");
    for (point_t point = 0; point < POINT_COUNT; point++) {
        const char *name = point_table[point].name;
        add_text(get(coverage, get(fold->fired, name)     ? "fired"
                               : get(fold->reached, name) ? "only_reached"
                                                          : "never_reached"),
                 name);
        if (get(fold->reached, name)) {
            add_text(put_array(coverage, "reached"), name);
        }
    }
    EACH (finding, get(fold->summary, "findings")) {
        if (get_int(finding, "count") == 0) {
            put_int(finding, "count", 1); /* killed before its trial was logged */
        }
    }
}

json_t *store_summarise(const strings_t *directories, problem_t *problem)
{
    OWNED_JSON *summary =
        json_pack("{sisisfs[]s[]s[]s[]si}", "format", RESULT_FORMAT, "trials", 0, "seconds", 0.0,
                  "findings", "unconfirmed", "excused", "notes", "expected", 0);
    OWNED_JSON *sets = json_object();
    fold_t fold = {.summary = summary,
                   .findings = put_object(sets, "findings"),
                   .others = put_object(sets, "others"),
                   .rows = put_object(sets, "rows"),
                   .reached = put_object(sets, "reached"),
                   .fired = put_object(sets, "fired")};

    for (size_t i = 0; i < directories->count; i++) {
        OWNED_JSON *header = json_open(directories->items[i], SWEEP_FILE, problem);
        if (!header) {
            return NULL;
        }
        put_text(summary, "mode", get_text(get(header, "definition"), "mode"));
        put_text(summary, "dir", directories->items[i]);
        add_text(put_array(summary, "dirs"), directories->items[i]);
        add_findings(&fold, directories->items[i]);
    }
    for (size_t i = 0; i < directories->count; i++) {
        fold.directory = directories->items[i];
        fold.seconds = 0;
        store_read_trials(fold.directory, visit, &fold);
        put_real(summary, "seconds", get_real(summary, "seconds") + fold.seconds);
    }
    finish(&fold);
    return json_incref(summary);
}
