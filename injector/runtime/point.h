/* Hitting a point: the gate, the counters and the decision. */
#ifndef CHAOS_RUNTIME_POINT_H
#define CHAOS_RUNTIME_POINT_H

#include "injector/runtime/rank.h"
#include "injector/runtime/trigger.h"

struct site;

/* A SPEC's parameters, copied because its plan may be freed once the hit is over. */
typedef struct {
    uint64_t duration; /* of a clock, its jump */
    int64_t amount;
    int32_t error_number;
    uint16_t spec;
    bool until_quiet;
    int32_t sender; /* of from=, for this hit; else -1 */
} effect_t;

/* The actions that the code at a point has to carry out. */
typedef struct {
    action_set_t actions;
    bool has_paused;
    uint64_t random;
    effect_t effects[ACTION_COUNT]; /* valid where `actions` has the bit */
} firing_t;

extern INTERNAL _Atomic uint8_t point_gates[POINT_MAX];

/* Does the plan need to know the program's call sites? */
extern INTERNAL atomic_bool point_needs_sites;
/* Or its calls on files? */
extern INTERNAL atomic_bool point_needs_files;

/* All that a disarmed point costs. */
static inline bool point_is_armed(point_t point)
{
    return unlikely(RELAXED(point_gates[point]));
}

/* Counts the hit, and pauses, freezes or kills if told to. Returns whether an
 * action is left for the caller. errno is kept. */
COLD bool point_hit(const hit_t *hit, firing_t *firing);

/* For a point that has no action of its own. */
COLD void point_pass(point_t point, int32_t peer, uint64_t size);

static inline const effect_t *firing_for(const firing_t *firing, action_t action)
{
    return firing->actions & ACTION_BIT(action) ? &firing->effects[action] : NULL;
}

/* Must the call at this point fail? If so, errno is the SPEC's. */
COLD bool point_fails(point_t point, uint64_t size);

static inline bool point_fails_call(point_t point, uint64_t size)
{
    return point_is_armed(point) && point_fails(point, size);
}

/* Resets the counters and opens the gates of `plan`; NULL closes every gate. `refresh`, which may
 * be NULL, brings the record up to date before a thread stands still for long. */
void point_activate(const plan_t *plan, void (*refresh)(void));
/* Is any thread inside point_hit()? If none is, earlier plans may be freed. */
bool point_has_visitors(void);

const plan_t *point_plan(void);

/* Keeps a gate inside UCX open whenever either point's gate is. */
void point_mirror(volatile uint8_t *gate, point_t point, point_t also);

/* Does a SPEC of the plan have this action? */
bool point_plan_has(action_t action);

/* Whether any plan of this run may act through an endpoint's queues. */
bool point_needs_queues(void);

/* The code at the point could not do what this effect asks, so its SPEC has not fired after all. */
void point_retract(const effect_t *effect);

/* Has a SPEC with this action site= or spare=? */
bool point_plan_names_sites(action_t action);

/* Does a SPEC of this point act at the site? */
bool point_plan_admits(point_t point, struct site *site);

bool point_plan_has_any(void);

#endif
