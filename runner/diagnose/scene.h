/* All that was observed of a job at one moment, indexed for diagnosis. */
#ifndef CHAOS_DIAGNOSE_SCENE_H
#define CHAOS_DIAGNOSE_SCENE_H

#include "runner/diagnose/model.h"
#include "runner/model/result.h"
#include "runner/model/site.h"
#include "runner/model/stack.h"
#include "runner/parse/schedule.h"
#include "runner/watch/snapshot.h"

/* Why the watching ended. */
typedef enum {
    STOP_LAUNCHER_ENDED,
    STOP_BAD_ENDING,
    STOP_HANG,
    STOP_TIMEOUT,
    STOP_INTERRUPTED,
    STOP_HOST_LOST,
    STOP_ROUND_ENDED, /* every rank has come back to chaos_loop() */
    STOP_INSPECTED
} stop_t;

/* One rank's place in one communicator or window. */
typedef struct {
    const comm_entry_t *comm;
    int32_t rank;
} member_t;

typedef struct {
    const schedule_t *schedule;
    const plan_t *plan;
    const char *run_dir;
    const result_t *earlier; /* of the life before, if the job was started again; else NULL */
    stop_t stop;
    double seconds, quiet_seconds;
    int launcher_status; /* as from waitpid; 0 while it runs */
    bool has_launcher;   /* otherwise that is the status of the command itself */
    bool guard_was_lost;
    bool has_spin; /* atomics kept flowing through the quiet period */
    const char
        *rank_phrase; /* after which the launcher names a rank that a signal killed; may be NULL */
    /* As file:line, after the function if that is asked for. It may be NULL. */
    char *(*name_site)(const char *module, uint64_t offset, bool with_function);
    /* As in runner/places/call_site.h. Both may be NULL. */
    void (*describe_site)(const char *module, uint64_t offset, site_name_t *name);
    void (*describe_script)(const script_line_t *script, site_name_t *name);
    evidence_t evidence; /* from cluster_examine(); the scene owns it */

    /* Set by scene_index(). */
    int32_t np;
    const snapshot_t **ranks;     /* by rank; one with no record is all zeros */
    const rank_stacks_t **stacks; /* by rank; one with none has empty lists */
    int64_t *missing;             /* messages sent to each rank that never arrived */
    int64_t missing_kinds[MESSAGE_COUNT];
    member_t *members;
    size_t member_count;
    bool has_halted_rank;
} scene_t;

/* The snapshots must outlive the scene. */
void scene_index(scene_t *scene, const snapshots_t *snapshots, int32_t np);
void scene_clear(scene_t *scene);

static inline rank_state_t scene_state(const scene_t *scene, int32_t rank)
{
    return (rank_state_t)scene->ranks[rank]->rank.state;
}

static inline const model_t *scene_model(const scene_t *scene, int32_t rank)
{
    return model_of(scene->ranks[rank]->rank.head.flags);
}

static inline bool scene_has_rank(const scene_t *scene, int32_t rank)
{
    return rank >= 0 && rank < scene->np;
}

/* NULL where the rank has no such communicator on record. */
const comm_entry_t *scene_comm(const scene_t *scene, int32_t rank, uint64_t handle);

const member_t *scene_members(const scene_t *scene, uint64_t id, size_t *count);

/* The world rank of a peer as named on `comm`; NO_PEER if it is not known. */
int32_t scene_world_rank(const scene_t *scene, const comm_entry_t *comm, int32_t peer);

/* A UCP tag in the program's terms. */
typedef struct {
    const comm_entry_t *comm;
    int32_t source; /* world rank, or NO_PEER */
    int32_t tag;    /* negative inside a collective */
    bool any_source, any_tag;
} envelope_t;

/* False where the rank's programming model does not say what its tags mean. */
bool scene_envelope(const scene_t *scene, int32_t rank, uint64_t tag, uint64_t mask,
                    envelope_t *envelope);

/* file:line of a return address in the rank's record, or "". The scene owns it. */
const char *scene_site(const scene_t *scene, int32_t rank, uint64_t address);

/* A SPEC as reports name it: drop_ats (nth=3). The caller frees it. */
char *scene_spec_title(const scene_t *scene, size_t index);

#endif
