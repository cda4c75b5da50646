/* What the files of this folder share. */
#ifndef CHAOS_RUN_STATE_H
#define CHAOS_RUN_STATE_H

#include "runner/diagnose/scene.h"
#include "runner/launch/guard.h"
#include "runner/run/session.h"
#include "runner/watch/cluster.h"
#include "runner/watch/detector.h"
#include "runner/watch/quiet.h"

struct session {
    const schedule_t *schedule;
    const session_options_t *options;
    const char *directory;
    char *host_dir;
    uint64_t stamp; /* for the oracles */
    input_t input;
    plan_t *plan;
    cluster_t *cluster;
    guard_t guard;
    detector_t detector;
    quiet_t quiet;
    uint64_t launched, started; /* the job; its present schedule */
    uint64_t start_time;        /* from the launch until every rank had a worker */
    uint64_t last_chores;
    uint32_t round; /* of chaos_loop() */
    stop_t stop;
    LIST_OF(long) shown; /* by rank: how much of its output --follow has shown */
};

/* Watches until there is a reason to stop. */
stop_t monitor_watch(session_t *session);

/* Answers `chaos inspect`. */
void monitor_serve_requests(session_t *session);

/* Diagnoses the job as it stands, and leaves its files in `directory`. */
result_t *collect_result(session_t *session, stop_t stop, const char *directory);

#endif
