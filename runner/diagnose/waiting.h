/* The report on a job that waits: who, for what, and who is only behind them. */
#ifndef CHAOS_DIAGNOSE_WAITING_H
#define CHAOS_DIAGNOSE_WAITING_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* For a job that hung, timed out or is being inspected; the result has its verdict already. */
void explain_waiting(const scene_t *scene, result_t *result);

#endif
