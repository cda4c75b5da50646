/* The program's call that a thread is in, as triggers and reports see it. injector/sites/ makes
 * visits; a run that needs none has none. Any thread may call these. */
#ifndef CHAOS_RUNTIME_VISIT_H
#define CHAOS_RUNTIME_VISIT_H

#include "injector/runtime/thread.h"

enum { SPEC_WORDS = MAX_SPECS / 64 };

typedef struct {
    _Atomic uint64_t words[SPEC_WORDS];
} spec_set_t;

/* One place from which the program calls. It lasts as long as the process. */
typedef struct site {
    site_note_t *note; /* in the rank's file of sites, or else on the heap */
    uint64_t hash;     /* of its id */
    bool (*has_name)(const struct site *site, const char *name);
    /* The SPECs that their site= and spare= let act here, under the plan with that serial number.
     */
    spec_set_t admitted;
    _Atomic uint32_t plan_serial;
    atomic_bool is_polled; /* its latest poll found nothing */
} site_t;

/* It lives on the stack of the call's wrapper. A callback's calls are visits inside it. */
typedef struct visit {
    site_t *site;           /* NULL if the call is not followed */
    const origin_t *origin; /* may be NULL */
    struct visit *outer;
} visit_t;

/* A new plan is about to become active. */
void visits_forget_plan(void);

/* NULL stands for code outside any call of the program's. */
const spec_set_t *site_admitted(site_t *site, const plan_t *plan);

static inline bool spec_set_has(const spec_set_t *set, uint32_t index)
{
    return RELAXED(set->words[index / 64]) >> index % 64 & 1;
}

static inline site_t *site_visited(void)
{
    return thread_state.visit ? thread_state.visit->site : NULL;
}

/* Its count of one point. NULL outside a call, and for a point that is not counted by site. */
site_point_t *site_point(site_t *site, point_t point);

#endif
