/* The freedom late_probe: a probe misses a message for a while. What the program has
 * seen stays visible until it is received, and so does a message that has been hidden once.
 *
 * A message can only be counted on while no other thread can take it. So with several threads in
 * MPI nothing here acts, and this state needs no lock. */
#include "injector/modules/probing.h"
#include "injector/runtime/rest.h"

enum { MOST_SEEN = 64 };

typedef struct {
    handle_t comm;
    int source, tag;
} envelope_t;

static envelope_t seen[MOST_SEEN];
static size_t seen_count;
static bool has_lost_count;   /* more were seen than fit, so nothing can be hidden any more */
static uint64_t hidden_until; /* 0 once a probe has succeeded again */

static bool matches(const call_args_t *args, const envelope_t *envelope)
{
    return args->comm == envelope->comm &&
           (args->peer == abi.any_source || args->peer == envelope->source) &&
           (args->tag == MPI_ANY_TAG || args->tag == envelope->tag);
}

/* One that a wildcard has received is forgotten only here, when it turns out to be gone. */
static bool has_seen_match(const call_args_t *args)
{
    status_t status;

    for (size_t i = seen_count; i-- > 0;) {
        if (!matches(args, &seen[i])) {
            continue;
        }
        if (probe_finds(seen[i].comm, seen[i].source, seen[i].tag, &status)) {
            return true;
        }
        seen[i] = seen[--seen_count];
    }
    return false;
}

static int find_nothing(const mpi_call_t *call)
{
    *call->args.flag = 0;
    return MPI_SUCCESS;
}

static bool is_hidden(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    status_t status;
    firing_t firing;

    if (args->peer == abi.no_process || has_lost_count || has_seen_match(args)) {
        return false;
    }
    /* It could arrive before the real probe, which would then find it unhidden. */
    int found = 0, result = mpi.Iprobe(args->peer, args->tag, args->comm, &found, &status);
    if (result != MPI_SUCCESS || !found) {
        return result == MPI_SUCCESS;
    }
    if (!hidden_until) {
        const effect_t *effect =
            module_hits(call->call, call->site, POINT_MPI_PROBE, 0, ACTION_HOLD, &firing);

        hidden_until = effect ? clock_after(effect->duration) : 0;
        rest_announce_delay(effect ? effect->duration : 0);
    }
    return clock_now() < hidden_until;
}

static bool is_on(const mpi_call_t *call)
{
    return point_is_armed(POINT_MPI_PROBE) && call->args.comm && probing_is_alone() &&
           objects_find(call->args.comm);
}

/* The probe must give its status to us, even if the program wants none. */
static status_t own_status;

static void before(mpi_call_t *call)
{
    if (call_kind(call->call) == KIND_PROBE && is_on(call)) {
        while (!call->args.flag && is_hidden(call)) {
        }
        call->is_answered = call->args.flag && is_hidden(call);

        call->make = call->is_answered ? find_nothing : call->make;
        call->args.status = call->args.status == abi.no_status ? &own_status : call->args.status;
    }
}

static void forget_received(const call_args_t *args)
{
    for (size_t i = seen_count; i-- > 0 && args->peer >= 0 && args->tag >= 0;) {
        if (matches(args, &seen[i])) {
            seen[i] = seen[--seen_count];
        }
    }
}

static void note_seen(const call_args_t *args)
{
    envelope_t envelope = {args->comm, status_source(args->status), status_tag(args->status)};

    forget_received(
        &(call_args_t){.comm = envelope.comm, .peer = envelope.source, .tag = envelope.tag});
    /* Those that have gone unnoticed make room. */
    for (size_t i = seen_count == MOST_SEEN ? seen_count : 0; i-- > 0;) {
        if (!objects_find(seen[i].comm) ||
            !probe_finds(seen[i].comm, seen[i].source, seen[i].tag, &(status_t){0})) {
            seen[i] = seen[--seen_count];
        }
    }
    has_lost_count = has_lost_count || seen_count == MOST_SEEN;
    if (!has_lost_count) {
        seen[seen_count++] = envelope;
    }
}

static void after(const mpi_call_t *call)
{
    const call_args_t *args = &call->args;
    call_kind_t kind = call_kind(call->call);

    if ((kind != KIND_PROBE && kind != KIND_RECEIVE) || !is_on(call)) {
        return;
    }
    if (kind == KIND_RECEIVE && call_manner(call->call) != MANNER_PREPARES) {
        forget_received(args);
    } else if (kind == KIND_PROBE && (!args->flag || *args->flag) && args->peer != abi.no_process) {
        hidden_until = 0;
        if (call_form(call->call) != FORM_MATCHED) {
            note_seen(args);
        }
    }
}

const module_t late_probe_module = {.fault = "late_probe", .before = before, .after = after};
