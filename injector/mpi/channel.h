/* The side channel: the members of a communicator tell each other a few numbers. It uses
 * collectives, which every member makes at the same place, so no message of the program's is
 * touched. No rank has the result before all have joined, so a vote also synchronises them. */
#ifndef CHAOS_MPI_CHANNEL_H
#define CHAOS_MPI_CHANNEL_H

#include "injector/abi/abi.h"
#include "protocol/calls.h"

enum { VOTE_CALL, VOTE_ROOT, VOTE_OP, VOTE_BYTES, VOTE_CANCELS, VOTE_FIELDS };

/* Of each field, the largest value and the negated smallest, each with its rank below it. */
typedef struct {
    int64_t extremes[2][VOTE_FIELDS];
} vote_t;

/* For a rank with this place in the communicator. A negative value abstains. */
vote_t vote_cast(const int64_t values[VOTE_FIELDS], int rank);

/* With `request` it only starts, and the vote must stay where it is. */
void vote_hold(vote_t *vote, handle_t comm, handle_t *request);

/* A disagreement is a violation by this call. */
void vote_check(const vote_t *vote, call_t call, uint64_t site);

int64_t vote_largest(const vote_t *vote, int field);

#endif
