#include "runner/sweep/findings.h"

#include "runner/base/files.h"
#include "runner/base/interrupts.h"
#include "runner/report/report.h"
#include "runner/sweep/store.h"

#include <stdlib.h>

enum { CONFIRMING_LAUNCHES = 3 };

static bool save_test(const char *home, const json_t *result, problem_t *problem)
{
    OWNED char *path = text_format("%s/" TEST_FILE, home);
    OWNED char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    report_bats(out, result);
    fclose(out);
    return file_write(path, text, size, problem);
}

/* finding.json goes last: a finding exists once it does. */
static bool save(const char *home, json_t *finding, const schedule_t *schedule,
                 const json_t *result)
{
    OWNED char *schedule_path = text_format("%s/" SCHEDULE_FILE, home);
    OWNED char *path = text_format("%s/" FINDING_FILE, home);
    problem_t full_disk; /* the log's next line reports it */

    json_object_del(finding, "dir");
    json_array_clear(put_array(finding, "specs"));
    for (size_t i = 0; i < schedule->spec_count; i++) {
        OWNED char *text = spec_text(&schedule->specs[i]);
        add_text(get(finding, "specs"), text);
    }
    put_int(finding, "np", schedule->np);
    if (result) {
        put_text(finding, "run", text_base_name(get_text(result, "dir")));
        put_text(finding, "job", get_text(result, "job"));
        put_text(finding, "class", get_text(result, "class"));
    }
    return schedule_save(schedule_path, schedule, &full_disk) &&
           (!result || save_test(home, result, &full_disk)) && json_save(path, finding, &full_disk);
}

static char *new_home(const char *sweep_dir)
{
    for (int number = 1;; number++) {
        OWNED char *name = text_format(FINDINGS_DIR "/%d/" FINDING_FILE, number);
        if (!file_exists(sweep_dir, name)) {
            return text_format("%s/" FINDINGS_DIR "/%d", sweep_dir, number);
        }
    }
}

static bool store_new(const char *home, const schedule_t *schedule, const json_t *result,
                      int launches)
{
    OWNED char *original = text_format("%s/original.chaos", home);
    OWNED_JSON *finding =
        json_pack("{sisOsOsisi}", "format", RESULT_FORMAT, "verdict", get(result, "verdict"),
                  "signature", get(result, "signature"), "runs", launches, "reproduced", 1);
    problem_t full_disk;

    return schedule_save(original, schedule, &full_disk) && save(home, finding, schedule, result);
}

char *finding_confirm(lane_t *lane, const char *sweep_dir, const schedule_t *schedule,
                      const json_t *known, bool skips_gdb)
{
    OWNED char *home = new_home(sweep_dir);

    for (int launches = 1; launches <= CONFIRMING_LAUNCHES && !interrupted_by(); launches++) {
        problem_t full_disk;
        OWNED char *directory = directory_make_unique(home, "run", &full_disk);
        if (!directory) {
            break;
        }
        lane_submit(lane, (trial_t){.schedule = schedule_copy(schedule), .needs_launch = true},
                    directory, skips_gdb);
        OWNED_JSON *result = lane_collect(lane);
        bool is_bug = get_bool(result, "bug");
        bool is_kept = is_bug && !get(known, get_text(result, "signature")) &&
                       store_new(home, schedule, result, launches);
        if (!is_kept) {
            directory_remove(home);
        }
        if (is_bug) {
            return text_copy(get_text(result, "signature"));
        }
    }
    return NULL;
}

static void refine(json_t *finding, uint64_t time, shrink_manner_t manner, bool skips_gdb)
{
    OWNED char *home = text_copy(get_text(finding, "dir"));
    OWNED char *scratch = text_format("%s/scratch", home);
    OWNED char *path = text_format("%s/" SCHEDULE_FILE, home);
    OWNED char *first_run = text_format("%s/%s", home, get_text(finding, "run"));
    OWNED char *signature = text_copy(get_text(finding, "signature"));
    OWNED_SCHEDULE schedule_t schedule;
    shrink_t shrink = {.scratch = scratch,
                       .deadline = clock_after(time),
                       .manner = manner,
                       .signature = signature};
    problem_t damaged;

    schedule_init(&schedule);
    if (!schedule_load(path, &schedule, &damaged)) {
        return;
    }
    bool fails = shrink_schedule(&shrink, &schedule);
    OWNED_JSON *result = fails ? shrink_demonstrate(&schedule, home, skips_gdb) : NULL;
    if (interrupted_by()) {
        return;
    }
    put_int(finding, "runs", shrink.runs + (fails ? 0 : get_int(finding, "runs")));
    put_int(finding, "reproduced", fails ? shrink.reproduced : 1);
    put_bool(finding, "refined", true);
    put_bool(finding, "shrunk", fails && manner != SHRINK_NOT);
    if (save(home, finding, &schedule, result) && result) {
        directory_remove(first_run);
    }
}

void findings_refine(const char *sweep_dir, uint64_t time, shrink_manner_t manner, bool skips_gdb)
{
    OWNED_JSON *findings = store_findings(sweep_dir);
    uint64_t deadline = clock_after(time);

    EACH (finding, findings) {
        uint64_t now = clock_now(), left = json_array_size(findings) - finding_index;
        if (!get_bool(finding, "refined") && !interrupted_by()) {
            refine(finding, now < deadline ? (deadline - now) / left : 0, manner, skips_gdb);
        }
    }
}
