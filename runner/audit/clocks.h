/* Vector clocks. For each trace, a clock has the latest of its ticks that is known to have passed.
 */
#ifndef CHAOS_AUDIT_CLOCKS_H
#define CHAOS_AUDIT_CLOCKS_H

#include "runner/base/memory.h"

/* It is counted by g_rc_box, and NULL is one with all zeros. */
typedef struct {
    size_t count;
    uint32_t ticks[];
} vector_clock_t;

/* A point in one trace; with a tick of 0, one that has not come. */
typedef struct {
    uint32_t trace, tick;
} instant_t;

static inline vector_clock_t *vector_clock_create(size_t count)
{
    vector_clock_t *clock = g_rc_box_alloc0(sizeof(*clock) + count * sizeof(uint32_t));

    clock->count = count;
    return clock;
}

static inline vector_clock_t *vector_clock_copy(const vector_clock_t *clock)
{
    return (g_rc_box_dup)(sizeof(*clock) + clock->count * sizeof(uint32_t), clock);
}

static inline void vector_clock_release(void *clock)
{
    if (clock) {
        g_rc_box_release(clock);
    }
}

static inline void vector_clock_join(vector_clock_t **clock, const vector_clock_t *other)
{
    *clock = *clock || !other ? *clock : vector_clock_create(other->count);
    for (size_t i = 0; other && i < other->count; i++) {
        (*clock)->ticks[i] = MAX((*clock)->ticks[i], other->ticks[i]);
    }
}

static inline bool vector_clock_has_passed(const vector_clock_t *clock, instant_t instant)
{
    return instant.tick && clock->ticks[instant.trace] >= instant.tick;
}

static inline instant_t vector_clock_now(const vector_clock_t *clock, uint32_t trace)
{
    return (instant_t){trace, clock->ticks[trace]};
}

/* A copy for another rank to join. What this trace does later is not in it. */
static inline vector_clock_t *vector_clock_publish(vector_clock_t *clock, uint32_t trace)
{
    vector_clock_t *copy = vector_clock_copy(clock);

    clock->ticks[trace]++;
    return copy;
}

#endif
