/* From a scene to its verdict and result.json. */
#ifndef CHAOS_DIAGNOSE_RESULT_H
#define CHAOS_DIAGNOSE_RESULT_H

#include "runner/diagnose/scene.h"

#define RESULT_FILE   "result.json"
#define SCHEDULE_FILE "schedule.chaos"

typedef enum {
    VERDICT_PASS,
    VERDICT_CRASH,
    VERDICT_HANG,
    VERDICT_CORRUPT,
    VERDICT_ERROR,
    VERDICT_TIMEOUT,
    VERDICT_NOT_FIRED,
    VERDICT_UNTESTED,
    VERDICT_COUNT
} verdict_t;

enum { EXIT_FOUND = 1, EXIT_USAGE = 2, EXIT_UNTESTED = 125 };

extern const char *const verdict_names[VERDICT_COUNT];

/* VERDICT_UNTESTED for a name that is none. */
verdict_t verdict_of(const json_t *result);

static inline bool verdict_is_bad(verdict_t verdict)
{
    return verdict > VERDICT_PASS && verdict < VERDICT_NOT_FIRED;
}

/* `expected` is UNSET or a verdict. */
int verdict_exit_code(verdict_t verdict, int expected);

json_t *result_diagnose(const scene_t *scene);

/* For a job that could not be run at all. */
json_t *result_untested(const schedule_t *schedule, const char *why);

/* Adds `timeline`: the last messages and firings around the culprits. */
void result_add_timeline(const scene_t *scene, json_t *result);

/* Adds `coverage`: what a survey saw the program reach. */
void result_add_coverage(const scene_t *scene, json_t *result);

#endif
