#include "injector/freedom/matching.h"

#include "injector/mpi/shim.h"
#include "injector/runtime/quiet.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/rest.h"
#include "protocol/hash.h"

enum { MOST_SENDERS_PROBED = 1024 };

/* A message that was probed can only be counted on while no other thread can take it. So with
 * several threads nothing here acts, and this state needs no lock. */
static struct {
    int last_source;       /* that a wildcard was steered to */
    uint64_t hidden_until; /* 0 once a probe has succeeded again */
    unsigned unreceived;   /* probes that have succeeded, less the receives since */
} state = {.last_source = MPI_ANY_SOURCE};

static bool is_alone(void)
{
    return record->head.flags & RANK_ONE_MPI_THREAD || record->head.program_threads <= 1;
}

static bool has_message(const call_args_t *args, int source, MPI_Status *status)
{
    int found = 0;

    return PMPI(Iprobe)(source, args->tag, args->comm, &found, status) == MPI_SUCCESS && found;
}

static void rest_for_senders(const effect_t *effect)
{
    uint64_t deadline = clock_after(effect->duration);
    uint64_t ticket = effect->until_quiet ? quiet_await(effect->duration) : 0;

    rest_announce_delay(ticket ? 0 : effect->duration);
    while (clock_now() < deadline && !(ticket && quiet_has_come(ticket))) {
        shim_progress();
        rest_briefly(50 * MICROSECOND);
    }
}

/* A sender that runs ahead of the rest breaks most, so the one taken last comes first. Otherwise
 * it is any but the first to arrive. */
static int choose(const call_args_t *args, const MPI_Status *first, uint64_t random,
                  MPI_Status *chosen)
{
    int size, is_inter;

    PMPI(Comm_test_inter)(args->comm, &is_inter);
    (is_inter ? PMPI(Comm_remote_size) : PMPI(Comm_size))(args->comm, &size);
    if (state.last_source >= 0 && state.last_source < size &&
        has_message(args, state.last_source, chosen)) {
        return state.last_source;
    }
    for (int i = 0; i < size && i < MOST_SENDERS_PROBED; i++) {
        int source = (int)((random + (uint64_t)i) % (uint64_t)size);

        if (source != first->MPI_SOURCE && has_message(args, source, chosen)) {
            return source;
        }
    }
    *chosen = *first;
    return first->MPI_SOURCE;
}

static int steer(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    MPI_Status first, chosen;
    firing_t firing;

    /* A poll that finds nothing has no choice to make. */
    if (args->peer != MPI_ANY_SOURCE || call_manner(call->call) == MANNER_PREPARES || !is_alone() ||
        !point_is_armed(POINT_MPI_WILDCARD) ||
        (args->flag && !has_message(args, MPI_ANY_SOURCE, &first))) {
        return args->peer;
    }

    const effect_t *effect = call_hits(call, POINT_MPI_WILDCARD, 0, ACTION_STEER, &firing);
    if (!effect) {
        return args->peer;
    }
    rest_for_senders(effect);
    if (!has_message(args, MPI_ANY_SOURCE, &first)) {
        return args->peer;
    }
    state.last_source = choose(args, &first, firing.random % MAX_RANKS, &chosen);
    if (chosen.MPI_SOURCE != first.MPI_SOURCE) {
        remark_write(
            REMARK_FREEDOM, call->call, call->site, effect->spec,
            "it matched rank %d with tag %d, and not rank %d with tag %d, which had come first",
            chosen.MPI_SOURCE, chosen.MPI_TAG, first.MPI_SOURCE, first.MPI_TAG);
    } else if (!record->head.remarks[REMARK_FREEDOM].time) {
        remark_write(REMARK_FREEDOM, call->call, call->site, effect->spec,
                     "it came late, and matched rank %d with tag %d", chosen.MPI_SOURCE,
                     chosen.MPI_TAG);
    }
    return state.last_source;
}

int matching_source(const mpi_call_t *call)
{
    if (is_alone() && state.unreceived) {
        state.unreceived--;
    }
    return steer(call);
}

/* What the program has seen stays visible, and so does a message that has been hidden once. */
static bool is_hidden(const mpi_call_t *call)
{
    MPI_Status status;
    firing_t firing;

    if (!call->args.flag || call->args.peer == MPI_PROC_NULL || !is_alone() || state.unreceived ||
        !point_is_armed(POINT_MPI_PROBE)) {
        return false;
    }
    if (!has_message(&call->args, call->args.peer, &status)) {
        return true;
    }
    if (!state.hidden_until) {
        const effect_t *effect = call_hits(call, POINT_MPI_PROBE, 0, ACTION_HOLD, &firing);

        state.hidden_until = effect ? clock_after(effect->duration) : 0;
        rest_announce_delay(effect ? effect->duration : 0);
    }
    return clock_now() < state.hidden_until;
}

int matching_probe(const mpi_call_t *call)
{
    call_args_t args = call->args;

    if (is_hidden(call)) {
        *args.flag = 0;
        return MPI_SUCCESS;
    }
    args.peer = steer(call);

    int result = call->varied(&args);
    if (result == MPI_SUCCESS && (!args.flag || *args.flag) && is_alone()) {
        state.hidden_until = 0;
        state.unreceived += call->call == CALL_MPI_Probe || call->call == CALL_MPI_Iprobe;
    }
    return result;
}
