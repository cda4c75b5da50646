/* The freedom sync_collective: no rank leaves a collective before all have joined. The vote that
 * makes them wait also compares their calls, roots, operations and sizes. Any thread may be in
 * these hooks.
 *
 * Members may make one collective from different sites. So with site= or spare= they all vote in
 * every collective, and one that is at no chosen site gives up its wait once no rank can move. */
#include "injector/mpi/channel.h"
#include "injector/mpi/module.h"
#include "injector/runtime/quiet.h"
#include <pthread.h>
#include <stdlib.h>

typedef struct {
    vote_t vote;
    handle_t voting; /* the request of a non-blocking collective's vote, until that has ended */
    bool waits;
} ballot_t;

/* A vote that this rank does not wait for. */
typedef struct unheeded {
    vote_t vote;
    handle_t request, comm;
    struct unheeded *next;
} unheeded_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unheeded_t *unheeded;

/* The same on all ranks for any of the program's own operations, which have no identity. */
enum { USER_OP = 1000 };

#define LONGEST_HELP (2 * SECOND)

static int64_t bytes_of(handle_t type, int64_t count)
{
    return type && type != abi.packed ? (int64_t)(type_bytes(type, count) & INT64_MAX) : -1;
}

/* The size that every member must agree on; negative where they need not. */
static int64_t common_bytes(const mpi_call_t *call, int rank)
{
    const call_args_t *args = &call->args;
    call_form_t form = call_form(call->call);
    bool uses_out =
        (form == FORM_GATHER && rank != args->root) || (form == FORM_SCATTER && rank == args->root);

    /* Only the root of a collective with blocks of several sizes need give those. */
    bool has_blocks = args->in_counts || args->out_counts || call->call == CALL_MPI_Gatherv ||
                      call->call == CALL_MPI_Igatherv || call->call == CALL_MPI_Scatterv ||
                      call->call == CALL_MPI_Iscatterv;

    return form == FORM_PLAIN || has_blocks ? -1
           : uses_out                       ? bytes_of(args->out_type, args->out_count)
                                            : bytes_of(args->in_type, args->in_count);
}

static int64_t op_number(handle_t op)
{
    return !op || op == abi.null_op ? -1 : abi.op_number(op) < 0 ? USER_OP : abi.op_number(op);
}

/* Open MPI and MPICH return from it at once, so no real system makes it wait. */
static bool is_empty_broadcast(const mpi_call_t *call)
{
    return call_form(call->call) == FORM_BCAST &&
           bytes_of(call->args.in_type, call->args.in_count) == 0;
}

/* Without sites, all members decide by the collective's number on its communicator. */
static outcome_t post(operation_t *operation, void *state, mpi_call_t *call)
{
    const comm_entry_t *comm = operation->object ? operation->object->entry : NULL;
    bool has_sites = point_plan_names_sites(ACTION_SYNCHRONISE);
    ballot_t *ballot = state;

    if (!point_is_armed(POINT_MPI_SYNC) || !comm || !call->args.comm || comm->is_inter ||
        comm->has_strangers || call_kind(call->call) != KIND_COLLECTIVE ||
        operation->is_persistent || is_empty_broadcast(call)) {
        return PASSED;
    }
    ballot->waits = point_hit(&(hit_t){.point = POINT_MPI_SYNC,
                                       .peer = NO_PEER,
                                       .joint_number = has_sites ? 0 : comm->collectives,
                                       .site = call->site,
                                       .call = call_name(call->call)},
                              &(firing_t){0});
    return ballot->waits || has_sites ? ACTED : PASSED;
}

static void keep_unheeded(unheeded_t *vote)
{
    pthread_mutex_lock(&lock);
    vote->next = unheeded;
    unheeded = vote;
    pthread_mutex_unlock(&lock);
}

/* Frees those that have ended. It waits for those on `comm`, or with `waits_for_all` for each. */
static void settle_unheeded(handle_t comm, bool waits_for_all)
{
    pthread_mutex_lock(&lock);
    unheeded_t *rest = unheeded;

    unheeded = NULL;
    pthread_mutex_unlock(&lock);
    for (unheeded_t *each; (each = rest);) {
        rest = each->next;
        if (waits_for_all || each->comm == comm || abi.is_complete(each->request)) {
            mpi.Wait(&each->request, abi.no_status);
            free(each);
        } else {
            keep_unheeded(each);
        }
    }
}

/* The others' votes need this rank's progress, and it may next wait for them outside MPI. */
static void help_along(handle_t request)
{
    uint64_t limit = quiet_limit(LONGEST_HELP), deadline = clock_after(limit),
             ticket = quiet_await(limit);

    while (!abi.is_complete(request) && !quiet_has_come(ticket) && clock_now() < deadline) {
        abi.progress();
    }
    if (clock_now() >= deadline) {
        quiet_note_miss();
    }
    quiet_withdraw();
}

static void before(mpi_call_t *call)
{
    if (call->args.freed && point_plan_names_sites(ACTION_SYNCHRONISE)) {
        settle_unheeded(call_object(call), false);
    }
}

static void finalize(bool has_world)
{
    (void)has_world;
    settle_unheeded(0, true);
}

static void enter(operation_t *operation, void *state, mpi_call_t *call)
{
    ballot_t *ballot = state;
    int rank = operation->object->entry->rank;

    ballot->vote = vote_cast((int64_t[VOTE_FIELDS]){[VOTE_CALL] = call->call,
                                                    [VOTE_ROOT] = call->args.root,
                                                    [VOTE_OP] = op_number(call->args.op),
                                                    [VOTE_BYTES] = common_bytes(call, rank)},
                             rank);
    if (!ballot->waits) {
        unheeded_t *vote = allocate(sizeof(*vote));

        settle_unheeded(0, false);
        *vote = (unheeded_t){.vote = ballot->vote, .comm = call->args.comm};
        vote_hold(&vote->vote, vote->comm, &vote->request);
        if (!call->args.request) {
            help_along(vote->request);
        }
        keep_unheeded(vote);
        return;
    }

    /* A blocking vote would not match the others' non-blocking one. */
    bool may_block = !call->args.request && !point_plan_names_sites(ACTION_SYNCHRONISE);

    vote_hold(&ballot->vote, call->args.comm, may_block ? NULL : &ballot->voting);
    if (!call->args.request && !may_block) {
        mpi.Wait(&ballot->voting, abi.no_status);
        ballot->voting = 0;
    }
    if (!call->args.request) {
        vote_check(&ballot->vote, call->call, call->site);
    }
}

static bool withholds(operation_t *operation, void *state, bool waits)
{
    ballot_t *ballot = state;
    int has_voted = 1;

    if (ballot->voting && waits) {
        mpi.Wait(&ballot->voting, abi.no_status);
    } else if (ballot->voting) {
        mpi.Test(&ballot->voting, &has_voted, abi.no_status);
    }
    if (ballot->voting && has_voted) {
        ballot->voting = 0;
        vote_check(&ballot->vote, operation->call, operation->site);
    }
    return !has_voted;
}

/* After a call that failed, MPI would go on writing the vote. */
static void destroy(operation_t *operation, void *state)
{
    withholds(operation, state, true);
}

const module_t sync_collective_module = {.fault = "sync_collective",
                                         .state_size = sizeof(ballot_t),
                                         .post = post,
                                         .enter = enter,
                                         .withholds = withholds,
                                         .destroy = destroy,
                                         .before = before,
                                         .finalize = finalize};
