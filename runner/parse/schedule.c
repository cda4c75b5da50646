#include "runner/parse/schedule.h"

#include "runner/parse/values.h"

#include <stdlib.h>
#include <string.h>

const char *const ucx_mode_names[UCX_MODE_COUNT] = {"instrumented", "system"};

void schedule_init(schedule_t *schedule)
{
    *schedule = (schedule_t){.seed = UNSET,
                             .np = UNSET,
                             .transport = UNSET,
                             .ucx = UNSET,
                             .launcher = UNSET,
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

void schedule_remove(schedule_t *schedule, size_t index)
{
    memmove(&schedule->specs[index], &schedule->specs[index + 1],
            (--schedule->spec_count - index) * sizeof(spec_words_t));
}

#define TAKE(field, unset)                                                                         \
    (schedule->field = over->field != (unset) ? over->field : schedule->field)

bool schedule_merge(schedule_t *schedule, const schedule_t *over, problem_t *problem)
{
    TAKE(seed, UNSET);
    TAKE(np, UNSET);
    TAKE(transport, UNSET);
    TAKE(ucx, UNSET);
    TAKE(launcher, UNSET);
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
    if (over->directory) {
        text_replace(&schedule->directory, over->directory);
    }
    if (over->about) {
        text_replace(&schedule->about, over->about);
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
    problem_t cannot_happen;
    schedule_init(&copy);
    schedule_merge(&copy, source, &cannot_happen);
    return copy;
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

bool schedule_set(schedule_t *schedule, const char *name, const char *value, problem_t *problem)
{
    enum {
        FORMAT,
        SEED,
        NP,
        TRANSPORT,
        UCX,
        LAUNCHER,
        CORRUPT_EXIT,
        FIU,
        EASE,
        TIMEOUT,
        HANG_TIMEOUT,
        JOB,
        DIRECTORY,
        ABOUT,
        ARG,
        LAUNCHER_ARG,
        ENV
    };
    static const char *const names[] = {
        "format",       "seed",  "np",   "transport",    "ucx",          "launcher",
        "corrupt_exit", "fiu",   "ease", "timeout",      "hang_timeout", "job",
        "directory",    "about", "arg",  "launcher_arg", "env"};
    static const char *const launchers[] = {"mpirun", "srun"}, *const switches[] = {"off", "on"};
    uint64_t seed;
    int setting;

    if (!parse_choice(name, "setting", names, COUNT_OF(names), &setting, problem)) {
        return false;
    }
    switch (setting) {
    case FORMAT:
        return check_format(value, problem);
    case SEED:
        if (!parse_count(value, 0, INT64_MAX, &seed, problem)) {
            return false;
        }
        schedule->seed = (int64_t)seed;
        return true;
    case NP:
        return set_number(value, 1, MAX_RANKS, &schedule->np, problem);
    case TRANSPORT:
        return parse_choice(value, "transport", transport_names, TRANSPORT_COUNT,
                            &schedule->transport, problem);
    case UCX:
        return parse_choice(value, "UCX", ucx_mode_names, UCX_MODE_COUNT, &schedule->ucx, problem);
    case LAUNCHER:
        return parse_choice(value, "launcher", launchers, LAUNCHER_COUNT, &schedule->launcher,
                            problem);
    case CORRUPT_EXIT:
        return set_number(value, 1, 255, &schedule->corrupt_exit, problem);
    case FIU:
    case EASE:
        return parse_choice(value, "value", switches, 2,
                            setting == FIU ? &schedule->fiu : &schedule->ease, problem);
    case TIMEOUT:
        return set_time(value, &schedule->timeout, problem);
    case HANG_TIMEOUT:
        return set_time(value, &schedule->hang_timeout, problem);
    case JOB:
        free(schedule->job);
        schedule->job = name_normalised(value);
        return true;
    case DIRECTORY:
    case ABOUT:
        text_replace(setting == ABOUT ? &schedule->about : &schedule->directory, value);
        return true;
    case ARG:
    case LAUNCHER_ARG:
        strings_add(setting == ARG ? &schedule->argv : &schedule->launcher_options, value);
        return true;
    default:
        if (!strchr(value, '=') || *value == '=') {
            return fail(problem, "'%.60s' is not NAME=VALUE", value);
        }
        settings_put(&schedule->environment, value, true);
        return true;
    }
}
