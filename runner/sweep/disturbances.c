#include "runner/sweep/disturbances.h"

#include "protocol/board.h"
#include "protocol/calls.h"
#include "protocol/hash.h"

#include <inttypes.h>
#include <string.h>

/* A hold ends by itself after the job's own time, since no other rank can have more to do. */
#define SHORTEST_HOLD_LIMIT (500 * MILLISECOND)

/* Neighbouring sites get late completions of falling length, so that their order turns round. */
enum { SHORTEST_LATENESS_MS = 10, LATENESS_STEP_MS = 4, LATENESS_STEPS = 8 };
/* Wildcards go wrong within a run of them, so the first few are all steered. */
enum { FIRST_WILDCARDS = 4 };
enum { MOST_RANKS_HELD = 8, MOST_HITS_IN_SPEC = 16, HOLDS_PER_STRETCH = 500, MOST_STRETCHES = 16 };

typedef enum {
    AIM_JOB,   /* once, for the whole job */
    AIM_SITE,  /* each site, on all ranks */
    AIM_FILES, /* as the next, at the sites that use a file which another rank uses too */
    AIM_ROLES, /* one rank of each role at each site, at the first hit, a later one and the last */
    AIM_LATER  /* the same, but after the first pass, since it cannot act at every such site */
} aim_t;

typedef struct {
    const char *spec;
    aim_t aim;
    pack_t pack;
    const char *point; /* that a site must reach; one that the job must reach makes a companion */
    bool (*suits)(const cell_t *cell);
} disturbance_t;

static bool has_mpi_threads(const cell_t *cell)
{
    return cell->coverage.threads > 1;
}

static bool has_threads(const cell_t *cell)
{
    return has_mpi_threads(cell) ||
           count_of(&cell->coverage.points, point_info(POINT_THREAD_START)->name);
}

static bool has_choices(const cell_t *cell)
{
    bool has = false;

    EACH (site, cell->coverage.sites) {
        has = has || site->is_choice;
    }
    return has;
}

static bool frees_requests(const cell_t *cell)
{
    bool frees = false;

    EACH (site, cell->coverage.sites) {
        frees = frees || strcmp(site->name.call, call_name(CALL_MPI_Request_free)) == 0;
    }
    return frees;
}

static bool has_peers(const cell_t *cell)
{
    return schedule_ranks(&cell->schedule) != 1;
}

/* clang-format off */
static const disturbance_t disturbances[] = {
    {"late_data", AIM_SITE, PACK_BUFFERS, "mpi/result", NULL},
    {"late_put", AIM_SITE, PACK_BUFFERS, "mpi/rma/update", NULL},
    {"late_put", AIM_SITE, PACK_BUFFERS, "shmem/put", NULL},
    {"late_put", AIM_SITE, PACK_BUFFERS, "ucp/own/put", NULL},
    {"late_write", AIM_SITE, PACK_BUFFERS, "mpi/file/write", NULL},
    {"small_tag_limit", AIM_SITE, PACK_BUFFERS, "mpi/tag", NULL},
    {"pause:point=mpi/rma/sync:rank=0:for=2ms:times=10", AIM_JOB, PACK_BUFFERS, "mpi/rma/update", NULL},
    {"always_zero_copy", AIM_JOB, PACK_BUFFERS, NULL, NULL},
    {"rendezvous_by_messages", AIM_JOB, PACK_BUFFERS, NULL, NULL},
    {"new_protocols", AIM_JOB, PACK_BUFFERS, NULL, NULL},

    /* Pauses keep accesses and buffers pending, for the audits to see them collide. */
    {"audit_mpi", AIM_JOB, PACK_AUDITS, "mpi/init", NULL},
    {"audit_ucp", AIM_JOB, PACK_AUDITS, "ucp/own/worker", NULL},
    {"pause:point=mpi/rma/sync:for=10ms:times=6", AIM_SITE, PACK_AUDITS, "mpi/rma/sync", NULL},

    {"unbuffered_send", AIM_SITE, PACK_WAITS, "mpi/send/standard", NULL},
    {"sync_collective", AIM_SITE, PACK_WAITS, "mpi/collective/sync", NULL},
    {"always_rendezvous", AIM_JOB, PACK_WAITS, NULL, NULL},
    {"rendezvous_by_put", AIM_JOB, PACK_WAITS, NULL, NULL},
    {"old_protocols", AIM_JOB, PACK_WAITS, NULL, NULL},

    /* No audit knows when a freed send ends, and unbuffered_send sends a copy. So UCX must read late. */
    {"always_rendezvous", AIM_JOB, PACK_FREED_SENDS, NULL, frees_requests},
    {"rendezvous_by_messages", AIM_JOB, PACK_FREED_SENDS, NULL, frees_requests},
    {"backpressure:for=5ms", AIM_LATER, PACK_FREED_SENDS, "mpi/send/standard", frees_requests},

    {"steer_wildcard:until=quiet", AIM_ROLES, PACK_WILDCARDS, "mpi/wildcard", NULL},

    /* Without rendezvous, the other ranks get further ahead of the one that is held. */
    {"arrive_late:until=quiet", AIM_ROLES, PACK_DELAYS, "call/enter", has_peers},
    {"resume_late:until=quiet", AIM_ROLES, PACK_DELAYS, "call/leave", has_peers},
    {"slow_file:point=file/enter:until=quiet", AIM_FILES, PACK_DELAYS, "file/enter", has_peers},
    {"slow_file:point=file/leave:until=quiet", AIM_FILES, PACK_DELAYS, "file/leave", has_peers},
    {"never_rendezvous", AIM_JOB, PACK_DELAYS, "call/enter", has_peers},

    {"late_completion", AIM_ROLES, PACK_POLLS, "mpi/request", has_choices},
    {"late_probe:for=15ms", AIM_ROLES, PACK_POLLS, "mpi/probe", has_choices},

    {"audit_mpi", AIM_JOB, PACK_THREADS, "mpi/init", has_threads},
    {"pause:point=mpi/collective/enter,mpi/send,mpi/receive:rank=0:for=40ms:times=6", AIM_JOB, PACK_THREADS, NULL, has_threads},
    {"pause:point=mpi/collective/enter:rank=0:for=20ms:times=2", AIM_SITE, PACK_THREADS, "mpi/collective/enter", has_mpi_threads},
    {"pause:point=thread/claim:thread=0:for=10ms:times=8", AIM_JOB, PACK_THREADS, "thread/claim", NULL},
    {"watch_memory", AIM_JOB, PACK_THREADS, "mpi/memory", has_threads},
    {"watch_memory", AIM_SITE, PACK_MEMORY, "mpi/memory", NULL},
    /* A small send that is tested at once would leave nothing pending to watch. */
    {"late_completion:for=2ms:times=16", AIM_SITE, PACK_MEMORY, "mpi/request", has_choices},
    {"pause:point=thread/work:nth=1:for=15ms", AIM_JOB, PACK_MEMORY, "thread/work", NULL},
    {"pause:point=thread/work:nth=2:for=35ms", AIM_JOB, PACK_MEMORY, "thread/work", NULL},
    {"pause:point=mpi/collective/enter,mpi/send,mpi/receive:for=60ms:times=4", AIM_JOB, PACK_MEMORY, "thread/work", NULL},
    {"clock_skew", AIM_ROLES, PACK_CLOCKS, "clock/read", has_peers},
};
/* clang-format on */

typedef struct {
    const space_t *space;
    const cell_t *cell;
    tasks_t *tasks;
    ranks_t held; /* the ranks that stand for a role so far */
} planner_t;

static bool is_in_shard(const space_t *space, const char *name)
{
    return hash_text(0, name) % space->shard_count == space->shard - 1;
}

bool site_is_in_shard(const space_t *space, const call_site_t *site)
{
    return !site->is_outside && is_in_shard(space, site->name.id);
}

/* In large steps, so that a resumed sweep has the same SPECs. */
static void limit_hold(const cell_t *cell, spec_words_t *words)
{
    uint64_t limit = SHORTEST_HOLD_LIMIT;

    while ((double)limit < cell->seconds * SECOND) {
        limit *= 4;
    }
    spec_set(words, KEY_FOR, "%s", text_duration(limit).text);
}

spec_words_t disturbance_until_quiet(const cell_t *cell, const char *fault, const char *site)
{
    spec_words_t words = {.fault = fault_find(fault)};

    spec_set(&words, KEY_SITE, "%s", site);
    spec_set(&words, KEY_UNTIL, "quiet");
    limit_hold(cell, &words);
    return words;
}

static void add_task(const planner_t *planner, task_t task)
{
    task.cell = (size_t)(planner->cell - planner->space->cells);
    spec_complete(&task.words, false);
    *PUSH(*planner->tasks) = task;
}

/* Each rank that is held costs a launch, so one that is held elsewhere comes first. Then comes the
 * last, which often has work of its own. */
static int32_t choose_rank(planner_t *planner, const site_role_t *role)
{
    EACH (held, planner->held) {
        EACH (rank, role->ranks) {
            if (*rank == *held) {
                return *rank;
            }
        }
    }
    return *PUSH(planner->held) = role->ranks.items[role->ranks.count - 1];
}

static void add_hit(number_list_t *hits, int64_t hit, int64_t count)
{
    if (hit >= 1 && hit <= count && !number_list_has(hits, (uint64_t)hit)) {
        hits->items[hits->count++] = (uint64_t)hit;
    }
}

static number_list_t sample_hits(const disturbance_t *row, int64_t count)
{
    bool is_completion = strcmp(row->point, "mpi/request") == 0;
    number_list_t hits = {0};

    for (int64_t hit = 1; hit <= (row->pack == PACK_WILDCARDS ? FIRST_WILDCARDS : 1); hit++) {
        add_hit(&hits, hit, count);
    }
    /* If all of a site's requests were late, their order would stay. */
    if (!is_completion || count > 3) {
        add_hit(&hits, count / 2 + 1, count);
    }
    if (row->pack == PACK_WILDCARDS) {
        add_hit(&hits, count / 2 + 2, count);
    }
    if (row->pack == PACK_WILDCARDS || (is_completion && count > 2)) {
        add_hit(&hits, count - 1, count);
    }
    add_hit(&hits, is_completion ? 0 : count, count);
    return hits;
}

/* The odd hits that the sample has missed, and the first hit of each chain of callers. */
static void add_other_ways(const planner_t *planner, task_t task, const site_role_t *role,
                           const number_list_t *sampled, int64_t count)
{
    size_t odd_count = task.site->odd_hits.count, total = odd_count + role->ways.count;
    number_list_t hits = {0};

    task.stage = STAGE_OTHER_WAYS;
    for (size_t i = 0; i < total; i++) {
        int64_t hit =
            i < odd_count ? task.site->odd_hits.items[i] : role->ways.items[i - odd_count];

        if (!number_list_has(sampled, (uint64_t)hit)) {
            add_hit(&hits, hit, count);
        }
        if (hits.count == MOST_HITS_IN_SPEC || (hits.count && i + 1 == total)) {
            spec_set_list(&task.words, KEY_NTH, &hits);
            add_task(planner, task);
            hits.count = 0;
        }
    }
}

/* Ranks of one role may still differ in what they do between their calls. */
static void add_other_ranks(const planner_t *planner, task_t task, const site_role_t *role)
{
    int32_t chosen = task.rank;

    task.stage = STAGE_OTHER_WAYS;
    EACH (rank, role->ranks) {
        if (*rank != chosen && *rank < MOST_RANKS_HELD) {
            task.rank = *rank;
            spec_set(&task.words, KEY_RANK, "%d", *rank);
            add_task(planner, task);
        }
    }
}

/* Each launch holds a rank after every call in one stretch of the run. A job with more calls than
 * the stretches can take gets every few. */
static void add_every_hit(const planner_t *planner, task_t task, int64_t count)
{
    int64_t calls = 0;

    EACH (site, planner->cell->coverage.sites) {
        calls += site->is_aside ? 0 : site->hits;
    }

    int64_t stretches = MIN(calls / HOLDS_PER_STRETCH + 1, MOST_STRETCHES),
            step = calls / (stretches * HOLDS_PER_STRETCH) + 1;

    task.stage = STAGE_EVERY_HIT;
    spec_unset(&task.words, KEY_NTH);
    for (task.stretch = 0; task.stretch < stretches; task.stretch++) {
        int64_t first = count * task.stretch / stretches,
                length = count * (task.stretch + 1) / stretches - first;
        int64_t every = MIN(step, length);

        if (length > 0) {
            spec_set(&task.words, KEY_AFTER, "%" PRId64, first);
            spec_unset(&task.words, KEY_EVERY);
            if (every > 1) {
                spec_set(&task.words, KEY_EVERY, "%" PRId64, every);
            }
            spec_set(&task.words, KEY_TIMES, "%" PRId64, length / every);
            add_task(planner, task);
        }
    }
}

static void add_for_roles(planner_t *planner, const disturbance_t *row, task_t task)
{
    size_t position = (size_t)(task.site - planner->cell->coverage.sites.items);

    if (spec_has(&task.words, KEY_UNTIL)) {
        limit_hold(planner->cell, &task.words);
    } else if (!spec_has(&task.words, KEY_FOR) && spec_takes(task.words.fault, KEY_FOR)) {
        spec_set(&task.words, KEY_FOR, "%zums",
                 SHORTEST_LATENESS_MS +
                     LATENESS_STEP_MS * (LATENESS_STEPS - 1 - position % LATENESS_STEPS));
    }
    EACH (role, task.site->roles) {
        int64_t count = count_of(&role->hits, row->point);
        number_list_t hits = sample_hits(row, count);

        /* One rank's clock against the others' is enough, whichever role it has. */
        if (hits.count == 0 || (row->pack == PACK_CLOCKS && role != task.site->roles.items)) {
            continue;
        }
        task.rank = row->pack == PACK_CLOCKS ? *role->ranks.items : choose_rank(planner, role);
        spec_set(&task.words, KEY_RANK, "%d", task.rank);
        spec_set_list(&task.words, KEY_NTH, &hits);
        add_task(planner, task);
        if (row->pack == PACK_DELAYS) {
            add_other_ways(planner, task, role, &hits, count);
            add_other_ranks(planner, task, role);
        }
        if (task.words.fault == fault_find("resume_late") && count > hits.count) {
            add_every_hit(planner, task, count);
        }
    }
}

static bool site_reaches(const call_site_t *site, const char *point)
{
    bool reaches = false;

    EACH (role, site->roles) {
        reaches = reaches || count_of(&role->hits, point);
    }
    return reaches;
}

static void add_for_sites(planner_t *planner, const disturbance_t *row, task_t task)
{
    EACH (site, planner->cell->coverage.sites) {
        if (!site_is_in_shard(planner->space, site) || !site_reaches(site, row->point) ||
            (row->aim == AIM_FILES && !(site->is_aside && site->shares_path))) {
            continue;
        }
        task.site = site;
        /* An earlier hold would let the others pass before the call that they must come after. */
        task.stretch = strcmp(row->point, "file/leave") == 0;
        spec_set(&task.words, KEY_SITE, "%s", site->name.id);
        if (row->aim >= AIM_FILES) {
            add_for_roles(planner, row, task);
        } else {
            add_task(planner, task);
        }
    }
}

static void add_for_job(planner_t *planner, const disturbance_t *row, task_t task)
{
    const cell_t *cell = planner->cell;
    spec_words_t complete = task.words;

    spec_complete(&complete, false);

    point_set_t reached = cell_reaches(cell, &complete);

    task.is_companion = row->point != NULL;
    if (point_set_is_empty(&reached) ||
        (row->point && !count_of(&cell->coverage.points, row->point))) {
        return;
    }
    if (cell->schedule.inside && row->pack == PACK_AUDITS) {
        task.is_companion = false;
        add_for_sites(planner, &(disturbance_t){.aim = AIM_SITE, .point = "call/enter"}, task);
    } else if (!cell->schedule.inside &&
               (task.is_companion || is_in_shard(planner->space, row->spec))) {
        add_task(planner, task);
    }
}

/* With no more ranks than hosts, all layouts are the same. */
static void add_hosts(const planner_t *planner)
{
    int hosts = planner->space->pretend_hosts, np = planner->cell->schedule.np;

    for (unsigned layout = 0; hosts > 1 && layout < (np == UNSET || np > hosts ? LAYOUT_COUNT : 1);
         layout++) {
        task_t task = {.words = {.fault = fault_find("split_hosts")},
                       .pack = PACK_HOSTS,
                       .rank = ANY_RANK,
                       .stretch = layout};

        spec_set(&task.words, KEY_HOSTS, "%d", hosts);
        spec_set(&task.words, KEY_LAYOUT, "%s", layout_names[layout]);
        if (is_in_shard(planner->space, layout_names[layout])) {
            add_task(planner, task);
        }
    }
}

void disturbances_plan(const space_t *space, size_t cell, tasks_t *tasks)
{
    planner_t planner = {space, &space->cells[cell], tasks, {0}};

    for (const disturbance_t *row = disturbances; row < disturbances + G_N_ELEMENTS(disturbances);
         row++) {
        task_t task = {.pack = row->pack,
                       .rank = ANY_RANK,
                       .stage = row->aim == AIM_LATER ? STAGE_OTHER_WAYS : STAGE_FIRST_PASS};

        spec_parse(row->spec, &task.words, CANNOT_FAIL);
        if (space_has_bare(space, task.words.fault) && (!row->suits || row->suits(planner.cell))) {
            (row->aim == AIM_JOB ? add_for_job : add_for_sites)(&planner, row, task);
        }
    }
    add_hosts(&planner);
    g_free(planner.held.items);
}
