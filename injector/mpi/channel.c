#include "injector/mpi/channel.h"

#include "injector/mpi/module.h"

#define ABSTAINS INT64_MIN

vote_t vote_cast(const int64_t values[VOTE_FIELDS], int rank)
{
    vote_t vote;

    for (int i = 0; i < VOTE_FIELDS; i++) {
        int64_t marked = values[i] % (INT64_MAX / MAX_RANKS) * MAX_RANKS + rank;

        vote.extremes[0][i] = values[i] < 0 ? ABSTAINS : marked;
        vote.extremes[1][i] = values[i] < 0 ? ABSTAINS : -marked;
    }
    return vote;
}

void vote_hold(vote_t *vote, handle_t comm, handle_t *request)
{
    if (request) {
        mpi.Iallreduce(abi.in_place, vote, 2 * VOTE_FIELDS, abi.int64, abi.max, comm, request);
    } else {
        mpi.Allreduce(abi.in_place, vote, 2 * VOTE_FIELDS, abi.int64, abi.max, comm);
    }
}

int64_t vote_largest(const vote_t *vote, int field)
{
    return vote->extremes[0][field] / MAX_RANKS;
}

void vote_check(const vote_t *vote, call_t call, uint64_t site)
{
    static const char remedy[] =
        "make every member pass the same, in the same order of collectives";

    for (int field = VOTE_CALL; field <= VOTE_BYTES; field++) {
        int64_t high = vote->extremes[0][field],
                low = high == ABSTAINS ? high : -vote->extremes[1][field];
        int first = (int)(low % MAX_RANKS), second = (int)(high % MAX_RANKS);

        low /= MAX_RANKS;
        high /= MAX_RANKS;
        if (low != high && field == VOTE_CALL) {
            module_violation(call, site, remedy,
                             "collectives disagree: rank %d called %s, and rank %d %s", first,
                             call_name((unsigned)low), second, call_name((unsigned)high));
        }
        if (low != high && field == VOTE_OP) {
            module_violation(call, site, remedy, "ranks %d and %d give %s different operations",
                             first, second, call_name(call));
        }
        if (low != high) {
            module_violation(call, site, remedy, "rank %d gives %s the %s %lld, and rank %d %lld",
                             first, call_name(call), field == VOTE_ROOT ? "root" : "size in bytes",
                             (long long)low, second, (long long)high);
        }
    }
}
