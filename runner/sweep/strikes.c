#include "runner/sweep/strikes.h"

#include "runner/launch/launcher.h"
#include "runner/sweep/disturbances.h"

#include <inttypes.h>

/* Which hits a row aims at. The others of the three wait until the first pass is over. */
enum { FIRST = 1 << 0, MIDDLE = 1 << 1, LAST = 1 << 2, EVERY = FIRST | MIDDLE | LAST };
enum { MOST_RANKS_STRUCK = 2, RECONNECTS = 5 };

typedef enum {
    AT_STEPS,   /* of the protocol: the sites of MPI and UCP */
    AT_CHANGES, /* of files */
    AT_RANKS
} target_t;

typedef struct {
    const char *spec;
    target_t target;
    const char *point; /* whose hits are counted */
    unsigned required;
    bool (*suits)(const cell_t *cell);
} strike_t;

static bool must_recover(const cell_t *cell)
{
    return cell->schedule.must_recover == true;
}

static bool is_bare(const cell_t *cell)
{
    return launcher_of(&cell->schedule)->is_none;
}

static bool outlives_peers(const cell_t *cell)
{
    return must_recover(cell) || is_bare(cell);
}

static bool is_service(const cell_t *cell)
{
    return must_recover(cell) &&
           !count_of(&cell->coverage.points, point_info(POINT_MPI_INIT)->name);
}

static bool has_lanes(const cell_t *cell)
{
    return cell->schedule.transport == TRANSPORT_TCP2;
}

/* A silence of 3 s outlasts the timeouts that such a job gets, and one of 300 ms does not. */
/* clang-format off */
static const strike_t strikes[] = {
    {"kill_rank:point=file/leave", AT_CHANGES, "file/leave", EVERY, must_recover},
    {"kill_rank:point=file/enter", AT_CHANGES, "file/enter", MIDDLE, must_recover},
    {"kill_rank:point=call/enter", AT_STEPS, "call/enter", MIDDLE, outlives_peers},
    {"kill_rank:point=call/leave", AT_STEPS, "call/leave", MIDDLE, is_bare},
    {"io_error:point=file/write", AT_CHANGES, "file/write", MIDDLE | LAST, NULL},
    {"io_error:point=file/sync:errno=EIO", AT_CHANGES, "file/sync", MIDDLE, NULL},
    {"io_error:point=file/rename:errno=EIO", AT_CHANGES, "file/rename", MIDDLE, NULL},
    {"io_error:point=file/write:bytes=1", AT_CHANGES, "file/write", 0, NULL},
    {"conn_reset:point=sys/socket/write", AT_RANKS, "sys/socket/write", MIDDLE, is_service},
    {"partition:point=call/enter:for=3s", AT_RANKS, "call/enter", MIDDLE, is_service},
    {"lane_down:point=call/enter:device=" FIRST_OWN_DEVICE, AT_RANKS, "call/enter", MIDDLE, has_lanes},
    {"lane_down:point=call/enter:device=" SECOND_OWN_DEVICE, AT_RANKS, "call/enter", MIDDLE, has_lanes},
    {"freeze_rank:point=call/enter:for=1s", AT_RANKS, "call/enter", MIDDLE, is_service},
    {"conn_reset:point=sys/socket/write", AT_STEPS, "call/enter", 0, is_service},
    {"partition:point=call/enter:for=3s:direction=in", AT_STEPS, "call/enter", 0, is_service},
    {"partition:point=call/enter:for=3s:direction=out", AT_STEPS, "call/enter", 0, is_service},
    {"mpi_error", AT_STEPS, "mpi/call", 0, must_recover},
};
/* clang-format on */

typedef struct {
    const space_t *space;
    size_t index;
    const cell_t *cell;
    tasks_t *tasks;
} planner_t;

static task_t *add_task(const planner_t *planner, task_t task)
{
    task.cell = planner->index;
    task.pack = PACK_STRIKES;
    task.stretch = (unsigned)planner->tasks->count;
    spec_complete(&task.words, false);
    return memcpy(PUSH(*planner->tasks), &task, sizeof(task));
}

static void add_hits(const planner_t *planner, const strike_t *row, task_t task, int64_t count)
{
    const int64_t hits[] = {1, count / 2 + 1, count};

    spec_set(&task.words, KEY_RANK, "%d", task.rank);
    for (size_t i = 0; count > 0 && i < G_N_ELEMENTS(hits); i++) {
        unsigned which = 0;

        for (size_t same = 0; same < G_N_ELEMENTS(hits); same++) {
            which |= (unsigned)(hits[same] == hits[i]) << same;
        }
        if ((which & -which) == 1U << i) {
            task.stage = row->required & which ? STAGE_FIRST_PASS : STAGE_OTHER_WAYS;
            spec_set(&task.words, KEY_NTH, "%" PRId64, hits[i]);
            add_task(planner, task);
        }
    }
}

/* The end of one MPI rank ends all, so between calls on files one of them is as good as another. */
static void add_for_sites(const planner_t *planner, const strike_t *row, task_t task)
{
    EACH (site, planner->cell->coverage.sites) {
        if (!site_is_in_shard(planner->space, site) ||
            !(row->target == AT_CHANGES ? site->changes_files : !site->is_aside)) {
            continue;
        }
        task.site = site;
        spec_set(&task.words, KEY_SITE, "%s", site->name.id);
        EACH (role, site->roles) {
            if (row->target == AT_CHANGES || is_bare(planner->cell) || role == site->roles.items) {
                task.rank = *role->ranks.items;
                add_hits(planner, row, task, count_of(&role->hits, row->point));
            }
        }
    }
}

static void add_for_ranks(const planner_t *planner, const strike_t *row, task_t task)
{
    for (task.rank = 0; task.rank < MOST_RANKS_STRUCK && planner->space->shard == 1; task.rank++) {
        add_hits(planner, row, task,
                 (int64_t)cell_hits_of_rank(planner->cell, task.rank, row->point));
    }
}

/* The second comes as the same rank makes its first such step after its restart. */
static void add_second_strike(const planner_t *planner, const char *point)
{
    EACH (first, *planner->tasks) {
        if (first->cell == planner->index && first->pack == PACK_STRIKES &&
            task_is_required(first) && first->site &&
            first->words.fault == fault_find("kill_rank") && first->site->hits > 1 &&
            cell_hits_of_rank(planner->cell, first->rank, point)) {
            task_t second = {.words = {.fault = first->words.fault},
                             .rank = first->rank,
                             .pins = {first->words},
                             .pin_count = 1};

            spec_set(&second.words, KEY_POINT, "%s", point);
            spec_set(&second.words, KEY_RANK, "%d", second.rank);
            spec_set(&second.words, KEY_LIFE, "2");
            spec_set(&second.words, KEY_NTH, "1");
            add_task(planner, second);
            return;
        }
    }
}

/* What is left behind by one reconnect shows only after several. */
static void add_reconnects(const planner_t *planner)
{
    task_t task = {.words = {.fault = fault_find("conn_reset")}, .rank = 1};
    uint64_t writes = cell_hits_of_rank(planner->cell, task.rank, "sys/socket/write");

    if (writes > RECONNECTS && space_has_bare(planner->space, task.words.fault)) {
        spec_set(&task.words, KEY_POINT, "sys/socket/write");
        spec_set(&task.words, KEY_RANK, "%d", task.rank);
        spec_set(&task.words, KEY_EVERY, "%" PRIu64, writes / (RECONNECTS + 1));
        spec_set(&task.words, KEY_TIMES, "%d", RECONNECTS);
        add_task(planner, task);
    }
}

void strikes_plan(const space_t *space, size_t cell, tasks_t *tasks)
{
    planner_t planner = {space, cell, &space->cells[cell], tasks};
    task_t audit = {
        .words = {.fault = fault_find("audit_ucp")}, .rank = ANY_RANK, .is_companion = true};
    size_t before = tasks->count;

    for (const strike_t *row = strikes; row < strikes + G_N_ELEMENTS(strikes); row++) {
        task_t task = {0};

        spec_parse(row->spec, &task.words, CANNOT_FAIL);
        if (space_has_bare(space, task.words.fault) && (!row->suits || row->suits(planner.cell))) {
            (row->target == AT_RANKS ? add_for_ranks : add_for_sites)(&planner, row, task);
        }
    }
    if (must_recover(planner.cell)) {
        add_second_strike(&planner, "call/leave");
        add_second_strike(&planner, "file/write");
    }
    if (is_service(planner.cell) && space->shard == 1) {
        add_reconnects(&planner);
    }
    if (tasks->count > before && space_has_bare(space, audit.words.fault) &&
        count_of(&planner.cell->coverage.points, "ucp/own/worker")) {
        add_task(&planner, audit);
    }
}
