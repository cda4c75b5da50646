/* What each thread of a scene waits for, from the call that it is in. */
#ifndef CHAOS_DIAGNOSE_THREADS_H
#define CHAOS_DIAGNOSE_THREADS_H

#include "runner/diagnose/waits.h"

/* The waits point into the scene, which must outlive them. */
waits_t waits_find(const scene_t *scene);
void waits_clear(waits_t *waits);

#endif
