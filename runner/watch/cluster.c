#include "runner/watch/cluster.h"

#include "runner/base/files.h"
#include "runner/layout/run_dir.h"
#include "runner/watch/exchange.h"
#include "runner/watch/records.h"

#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#define EXAMINE_PATIENCE (60 * SECOND)
#define DISCOVERY_PERIOD (100 * MILLISECOND)

typedef struct {
    char *stem;
    packet_t *packet;
    uint64_t last_heard;
    int64_t clock_offset; /* ours less its own, at the fastest delivery seen */
    bool is_lost;
} remote_t;

struct cluster {
    char *exchange_dir;
    host_t *host;
    uint64_t longest_silence;
    uint64_t opened, last_discovery, last_exchange;
    remote_t *remotes;
    size_t remote_count;
    pulse_t *pulses;
    size_t np;
    packet_t orders;
};

static void grow(cluster_t *cluster, size_t np)
{
    while (cluster->np < np && cluster->np < MAX_RANKS) {
        int32_t rank = (int32_t)cluster->np;
        APPEND(cluster->pulses, cluster->np)->rank = rank;
    }
}

cluster_t *cluster_open(const char *run_dir, const char *host_dir, int np, problem_t *problem)
{
    cluster_t *cluster = g_malloc0_n(1, sizeof(*cluster));

    cluster->exchange_dir = g_strdup_printf("%s/" HOSTS_DIR, run_dir);
    cluster->opened = clock_now();
    grow(cluster, np > 0 ? (size_t)np : 0);
    if (!directory_make(cluster->exchange_dir, problem) ||
        !(cluster->host = host_open(run_dir, host_dir, problem))) {
        cluster_close(cluster);
        return NULL;
    }

    struct statfs where = {0};
    statfs(run_dir, &where);
    cluster->longest_silence = exchange_longest_silence(where.f_type);
    return cluster;
}

void cluster_close(cluster_t *cluster)
{
    if (cluster) {
        for (size_t i = 0; i < cluster->remote_count; i++) {
            free(cluster->remotes[i].stem);
            free(cluster->remotes[i].packet);
        }
        directory_remove(cluster->exchange_dir);
        host_close(cluster->host);
        free(cluster->remotes);
        free(cluster->pulses);
        free(cluster->exchange_dir);
        free(cluster);
    }
}

board_t *cluster_board(cluster_t *cluster)
{
    return host_board(cluster->host);
}

static void discover(cluster_t *cluster)
{
    OWNED_STRINGS strings_t names = directory_list(cluster->exchange_dir);

    cluster->last_discovery = clock_now();
    for (size_t i = 0; i < names.count; i++) {
        const char *suffix = strrchr(names.items[i], '.');
        bool is_new = suffix && strcmp(suffix, PULSE_SUFFIX) == 0;
        g_autofree char *stem =
            g_strdup_printf("%s/%.*s", cluster->exchange_dir,
                            is_new ? (int)(suffix - names.items[i]) : 0, names.items[i]);
        for (size_t j = 0; j < cluster->remote_count && is_new; j++) {
            is_new = strcmp(cluster->remotes[j].stem, stem) != 0;
        }
        if (is_new) {
            *APPEND(cluster->remotes, cluster->remote_count) = (remote_t){
                .stem = g_strdup(stem), .last_heard = clock_now(), .clock_offset = INT64_MAX};
        }
    }
}

static void hear(cluster_t *cluster, remote_t *remote)
{
    g_autofree char *path = g_strdup_printf("%s" PULSE_SUFFIX, remote->stem);
    packet_t *packet = exchange_receive(path, cluster_board(cluster));
    uint64_t now = clock_now();

    if (!packet || (remote->packet && packet->clock == remote->packet->clock)) {
        free(packet);
        return;
    }
    int64_t offset = (int64_t)(now - packet->clock);
    remote->clock_offset = offset < remote->clock_offset ? offset : remote->clock_offset;
    remote->last_heard = now;
    free(remote->packet);
    remote->packet = packet;
}

static void exchange_packets(cluster_t *cluster)
{
    g_autofree char *path = g_strdup_printf("%s/" ORDERS_FILE, cluster->exchange_dir);

    cluster->last_exchange = clock_now();
    for (size_t i = 0; i < cluster->remote_count; i++) {
        hear(cluster, &cluster->remotes[i]);
    }
    cluster->orders.attention = cluster_board(cluster)->attention;
    exchange_send(path, &cluster->orders, NULL, cluster_board(cluster), cluster->np);
}

static bool is_active(const remote_t *remote)
{
    return remote->packet && !remote->packet->is_last && !remote->is_lost;
}

static void place(cluster_t *cluster, pulse_t pulse)
{
    if (pulse.rank >= 0 && pulse.rank < MAX_RANKS && pulse.state < STATE_COUNT) {
        grow(cluster, (size_t)(pulse.world_size > pulse.rank ? pulse.world_size : pulse.rank + 1));
        cluster->pulses[pulse.rank] = pulse;
    }
}

const pulse_t *cluster_sample(cluster_t *cluster, size_t *np)
{
    size_t count;
    const pulse_t *local = host_sample(cluster->host, &count);
    bool attention_changed = cluster->orders.attention != cluster_board(cluster)->attention;

    for (size_t i = 0; i < count; i++) {
        place(cluster, local[i]);
    }
    if ((count == 0 || count < cluster->np) &&
        clock_now() - cluster->last_discovery >=
            (cluster->remote_count ? DISCOVERY_PERIOD : EXCHANGE_PERIOD)) {
        discover(cluster);
    }
    if (cluster->remote_count &&
        (attention_changed || clock_now() - cluster->last_exchange >= EXCHANGE_PERIOD)) {
        exchange_packets(cluster);
    }
    for (size_t i = 0; i < cluster->remote_count; i++) {
        remote_t *remote = &cluster->remotes[i];
        if (is_active(remote) &&
            cluster->last_exchange > remote->last_heard + cluster->longest_silence) {
            remote->is_lost = true;
        }
        for (uint32_t j = 0; remote->packet && j < remote->packet->pulse_count; j++) {
            pulse_t pulse = packet_pulses(remote->packet)[j];
            if (remote->is_lost) {
                pulse.state = STATE_HOST_LOST;
            } else if (remote->packet->is_last) {
                pulse.state = pulse.ending_kind == END_EXIT ? STATE_EXITED : STATE_DEAD;
            } else if (cluster->last_exchange > remote->last_heard + SECOND) {
                pulse.state = STATE_UNPROVEN; /* old news proves no hang */
            }
            place(cluster, pulse);
        }
    }
    *np = cluster->np;
    return cluster->pulses;
}

static void order(cluster_t *cluster, task_t task)
{
    if (cluster->remote_count) {
        cluster->orders.task = task;
        cluster->orders.serial++;
        exchange_packets(cluster);
    }
}

static void await_hosts(cluster_t *cluster, uint64_t patience)
{
    uint64_t deadline = clock_after(patience);

    for (size_t i = 0; i < cluster->remote_count; i++) {
        remote_t *remote = &cluster->remotes[i];
        while (is_active(remote) && remote->packet->serial != cluster->orders.serial) {
            remote->is_lost = clock_now() > deadline;
            clock_sleep(EXCHANGE_PERIOD / 2);
            exchange_packets(cluster);
        }
    }
}

static void add_remote_snapshots(const cluster_t *cluster, const remote_t *remote,
                                 snapshots_t *list)
{
    g_autofree char *path = g_strdup_printf("%s" RECORDS_SUFFIX, remote->stem);
    size_t first = list->count;
    problem_t ignored;

    bool is_lost = remote->is_lost || !snapshots_load(path, list, &ignored);

    if (is_lost) {
        /* All that is known of its ranks is in their last pulses. */
        for (uint32_t j = 0; j < remote->packet->pulse_count; j++) {
            const pulse_t *pulse = &packet_pulses(remote->packet)[j];
            snapshot_t *snapshot = APPEND(list->items, list->count);
            snapshot->rank.head.rank = pulse->rank & (MAX_RANKS - 1);
            snapshot->rank.head.flags = pulse->flags;
            const char *name = text_base_name(remote->stem);
            snprintf(snapshot->rank.head.host, sizeof(snapshot->rank.head.host), "%.*s",
                     (int)(strrchr(name, '-') ? strrchr(name, '-') - name : 0), name);
        }
    }
    for (size_t j = first; j < list->count; j++) {
        list->items[j].rank.clock_shift = remote->clock_offset - (int64_t)cluster->opened;
        if (is_lost ||
            (remote->packet->was_told_to_end && !state_is_gone(list->items[j].rank.state))) {
            list->items[j].rank.state = STATE_HOST_LOST;
            list->items[j].rank.gone_at = remote->packet->clock;
        }
    }
}

snapshots_t cluster_snapshots(cluster_t *cluster, uint32_t spec_count, bool with_history)
{
    snapshots_t list = {0};

    if (with_history) {
        discover(cluster);
    }
    order(cluster, TASK_SNAPSHOT);
    host_snapshots(cluster->host, spec_count, with_history, &list);
    for (size_t i = 0; i < list.count; i++) {
        list.items[i].rank.clock_shift = -(int64_t)cluster->opened;
    }
    await_hosts(cluster, cluster->longest_silence);
    for (size_t i = 0; i < cluster->remote_count; i++) {
        if (cluster->remotes[i].packet) {
            add_remote_snapshots(cluster, &cluster->remotes[i], &list);
        }
    }
    return list;
}

void cluster_examine(cluster_t *cluster, const examination_t *examination, const char *directory,
                     evidence_t *evidence)
{
    cluster->orders.examination = *examination;
    snprintf(cluster->orders.directory, sizeof(cluster->orders.directory), "%s", directory);
    order(cluster, TASK_EXAMINE);
    host_examine(cluster->host, examination, directory, evidence);
    await_hosts(cluster, examination->core_count ? 4 * EXAMINE_PATIENCE : EXAMINE_PATIENCE);
    for (size_t i = 0; i < cluster->remote_count; i++) {
        g_autofree char *path = g_strdup_printf("%s" EVIDENCE_SUFFIX, cluster->remotes[i].stem);
        evidence_t theirs = {0};
        problem_t no_stacks;

        if (is_active(&cluster->remotes[i])) {
            schema_load("", path, &evidence_schema, &theirs, &no_stacks);
        }
        EACH (stacks, theirs.ranks) {
            schema_copy(&rank_stacks_schema, PUSH(evidence->ranks), stacks);
        }
        EACH (note, theirs.notes) {
            strings_add_once(&evidence->notes, *note);
        }
        schema_clear(&evidence_schema, &theirs);
    }
}
