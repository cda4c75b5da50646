/* What the record keeps of hits and firings. Any thread may call these. */
#ifndef CHAOS_RUNTIME_TALLY_H
#define CHAOS_RUNTIME_TALLY_H

#include "injector/runtime/trigger.h"

/* For a survey: what the program reaches. */
void tally_hit(const hit_t *hit);

/* SPEC `index` of the plan has fired, at its hit `number`. */
void tally_firing(const plan_t *plan, uint32_t index, const hit_t *hit, uint64_t number);

#endif
