/* Holds each access to a window against the earlier ones, and notes those that may be flags. */
#ifndef CHAOS_AUDIT_ACCESSES_H
#define CHAOS_AUDIT_ACCESSES_H

#include "runner/audit/window_state.h"

/* A load or a store, and a one-sided call. Each returns whether it has filled the report. */
bool accesses_play_touch(const play_t *play, const part_t *part, breach_report_t *report);
bool accesses_play_call(const play_t *play, part_t *part, breach_report_t *report);

/* The request of a one-sided call is complete. */
void accesses_play_done(windows_t *windows, act_t done);

#endif
