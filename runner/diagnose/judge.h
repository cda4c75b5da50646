/* What result.c asks of judge.c. */
#ifndef CHAOS_DIAGNOSE_JUDGE_H
#define CHAOS_DIAGNOSE_JUDGE_H

#include "runner/diagnose/result.h"

/* Also explains the verdict in `result`, whose firings are counted already. */
verdict_t judge(const scene_t *scene, json_t *result);

/* Is this end a bug, under the worst class of fault that fired? */
bool judge_is_bug(const scene_t *scene, verdict_t verdict, fault_class_t class,
                  const json_t *result);

#endif
