#include "runner/diagnose/result.h"

#include "runner/diagnose/judge.h"

const char *const verdict_names[VERDICT_COUNT] = {"pass",  "crash",   "hang",      "corrupt",
                                                  "error", "timeout", "not_fired", "untested"};

verdict_t verdict_of(const json_t *result)
{
    verdict_t verdict = VERDICT_PASS;
    while (verdict < VERDICT_UNTESTED && !text_is(result, "verdict", verdict_names[verdict])) {
        verdict++;
    }
    return verdict;
}

int verdict_exit_code(verdict_t verdict, int expected)
{
    if (verdict == VERDICT_NOT_FIRED || verdict == VERDICT_UNTESTED) {
        return EXIT_UNTESTED;
    }
    return (int)verdict == (expected == UNSET ? VERDICT_PASS : expected) ? 0 : EXIT_FOUND;
}

static json_t *result_create(const schedule_t *schedule)
{
    json_t *result = json_object();
    OWNED char *program = strings_shell_line(&schedule->argv);

    put_int(result, "format", RESULT_FORMAT);
    put_text(result, "verdict", verdict_names[VERDICT_UNTESTED]);
    put_bool(result, "bug", false);
    put_text(result, "signature", "");
    put_text(result, "explanation", "");
    put_text(result, "job", schedule->job ? schedule->job : program);
    put_int(result, "np", schedule->np == UNSET ? 0 : schedule->np);
    put_int(result, "seed", schedule->seed);
    put_text(result, "transport", transport_names[schedule->transport]);
    put_text(result, "ucx", ucx_mode_names[schedule->ucx]);
    put_real(result, "seconds", 0);
    put_int(result, "fired", 0);
    for (size_t i = 0; i < schedule->spec_count; i++) {
        json_t *fault = add_object(put_array(result, "faults"));
        OWNED char *text = spec_text(&schedule->specs[i]);
        put_text(fault, "spec", text);
        put_text(fault, "name", fault_at(schedule->specs[i].fault)->name);
        put_text(fault, "class", class_names[spec_class(&schedule->specs[i])]);
        put_int(fault, "reached", 0);
        put_int(fault, "fired", 0);
    }
    static const char *const lists[] = {"faults", "culprits", "waits", "stacks", "gdb", "notes"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        put_array(result, lists[i]);
    }
    return result;
}

json_t *result_untested(const schedule_t *schedule, const char *why)
{
    json_t *result = result_create(schedule);
    OWNED char *text = text_format("%s: %s", verdict_names[VERDICT_UNTESTED], why);

    put_text(result, "explanation", text);
    return result;
}

static void add_count(json_t *object, const char *key, uint64_t amount)
{
    put_int(object, key, (int64_t)(((uint64_t)get_int(object, key) + amount) & INT64_MAX));
}

/* Returns the worst class among the faults that fired. */
static fault_class_t count_firings(const scene_t *scene, const plan_t *plan, json_t *result)
{
    fault_class_t worst = CLASS_LEGAL;

    for (size_t i = 0; i < plan->spec_count; i++) {
        uint64_t reached = 0, fired = 0;
        for (int32_t rank = 0; rank < scene->np; rank++) {
            if (i < scene->ranks[rank]->count.counters) {
                reached += scene->ranks[rank]->counters[i].reached;
                fired += scene->ranks[rank]->counters[i].fired;
            }
        }
        const fault_t *fault = fault_at(plan->specs[i].fault);
        bool is_asked = i < scene->schedule->spec_count;
        fault_class_t class = is_asked ? spec_class(&scene->schedule->specs[i]) : fault->class;
        if (is_asked || fired) {
            json_t *entry = is_asked ? json_array_get(get(result, "faults"), i)
                                     : add_object(get(result, "faults"));
            if (!is_asked) {
                put_text(entry, "spec", fault->name);
                put_text(entry, "name", fault->name);
                put_text(entry, "class", class_names[class]);
            }
            add_count(entry, "reached", reached);
            add_count(entry, "fired", fired);
        }
        add_count(result, "fired", fired);
        worst = fired && class > worst ? class : worst;
    }
    return worst;
}

static void add_observations(const scene_t *scene, json_t *result)
{
    uint32_t flags = 0;

    put_int(result, "np", scene->np);
    put_real(result, "seconds", scene->seconds);
    for (int32_t rank = 0; rank < scene->np; rank++) {
        const record_head_t *head = &scene->ranks[rank]->rank.head;
        flags |= head->flags;
        if (head->ucx_version[0]) {
            put_text(result, "ucx_version", head->ucx_version);
        }
    }
    put_bool(result, "eased", flags & RANK_EASED);
    put_bool(result, "uses_loop", flags & RANK_USES_LOOP);
    if (scene->stop == STOP_INTERRUPTED) {
        put_bool(result, "interrupted", true);
    }
    if (flags & RANK_OP_OVERFLOW && scene->stop == STOP_HANG) {
        add_text(get(result, "notes"), "a rank had more requests pending than its record can list");
    }
    json_array_extend(get(result, "notes"), get(scene->examined, "notes"));
}

/* A hang has no stack that failed, and different errors can lose a message in
 * the same way. The error that went before tells those bugs apart. */
static void qualify_signature(json_t *result)
{
    EACH (fault, get(result, "faults")) {
        if (get_int(fault, "fired") && text_is(fault, "class", class_names[CLASS_FAILURE])) {
            OWNED char *signature =
                text_format("%s after %s", get_text(result, "signature"), get_text(fault, "name"));
            put_text(result, "signature", signature);
            return;
        }
    }
}

json_t *result_diagnose(const scene_t *scene)
{
    json_t *result = result_create(scene->schedule);

    add_observations(scene, result);
    fault_class_t class = count_firings(scene, scene->plan, result);
    verdict_t verdict = judge(scene, result);
    put_text(result, "verdict", scene->stop == STOP_INSPECTED ? "running" : verdict_names[verdict]);
    put_bool(result, "bug", judge_is_bug(scene, verdict, class, result));
    if (verdict == VERDICT_HANG && get_bool(result, "bug")) {
        qualify_signature(result);
    }
    put_text(result, "class", get_int(result, "fired") ? class_names[class] : NULL);
    return result;
}
