#include "runner/parse/schedule.h"

#include "runner/parse/values.h"

#include <stdlib.h>
#include <string.h>

const char *const ucx_mode_names[UCX_MODE_COUNT] = {"instrumented", "system", "auto"};

void schedule_init(schedule_t *schedule)
{
    *schedule = (schedule_t){.seed = UNSET,
                             .np = UNSET,
                             .transport = UNSET,
                             .ucx = UNSET,
                             .isolate = UNSET,
                             .processes = UNSET,
                             .suite = UNSET,
                             .must_recover = UNSET,
                             .pretend_hosts = UNSET,
                             .corrupt_exit = UNSET,
                             .fiu = UNSET,
                             .ease = UNSET};
}

void schedule_clear(schedule_t *schedule)
{
    free(schedule->specs);
    free(schedule->job);
    free(schedule->directory);
    free(schedule->about);
    free(schedule->launcher);
    free(schedule->server);
    free(schedule->ready);
    free(schedule->restart);
    free(schedule->started_by);
    free(schedule->check);
    free(schedule->inside);
    free(schedule->compare);
    free(schedule->tolerance);
    strings_clear(&schedule->masks);
    free(schedule->absolute_tolerance);
    strings_clear(&schedule->only_jobs);
    strings_clear(&schedule->spared_jobs);
    strings_clear(&schedule->argv);
    strings_clear(&schedule->launcher_options);
    strings_clear(&schedule->environment);
    schedule_init(schedule);
}

bool schedule_add(schedule_t *schedule, const spec_words_t *words, problem_t *problem)
{
    if (schedule->spec_count == MAX_SPECS) {
        return fail(problem, "a schedule holds at most %d faults", MAX_SPECS);
    }
    *APPEND(schedule->specs, schedule->spec_count) = *words;
    return true;
}

bool schedule_add_if_room(schedule_t *schedule, const spec_words_t *words)
{
    return schedule->spec_count < MAX_SPECS && schedule_add(schedule, words, CANNOT_FAIL);
}

void schedule_remove(schedule_t *schedule, size_t index)
{
    memmove(&schedule->specs[index], &schedule->specs[index + 1],
            (--schedule->spec_count - index) * sizeof(spec_words_t));
}

#define TAKE(field, unset)                                                                         \
    (schedule->field = over->field != (unset) ? over->field : schedule->field)

static void take_text(char **text, const char *over)
{
    if (over) {
        text_replace(text, over);
    }
}

bool schedule_merge(schedule_t *schedule, const schedule_t *over, problem_t *problem)
{
    TAKE(seed, UNSET);
    TAKE(np, UNSET);
    TAKE(transport, UNSET);
    TAKE(ucx, UNSET);
    TAKE(isolate, UNSET);
    TAKE(processes, UNSET);
    TAKE(suite, UNSET);
    TAKE(must_recover, UNSET);
    TAKE(pretend_hosts, UNSET);
    TAKE(down_time, 0);
    TAKE(corrupt_exit, UNSET);
    TAKE(fiu, UNSET);
    TAKE(ease, UNSET);
    TAKE(timeout, 0);
    TAKE(hang_timeout, 0);
    if (over->job || over->argv.count) {
        text_replace(&schedule->job, over->job);
        text_replace(&schedule->directory, over->directory);
        strings_clear(&schedule->argv);
        strings_add_all(&schedule->argv, &over->argv);
    }
    take_text(&schedule->directory, over->directory);
    take_text(&schedule->about, over->about);
    take_text(&schedule->launcher, over->launcher);
    take_text(&schedule->server, over->server);
    take_text(&schedule->ready, over->ready);
    take_text(&schedule->restart, over->restart);
    take_text(&schedule->started_by, over->started_by);
    take_text(&schedule->check, over->check);
    take_text(&schedule->inside, over->inside);
    take_text(&schedule->compare, over->compare);
    take_text(&schedule->tolerance, over->tolerance);
    take_text(&schedule->absolute_tolerance, over->absolute_tolerance);
    strings_add_all(&schedule->only_jobs, &over->only_jobs);
    strings_add_all(&schedule->spared_jobs, &over->spared_jobs);
    EACH (mask, over->masks) {
        strings_add_once(&schedule->masks, *mask);
    }
    if (over->launcher_options.count) {
        strings_clear(&schedule->launcher_options);
        strings_add_all(&schedule->launcher_options, &over->launcher_options);
    }
    for (size_t i = 0; i < over->environment.count; i++) {
        settings_put(&schedule->environment, over->environment.items[i], true);
    }
    for (size_t i = 0; i < over->spec_count; i++) {
        if (!schedule_add(schedule, &over->specs[i], problem)) {
            return false;
        }
    }
    return true;
}

schedule_t schedule_copy(const schedule_t *source)
{
    schedule_t copy;
    schedule_init(&copy);
    schedule_merge(&copy, source, CANNOT_FAIL);
    return copy;
}

schedule_t schedule_control(const schedule_t *source)
{
    schedule_t control = schedule_copy(source);

    control.spec_count = 0;
    return control;
}

const spec_words_t *schedule_find(const schedule_t *schedule, const char *fault)
{
    for (size_t i = 0; i < schedule->spec_count; i++) {
        if (schedule->specs[i].fault == fault_find(fault)) {
            return &schedule->specs[i];
        }
    }
    return NULL;
}

bool schedule_expects_outage(const schedule_t *schedule)
{
    return schedule->must_recover == true || schedule_find(schedule, "kill_rank") ||
           schedule_find(schedule, "partition") || schedule_find(schedule, "lane_down");
}

static bool set_number(const char *value, int least, int most, int *field, problem_t *problem)
{
    uint64_t number;
    bool is_valid = parse_count(value, (uint64_t)least, (uint64_t)most, &number, problem);
    *field = is_valid ? (int)number : *field;
    return is_valid;
}

static bool set_time(const char *value, uint64_t *field, problem_t *problem)
{
    return parse_duration(value, field, problem) &&
           (*field > 0 || fail(problem, "the time must be more than zero"));
}

static bool check_format(const char *value, problem_t *problem)
{
    int format = 0;
    return set_number(value, 1, INT32_MAX, &format, problem) &&
           (format <= SCHEDULE_FORMAT ||
            fail(problem, "this release reads formats up to %d, not %d: use a later chaos",
                 SCHEDULE_FORMAT, format));
}

static bool set_variable(const char *value, schedule_t *schedule, problem_t *problem)
{
    g_auto(GStrv) parts = g_strsplit(value, "=", 2);

    if (!parts[0] || !parts[1] || !*g_strstrip(parts[0]) || strpbrk(parts[0], " \t")) {
        return fail(problem, "'%.60s' is not NAME=VALUE", value);
    }

    g_autofree char *assignment = g_strjoinv("=", parts);
    settings_put(&schedule->environment, assignment, true);
    return true;
}

static bool set_directory(const char *value, schedule_t *schedule)
{
    bool is_in_home = value[0] == '~' && (value[1] == '/' || !value[1]);

    g_free(schedule->directory);
    schedule->directory = g_strconcat(is_in_home ? g_get_home_dir() : "", value + is_in_home, NULL);
    return true;
}

typedef enum {
    SET_UNUSED,
    SET_FORMAT,
    SET_SEED,
    SET_NUMBER,
    SET_CHOICE,
    SET_TIME,
    SET_NAME,
    SET_TEXT,
    SET_DIRECTORY,
    SET_ITEM,
    SET_VARIABLE
} setting_kind_t;

typedef struct {
    const char *name;
    setting_kind_t kind;
    int most; /* of a number, or how many choices there are */
    size_t field;
    const char *const *choices;
} setting_t;

static const char *const switches[] = {"off", "on"};

#define AT(field) offsetof(schedule_t, field)
static const setting_t settings[] = {
    {"format", SET_FORMAT, 0, 0, NULL},
    {"seed", SET_SEED, 0, 0, NULL},
    {"np", SET_NUMBER, MAX_RANKS, AT(np), NULL},
    {"transport", SET_CHOICE, TRANSPORT_COUNT, AT(transport), transport_names},
    {"ucx", SET_CHOICE, UCX_MODE_COUNT, AT(ucx), ucx_mode_names},
    {"launcher", SET_NAME, 0, AT(launcher), NULL},
    {"corrupt_exit", SET_NUMBER, 255, AT(corrupt_exit), NULL},
    {"fiu", SET_CHOICE, 2, AT(fiu), switches},
    {"ease", SET_CHOICE, 2, AT(ease), switches},
    {"isolate", SET_CHOICE, 2, AT(isolate), switches},
    {"suite", SET_CHOICE, 2, AT(suite), switches},
    {"processes", SET_NUMBER, MAX_RANKS, AT(processes), NULL},
    {"server", SET_TEXT, 0, AT(server), NULL},
    {"ready", SET_TEXT, 0, AT(ready), NULL},
    {"must_recover", SET_CHOICE, 2, AT(must_recover), switches},
    {"restart", SET_TEXT, 0, AT(restart), NULL},
    {"down_time", SET_TIME, 0, AT(down_time), NULL},
    {"pretend_hosts", SET_NUMBER, MAX_PRETEND_HOSTS, AT(pretend_hosts), NULL},
    {"started_by", SET_TEXT, 0, AT(started_by), NULL},
    {"timeout", SET_TIME, 0, AT(timeout), NULL},
    {"hang_timeout", SET_TIME, 0, AT(hang_timeout), NULL},
    {"job", SET_NAME, 0, AT(job), NULL},
    {"directory", SET_DIRECTORY, 0, 0, NULL},
    {"about", SET_TEXT, 0, AT(about), NULL},
    {"check", SET_TEXT, 0, AT(check), NULL},
    {"compare", SET_TEXT, 0, AT(compare), NULL},
    {"tolerance", SET_TEXT, 0, AT(tolerance), NULL},
    {"mask", SET_ITEM, 0, AT(masks), NULL},
    {"inside", SET_TEXT, 0, AT(inside), NULL},
    {"absolute_tolerance", SET_TEXT, 0, AT(absolute_tolerance), NULL},
    {"only_job", SET_ITEM, 0, AT(only_jobs), NULL},
    {"spare_job", SET_ITEM, 0, AT(spared_jobs), NULL},
    {"known", SET_UNUSED, 0, 0, NULL}, /* schedules of release 0.1 may have it */
    {"arg", SET_ITEM, 0, AT(argv), NULL},
    {"launcher_arg", SET_ITEM, 0, AT(launcher_options), NULL},
    {"env", SET_VARIABLE, 0, 0, NULL},
};

static bool apply(const setting_t *setting, const char *value, schedule_t *schedule,
                  problem_t *problem)
{
    void *field = (char *)schedule + setting->field;
    uint64_t seed;

    switch (setting->kind) {
    case SET_UNUSED:
        return true;
    case SET_FORMAT:
        return check_format(value, problem);
    case SET_SEED:
        if (!parse_count(value, 0, INT64_MAX, &seed, problem)) {
            return false;
        }
        schedule->seed = (int64_t)seed;
        return true;
    case SET_NUMBER:
        return set_number(value, 1, setting->most, field, problem);
    case SET_CHOICE:
        return parse_choice(value, setting->choices == switches ? "value" : setting->name,
                            setting->choices, (size_t)setting->most, field, problem);
    case SET_TIME:
        return set_time(value, field, problem);
    case SET_NAME:
        g_free(*(char **)field);
        *(char **)field = name_normalised(value);
        return true;
    case SET_TEXT:
        text_replace(field, value);
        return true;
    case SET_DIRECTORY:
        return set_directory(value, schedule);
    case SET_ITEM:
        strings_add(field, value);
        return true;
    default:
        return set_variable(value, schedule, problem);
    }
}

bool schedule_set(schedule_t *schedule, const char *name, const char *value, problem_t *problem)
{
    const char *names[G_N_ELEMENTS(settings)];
    int index;

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        names[i] = settings[i].name;
    }
    return parse_choice(name, "setting", names, G_N_ELEMENTS(names), &index, problem) &&
           apply(&settings[index], value, schedule, problem);
}
