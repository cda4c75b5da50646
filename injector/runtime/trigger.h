/* Whether a SPEC fires. Nothing here has state: a decision is a function of
 * the seed, the rank, the point and the hit's number. */
#ifndef CHAOS_RUNTIME_TRIGGER_H
#define CHAOS_RUNTIME_TRIGGER_H

#include "protocol/plan.h"

/* The two steps of sending a message. It can be refused only before it is
 * packed, and its size is known only after. */
typedef enum { STEP_WHOLE, STEP_BEFORE_PACK, STEP_AFTER_PACK } step_t;

typedef struct {
    point_t point;
    int32_t peer;
    uint64_t size;
    const char *name; /* of the pool or the libfiu point */
    step_t step;
    action_set_t unable;   /* those that cannot be done here */
    uint64_t joint_number; /* at a joint point: the hit's number, which is the same on all ranks */
    uint64_t site;         /* at an MPI point: the program's call */
    const char *call;      /* and its name */
    const char *path;      /* of the file; absolute */
} hit_t;

bool trigger_accepts(const spec_t *spec, const hit_t *hit, int32_t rank, int32_t thread);

/* The random bits of one hit. They come from names, not from table positions,
 * so they hold across releases and when other SPECs are removed. */
uint64_t trigger_random(const spec_t *spec, uint64_t seed, int32_t rank, point_t point,
                        uint64_t number);

/* nth, every, after and prob, for the accepted hit `number`, counted from 1. */
bool trigger_selects(const spec_t *spec, uint64_t seed, int32_t rank, point_t point,
                     uint64_t number);

/* The rank that from= names for a hit that was selected; -1 if it names none. */
int32_t trigger_sender(const spec_t *spec, uint64_t number);

#endif
