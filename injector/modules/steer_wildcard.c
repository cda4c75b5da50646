/* The freedom steer_wildcard: a receive or probe from any source waits for more senders, and then
 * names one. With several threads in MPI, another could take that message, so nothing here acts,
 * and this state needs no lock. */
#include "injector/modules/probing.h"
#include "injector/runtime/quiet.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/rest.h"
#include "injector/sites/calls.h"

#define LOOK_GAP (50 * MICROSECOND)

enum { MOST_SENDERS_PROBED = 1024 };

static int last_source = NO_PEER; /* that a wildcard was steered to */
static bool is_unsteered; /* the present call is a wildcard whose match is yet to be noted */
static bool has_swapped;  /* one did not get the first message; a report prefers that one */

/* One that names its sender ends as soon as that one's message is there. */
static void rest_for_senders(const call_args_t *args, const effect_t *effect)
{
    uint64_t duration = effect->until_quiet ? quiet_limit(effect->duration) : effect->duration;
    uint64_t deadline = clock_after(duration),
             ticket = effect->until_quiet ? quiet_await(duration) : 0;

    rest_announce_delay(ticket ? 0 : effect->duration);
    while (clock_now() < deadline && !(ticket && quiet_has_come(ticket)) &&
           !(effect->sender >= 0 &&
             probe_finds(args->comm, effect->sender, args->tag, &(status_t){0}))) {
        abi.progress();
        rest_briefly(LOOK_GAP);
    }
    if (ticket && clock_now() >= deadline) {
        quiet_note_miss();
    }
    if (ticket) {
        quiet_withdraw();
    }
}

static int count_senders(handle_t comm)
{
    int size, is_inter;

    mpi.Comm_test_inter(comm, &is_inter);
    (is_inter ? mpi.Comm_remote_size : mpi.Comm_size)(comm, &size);
    return size;
}

/* The others are listed from the one that matched last, whose next message is of a later phase. */
static void note_match(const call_args_t *args, int matched)
{
    match_note_t match = {.matched = matched};
    int size = count_senders(args->comm);

    for (int i = 0; i < size && i < MOST_SENDERS_PROBED && match.other_count < MAX_OTHER_SENDERS;
         i++) {
        int source = (i + (last_source > 0 ? last_source : 0)) % size;

        if (source != matched && probe_finds(args->comm, source, args->tag, &(status_t){0})) {
            match.others[match.other_count++] = source;
        }
    }
    call_note_match(&match, true);
    is_unsteered = false;
}

/* A sender that runs ahead of the rest breaks most, so the one taken last comes first. Otherwise
 * it is any but the first to arrive. */
static status_t choose(const call_args_t *args, const status_t *first, uint64_t random)
{
    status_t chosen;
    int size = count_senders(args->comm);

    if (last_source >= 0 && last_source < size &&
        probe_finds(args->comm, last_source, args->tag, &chosen)) {
        return chosen;
    }
    for (int i = 0; i < size && i < MOST_SENDERS_PROBED; i++) {
        int source = (int)((random + (uint64_t)i) % (uint64_t)size);

        if (source != status_source(first) && probe_finds(args->comm, source, args->tag, &chosen)) {
            return chosen;
        }
    }
    return *first;
}

static void steer(mpi_call_t *call)
{
    call_args_t *args = &call->args;
    status_t first;
    firing_t firing;

    /* A poll that finds nothing has no choice to make. */
    if (args->flag && !probe_finds(args->comm, abi.any_source, args->tag, &first)) {
        return;
    }

    const effect_t *effect =
        module_hits(call->call, call->site, POINT_MPI_WILDCARD, 0, ACTION_STEER, &firing);
    is_unsteered = point_plan_has(ACTION_STEER) && call->args.status;
    if (!effect) {
        return;
    }

    bool can_match = effect->sender < count_senders(args->comm);
    status_t chosen;

    if (can_match) {
        rest_for_senders(args, effect);
    }
    if (effect->sender >= 0 &&
        !(can_match && probe_finds(args->comm, effect->sender, args->tag, &chosen))) {
        point_retract(effect);
        return;
    }
    if (!probe_finds(args->comm, abi.any_source, args->tag, &first)) {
        return;
    }
    if (effect->sender < 0) {
        chosen = choose(args, &first, firing.random % MAX_RANKS);
    }
    note_match(args, status_source(&chosen));
    args->peer = last_source = status_source(&chosen);
    if (last_source != status_source(&first)) {
        has_swapped = true;
        remark_write(
            REMARK_FREEDOM, call_name(call->call), call->site, effect->spec,
            "it matched rank %d with tag %d, and not rank %d with tag %d, which had come first",
            last_source, status_tag(&chosen), status_source(&first), status_tag(&first));
    } else if (!has_swapped) {
        remark_write(REMARK_FREEDOM, call_name(call->call), call->site, effect->spec,
                     "it %smatched rank %d with tag %d",
                     effect->sender < 0 ? "came late, and " : "", last_source, status_tag(&chosen));
    }
}

static bool is_wildcard(const mpi_call_t *call)
{
    call_kind_t kind = call_kind(call->call);

    return point_is_armed(POINT_MPI_WILDCARD) && (kind == KIND_RECEIVE || kind == KIND_PROBE) &&
           call->args.peer == abi.any_source && probing_is_alone();
}

static void before(mpi_call_t *call)
{
    static status_t own_status;

    if (!is_wildcard(call) || call->is_answered) {
        return;
    }
    is_unsteered = false;
    if (point_plan_has(ACTION_STEER) && call->args.status == abi.no_status && !call->args.request) {
        call->args.status = &own_status;
    }
    if (call_kind(call->call) == KIND_PROBE) {
        steer(call);
    }
}

/* A finding's schedule holds these matches too. */
static void after(const mpi_call_t *call)
{
    if (is_wildcard(call) && is_unsteered && (!call->args.flag || *call->args.flag)) {
        is_unsteered = false;
        call_note_match(&(match_note_t){.matched = status_source(call->args.status)}, false);
    }
}

static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    (void)state;
    return call_kind(call->call) == KIND_RECEIVE && call->half != HALF_SEND &&
                   !operation->is_persistent && is_wildcard(call)
               ? ACTED
               : PASSED;
}

static void enter(operation_t *operation, void *state, mpi_call_t *call)
{
    (void)operation, (void)state;
    /* Its own send may be what the senders wait for, so a whole one is only counted. */
    if (call_form(call->call) == FORM_SEND_RECEIVE && !call->half) {
        if (!module_is_asked(POINT_MPI_WILDCARD, ACTION_STEER)) {
            module_fires(call, POINT_MPI_WILDCARD, 0, ACTION_STEER);
        }
    } else {
        steer(call);
    }
}

const module_t steer_wildcard_module = {
    .fault = "steer_wildcard", .post = post, .enter = enter, .before = before, .after = after};
