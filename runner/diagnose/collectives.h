/* Compares the collective calls that the members of a communicator have made. */
#ifndef CHAOS_DIAGNOSE_COLLECTIVES_H
#define CHAOS_DIAGNOSE_COLLECTIVES_H

#include "runner/diagnose/waits.h"

/* A member's collective call of that number; NULL if it has not made it, or long ago. */
const collective_entry_t *collective_at(const comm_entry_t *comm, uint64_t sequence);
/* Has this member yet to make the call that the wait needs of it, or has it made another? */
bool collective_is_missed(const wait_t *wait, const comm_entry_t *theirs);

/* The first call on a communicator on which its members disagree. It points into the scene. */
typedef struct {
    uint64_t sequence; /* 0: there is none */
    const member_t *members;
    size_t count;
    const member_t *usual; /* one of the most that agree */
    bool is_tie;
} disagreement_t;

/* Looks at the communicators on which some rank waits in a collective. */
disagreement_t disagreement_find(const scene_t *scene, const waits_t *waits);
/* The member's call, if it is not the usual one; else NULL. */
const collective_entry_t *disagreement_of(const disagreement_t *found, const member_t *member);

/* Says so if two threads of the rank were in collectives on one communicator at once; else NULL.
 * The caller frees it. */
char *collectives_overlap(const scene_t *scene, int32_t rank);
/* MPI_Bcast with root 1 (app.c:12). The caller frees it. */
char *collective_text(const scene_t *scene, int32_t rank, const collective_entry_t *call,
                      bool with_root);

/* Names this rank's latest collective on `comm`, and another member's of the same number that is
 * another call, or is made elsewhere. NULL if there is none. The caller frees it. */
char *collectives_counterpart(const scene_t *scene, int32_t rank, const comm_entry_t *comm);

#endif
