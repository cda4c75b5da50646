/* For each byte of one rank's part of a window, the accesses that a later one may collide with. */
#ifndef CHAOS_AUDIT_SHADOW_H
#define CHAOS_AUDIT_SHADOW_H

#include "runner/audit/clocks.h"
#include "runner/audit/traces.h"

/* Accesses that one call will complete.  */
typedef struct epoch {
    instant_t done;
    struct epoch *fenced; /* the one before, which shmem_fence has ordered ahead of this */
    bool is_fenced;
    size_t holders;
} epoch_t;

typedef enum { UNDER_NO_LOCK, UNDER_SHARED_LOCK, UNDER_EXCLUSIVE_LOCK } locking_t;

/* It is counted by g_rc_box. */
typedef struct {
    act_t act;
    bool writes, is_atomic;
    bool is_touch;   /* a load or a store */
    bool is_passive; /* no fence and no MPI_Win_start has opened its epoch */
    bool polls;
    locking_t locking;
    uint32_t operation, sort, item; /* of an atomic: the last two are as in basic_run_t */
    int64_t start, end;             /* without its gaps */
    epoch_t *epoch;
    epoch_t *follows;       /* that which shmem_fence has ordered ahead of it */
    instant_t done;         /* by itself, or since some rank has seen what it wrote */
    vector_clock_t *signal; /* for a write that may be a flag: what its rank knew then */
} access_t;

void access_release(void *access);
void epoch_release(epoch_t *epoch);
/* And those that were fenced ahead of it. Takes NULL. */
void epoch_complete(epoch_t *epoch, instant_t instant);

typedef GTree shadow_t;

shadow_t *shadow_create(void);

/* Notes an access to some bytes by a rank with this clock. Returns an earlier one that it collides
 * with, which lasts until the next call, and the first such byte; or NULL. */
const access_t *shadow_add(shadow_t *shadow, access_t *access, int64_t start, int64_t end,
                           const vector_clock_t *clock, int64_t *byte);

/* A rank may have read the flags that were written to these bytes, and learns what they signal. */
void shadow_observe(shadow_t *shadow, int64_t start, int64_t end, vector_clock_t **clock,
                    uint32_t trace);
void access_observe(access_t *flag, vector_clock_t **clock, uint32_t trace);

#endif
