#include "runner/sweep/isolate.h"

#include <string.h>

/* Each takes many times as long as another run. */
enum { MOST_TIMEOUTS = 3 };

typedef struct {
    size_t index;
    int suspicion;
    double last_fired;
    bool is_in; /* the next candidate */
} suspect_t;

typedef struct {
    isolation_t isolation;
    const schedule_t *whole;
    LIST_OF(suspect_t) suspects;
    result_t *failure; /* of the latest candidate that failed */
    schedule_t smallest;
    unsigned timeouts;
} splitter_t;

/* A fault at the very call that failed comes first. Next is the latest to fire, since a job mostly
 * fails soon after the cause. */
static int compare_suspects(const void *first, const void *second)
{
    const suspect_t *a = first, *b = second;

    return a->suspicion != b->suspicion     ? COMPARE(b->suspicion, a->suspicion)
           : a->last_fired != b->last_fired ? COMPARE(b->last_fired, a->last_fired)
                                            : COMPARE(a->index, b->index);
}

static int suspicion_of(const spec_words_t *words, const result_t *failure)
{
    bool is_there =
        site_is_named(&failure->site) && strcmp(spec_word(words, KEY_SITE), failure->site.id) == 0;

    if (fault_at(words->fault)->action == ACTION_CHECK) {
        return failure->verdict == VERDICT_CORRUPT && site_is_named(&failure->site) ? 2 + is_there
                                                                                    : -1;
    }
    return is_there && fault_at(words->fault)->action != ACTION_PAUSE;
}

static void include(splitter_t *splitter, size_t from, size_t to, bool is_in)
{
    for (size_t i = from; i < to; i++) {
        splitter->suspects.items[i].is_in = is_in;
    }
}

static bool has_runs_left(const splitter_t *splitter)
{
    return splitter->isolation.most_runs > 0 && splitter->timeouts < MOST_TIMEOUTS;
}

/* With the suspects from `from` up to `to`, and those that are in already. */
static bool fails_with(splitter_t *splitter, size_t from, size_t to)
{
    OWNED_SCHEDULE schedule_t candidate = schedule_control(splitter->whole);

    if (!has_runs_left(splitter)) {
        return false;
    }
    splitter->isolation.most_runs--;
    for (size_t i = 0; i < splitter->suspects.count; i++) {
        if (splitter->suspects.items[i].is_in || (i >= from && i < to)) {
            schedule_add(&candidate, &splitter->whole->specs[splitter->suspects.items[i].index],
                         CANNOT_FAIL);
        }
    }

    result_t *failure = splitter->isolation.try(splitter->isolation.context, &candidate);

    splitter->timeouts += failure && failure->verdict == VERDICT_TIMEOUT;
    if (failure && (!splitter->failure || candidate.spec_count <= splitter->smallest.spec_count)) {
        result_free(splitter->failure);
        splitter->failure = failure;
        schedule_clear(&splitter->smallest);
        splitter->smallest = schedule_copy(&candidate);
    } else if (failure) {
        result_free(failure);
    }
    return failure != NULL;
}

/* An audit often needs the fault that keeps an operation of its own site pending. */
static bool fails_with_partner(splitter_t *splitter)
{
    const spec_words_t *specs = splitter->whole->specs,
                       *first = &specs[splitter->suspects.items->index];
    bool fails = false;

    if (fault_at(first->fault)->action != ACTION_CHECK || !spec_has(first, KEY_SITE)) {
        return false;
    }
    include(splitter, 0, 1, true);
    for (size_t i = 1; i < splitter->suspects.count && !fails; i++) {
        fails =
            specs[splitter->suspects.items[i].index].values[KEY_SITE] == first->values[KEY_SITE] &&
            fails_with(splitter, i, i + 1);
    }
    include(splitter, 0, 1, false);
    return fails;
}

/* One SPEC is mostly enough, so where the first half passes, the second is not run. */
static bool find_one(splitter_t *splitter)
{
    size_t from = 1, to = splitter->suspects.count;
    bool is_shown = false;

    if (fails_with(splitter, 0, 1) || fails_with_partner(splitter)) {
        return true;
    }
    while (to - from > 1) {
        size_t middle = (from + to) / 2;

        is_shown = fails_with(splitter, from, middle);
        *(is_shown ? &to : &from) = middle;
    }
    return is_shown || (from < to && fails_with(splitter, from, to));
}

/* Each pass finds by halving the last suspect that the failure needs, given those found before. */
static void find_several(splitter_t *splitter)
{
    size_t enough = splitter->suspects.count;

    if (!fails_with(splitter, 0, enough)) {
        return;
    }
    do {
        size_t too_few = 0;

        while (enough - too_few > 1) {
            size_t middle = (too_few + enough) / 2;

            *(fails_with(splitter, 0, middle) ? &enough : &too_few) = middle;
        }
        enough--;
        include(splitter, enough, enough + 1, true);
    } while (enough > 0 && has_runs_left(splitter) && !fails_with(splitter, 0, 0));
}

result_t *isolate_cause(isolation_t isolation, schedule_t *schedule, const result_t *failure)
{
    splitter_t splitter = {.isolation = isolation, .whole = schedule};

    for (size_t i = 0; i < schedule->spec_count; i++) {
        /* In a suite, the failed job's counts say nothing of the jobs before it. */
        const fault_report_t *fault = i < failure->faults.count ? &failure->faults.items[i] : NULL;

        if (!fault || fault->fired || failure->jobs.count) {
            *PUSH(splitter.suspects) = (suspect_t){
                i, fault && !fault->fired ? -2 : suspicion_of(&schedule->specs[i], failure),
                fault ? fault->last_fired : 0, false};
        }
    }
    sort(splitter.suspects.items, splitter.suspects.count, sizeof(suspect_t), compare_suspects);
    if (splitter.suspects.count && !find_one(&splitter) && splitter.suspects.count > 1) {
        find_several(&splitter);
    }
    g_free(splitter.suspects.items);
    if (splitter.failure) {
        schedule_clear(schedule);
        *schedule = splitter.smallest;
    }
    return splitter.failure;
}
