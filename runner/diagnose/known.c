#include "runner/diagnose/known.h"

#include "runner/diagnose/blame.h"
#include "runner/diagnose/frames.h"

#include <string.h>

/* A bug is known in releases up to these. In a later one it would be news. */
enum { UCX_1_14 = 114, UCX_1_22 = 122, OPEN_MPI_4_1 = 401, OPEN_MPI_5_0 = 500 };

/* How deep in the failed stack the bug's function may be. */
enum { TOP_FRAMES = 3 };

/* A field that is zero matches anything. */
typedef struct {
    const char *scenario;
    int last_ucx, last_open_mpi; /* major * 100 + minor */
    verdict_t verdict;
    const char
        *function; /* near the top of the stack that failed, with none of the program's above */
    cause_t cause;
    bool (*shows)(const blame_t *blame, int32_t culprit);
    uint32_t flags;    /* some rank has each */
    const char *after; /* a fault that fired, and made the call fail whose error is mishandled */
} known_t;

static bool is_window_call(call_t call)
{
    call_kind_t kind = call_kind(call);

    return g_str_has_prefix(call_name(call), "MPI_Win_") ||
           (g_str_has_prefix(call_name(call), "MPI_") && kind == KIND_RMA);
}

static bool is_in_window_call(const blame_t *blame, int32_t rank)
{
    return blame->key_wait[rank] && is_window_call(blame->key_wait[rank]->call);
}

static bool spins_on_window(const blame_t *blame, int32_t rank)
{
    return is_in_window_call(blame, rank) && blame_polls_no_worker(blame, rank);
}

static bool is_in_transfer(const blame_t *blame, int32_t rank)
{
    return is_in_window_call(blame, rank) && wait_is_in_transfer(blame->key_wait[rank]);
}

static bool misses_persistent_request(const blame_t *blame, int32_t rank)
{
    const wait_t *wait = blame->key_wait[rank];

    return wait && !wait->op && call_manner(wait_origin(wait)) == MANNER_PREPARES;
}

/* The first that matches counts. */
static const known_t bugs[] = {
    {"accept_use_after_free", UCX_1_14, 0, VERDICT_CRASH,
     .function = "uct_tcp_sockcm_ep_t_cleanup"},
    {"am_header_unregistered", UCX_1_22, 0, VERDICT_CRASH,
     .function = "ucp_am_eager_zcopy_completion"},
    {"bsend_completion_race", 0, OPEN_MPI_5_0, VERDICT_CRASH,
     .function = "mca_pml_base_bsend_request_free"},
    {"imrecv_error", 0, OPEN_MPI_4_1, VERDICT_CRASH, .function = "ompi_errhandler_request_invoke"},
    {"mem_map_failure", 0, OPEN_MPI_4_1, VERDICT_CRASH, .function = "ucp_memh_put"},
    {"put_reply_aborts", UCX_1_22, 0, VERDICT_CRASH, .function = "ucp_rma_sw_send_cmpl"},
    {"tcp_put_interrupted", UCX_1_22, 0, VERDICT_CRASH, .function = "uct_tcp_ep_progress_put_rx"},
    {"tcp_short_handshake", UCX_1_22, 0, VERDICT_CRASH, .function = "uct_tcp_ep_progress_am_rx",
     .after = "short_write"},
    {"persistent_freelist", 0, OPEN_MPI_5_0, VERDICT_CORRUPT,
     .function = "mca_pml_ucx_persistent_request_free"},
    {"tcp_short_handshake", UCX_1_22, 0, VERDICT_HANG, .cause = CAUSE_BLOCKED_LINK,
     .after = "short_write"},
    {"fifo_slot_abandoned", UCX_1_22, 0, VERDICT_HANG, .cause = CAUSE_LOST_MESSAGE,
     .after = "shm_attach_fail"},
    {"lost_message_no_descriptor", UCX_1_22, 0, VERDICT_HANG, .cause = CAUSE_LOST_MESSAGE,
     .after = "pool_exhausted"},
    {"osc_spin_starves_others", 0, OPEN_MPI_5_0, VERDICT_HANG, .cause = CAUSE_STARVED_WORKER,
     .shows = spins_on_window},
    {"osc_fence_starves_target", 0, OPEN_MPI_5_0, VERDICT_HANG, .cause = CAUSE_STARVED_WORKER,
     .shows = is_in_transfer},
    {"osc_starves_pml", 0, OPEN_MPI_5_0, VERDICT_HANG, .cause = CAUSE_STARVED_WORKER,
     .shows = is_in_window_call},
    {"persistent_lost_completion", 0, OPEN_MPI_5_0, VERDICT_HANG, .cause = CAUSE_LOST_COMPLETION,
     .shows = misses_persistent_request},
    {"stale_get_accumulate", 0, OPEN_MPI_4_1, VERDICT_CORRUPT,
     .flags = RANK_SWAPS | RANK_PUT_OVERTOOK},
    {"stale_get_accumulate", 0, OPEN_MPI_4_1, VERDICT_ERROR,
     .flags = RANK_SWAPS | RANK_PUT_OVERTOOK},
};

static int release_of(const char *version)
{
    char *rest;
    long major = strtol(version, &rest, 10);

    return *rest == '.' && major < 100 ? (int)(major * 100 + strtol(rest + 1, NULL, 10) % 100) : 0;
}

static bool is_up_to(const char *version, int last)
{
    return !last || (release_of(version) > 0 && release_of(version) <= last);
}

static bool failed_in(const scene_t *scene, int32_t rank, const char *function)
{
    OWNED_FRAMES frames_t frames = frames_of_ending(&scene->stacks[rank]->ending);
    const frame_t *own = frames_call_site(&frames);

    for (size_t i = 0; i < MIN(frames.count, TOP_FRAMES) && &frames.items[i] != own; i++) {
        if (strcmp(frames.items[i].function, function) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_fired(const result_t *result, const char *name)
{
    bool has = false;

    EACH (fault, result->faults) {
        has = has || (fault->fired && strcmp(fault->name, name) == 0);
    }
    return has;
}

static bool matches(const known_t *bug, const blame_t *blame, const result_t *result, int32_t rank)
{
    const scene_t *scene = blame->scene;
    const record_head_t *head = &scene->ranks[rank]->rank.head;
    g_autofree char *open_mpi = g_strndup(head->open_mpi_version, sizeof(head->open_mpi_version));
    uint32_t flags = 0;

    for (int32_t each = 0; bug->flags && each < scene->np; each++) {
        flags |= scene->ranks[each]->rank.head.flags;
    }
    return bug->verdict == result->verdict && is_up_to(head->ucx_version, bug->last_ucx) &&
           is_up_to(open_mpi, bug->last_open_mpi) && (flags & bug->flags) == bug->flags &&
           (!bug->after || has_fired(result, bug->after)) &&
           (!bug->function || failed_in(scene, rank, bug->function)) &&
           (!bug->cause || (blame->cause == bug->cause && blame->causes[rank] == bug->cause)) &&
           (!bug->shows || bug->shows(blame, rank));
}

const char *known_bug(const scene_t *scene, const result_t *result)
{
    blame_t blame =
        result->verdict == VERDICT_HANG ? blame_assign(scene) : (blame_t){.scene = scene};
    const char *scenario = NULL;

    for (const known_t *bug = bugs; bug < bugs + G_N_ELEMENTS(bugs) && !scenario; bug++) {
        EACH (rank, result->culprits) {
            scenario = matches(bug, &blame, result, *rank) ? bug->scenario : scenario;
        }
    }
    if (result->verdict == VERDICT_HANG) {
        blame_clear(&blame);
    }
    return scenario;
}
