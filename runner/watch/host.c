#include "runner/watch/host.h"

#include "protocol/mapping.h"
#include "runner/base/files.h"
#include "runner/layout/host_dir.h"
#include "runner/layout/run_dir.h"
#include "runner/watch/gdb.h"
#include "runner/watch/member.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Reading /proc costs far more than reading a record. */
#define LOOK_PERIOD          (50 * MILLISECOND)
#define LOOK_PERIOD_PER_RANK MILLISECOND

enum { MAX_OUTPUT_BYTES = 16 << 20, KEPT_OUTPUT_BYTES = 1 << 20 };

struct host {
    const char *run_dir, *host_dir;
    int claim;
    board_t *board;
    member_t *members;
    pulse_t *pulses; /* side by side with `members` */
    size_t count;
    uint64_t last_look;
    uint32_t last_attention;
};

host_t *host_open(const char *run_dir, const char *host_dir, problem_t *problem)
{
    g_autofree char *path = g_strdup_printf("%s/" BOARD_FILE, host_dir);
    board_t *board = mapping_open(path, sizeof(board_t), 0);

    if (!board) {
        fail(problem, "cannot make %s: %s", path, strerror(errno));
        return NULL;
    }
    host_t *host = g_malloc0_n(1, sizeof(*host));
    *host = (host_t){.run_dir = run_dir,
                     .host_dir = host_dir,
                     .claim = host_dir_claim(host_dir),
                     .board = board};
    host->board->watcher_pid = getpid();
    return host;
}

void host_close(host_t *host)
{
    if (host) {
        for (size_t i = 0; i < host->count; i++) {
            member_close(&host->members[i], &host->pulses[i]);
        }
        close(host->claim);
        munmap(host->board, sizeof(board_t));
        free(host->members);
        free(host->pulses);
        free(host);
    }
}

board_t *host_board(host_t *host)
{
    return host->board;
}

static size_t index_of(const host_t *host, int32_t rank)
{
    size_t index = 0;
    while (index < host->count && host->pulses[index].rank != rank) {
        index++;
    }
    return index;
}

static void adopt(host_t *host, const char *name, int32_t rank, pid_t pid)
{
    size_t index = index_of(host, rank);
    bool is_known = index < host->count;
    g_autofree char *path = g_strdup_printf("%s/%s", host->host_dir, name);
    member_t member;
    pulse_t pulse = {.rank = rank, .pid = pid, .state = STATE_UNPROVEN};

    if ((is_known &&
         (host->pulses[index].pid == pid || !member_gives_way(&host->members[index], path))) ||
        !member_open(path, &member, &pulse)) {
        return;
    }
    if (is_known) {
        member_close(&host->members[index], &host->pulses[index]);
    } else {
        size_t count = host->count;
        APPEND(host->members, count);
        APPEND(host->pulses, host->count);
    }
    host->members[index] = member;
    host->pulses[index] = pulse;
}

static void scan(host_t *host)
{
    OWNED_STRINGS strings_t names = directory_list(host->host_dir);

    for (size_t i = 0; i < names.count; i++) {
        char *rest;
        if (!g_str_has_prefix(names.items[i], RECORD_PREFIX)) {
            continue;
        }
        long rank = strtol(names.items[i] + strlen(RECORD_PREFIX), &rest, 10);
        long pid = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
        if (pid > 0 && rank >= 0 && rank < MAX_RANKS) {
            adopt(host, names.items[i], (int32_t)rank, (pid_t)pid);
        }
    }
}

bool host_is_complete(const host_t *host)
{
    return host->count > 0 && (int64_t)host->count >= host->members[0].record->head.local_size;
}

/* Keeps the start, where the trouble usually begins, and then the latest. */
static void bound_output(const host_t *host, int32_t rank)
{
    g_autofree char *path = g_strdup_printf(OUTPUT_FILE_FORMAT, host->run_dir, rank);
    struct stat status;

    if (stat(path, &status) == 0 && status.st_size > MAX_OUTPUT_BYTES &&
        !file_exists(host->run_dir, WHOLE_OUTPUT_MARK)) {
        int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (file >= 0 && ftruncate(file, KEPT_OUTPUT_BYTES) == 0) {
            dprintf(file, "\n[chaos: output beyond %d MiB was left out here]\n",
                    KEPT_OUTPUT_BYTES >> 20);
        }
        if (file >= 0) {
            close(file);
        }
    }
}

const pulse_t *host_sample(host_t *host, size_t *count)
{
    uint64_t now = clock_now();
    uint32_t attention = host->board->attention;
    bool is_new_question = attention != host->last_attention;
    bool looks = is_new_question ||
                 now - host->last_look >= LOOK_PERIOD + LOOK_PERIOD_PER_RANK * host->count;

    if (looks || !host_is_complete(host) || host->members[0].record->head.local_size == 0) {
        scan(host);
    }
    for (size_t i = 0; i < host->count; i++) {
        member_read(&host->members[i], &host->pulses[i], now);
        if (is_new_question) {
            activity_forget(&host->members[i].activity);
        }
        if (looks) {
            member_look(&host->members[i], &host->pulses[i], attention, now);
            bound_output(host, host->pulses[i].rank);
        }
    }
    host->last_look = looks ? now : host->last_look;
    host->last_attention = attention;
    *count = host->count;
    return host->pulses;
}

void host_snapshots(host_t *host, uint32_t spec_count, bool with_history, snapshots_t *list)
{
    uint64_t now = clock_now();

    if (with_history) {
        scan(host);
    }
    for (size_t i = 0; i < host->count; i++) {
        member_read(&host->members[i], &host->pulses[i], now);
        if (with_history) {
            member_look(&host->members[i], &host->pulses[i], ATTENTION_PARK, now);
        }
        member_snapshot(&host->members[i], &host->pulses[i], spec_count, with_history, list);
    }
}

void host_examine(host_t *host, const examination_t *examination, const char *directory,
                  evidence_t *evidence)
{
    gdb_target_t targets[MAX_GDB_RANKS];
    size_t count = 0;

    for (size_t i = 0; examination->gdb_count == 0 && i < host->count; i++) {
        member_take_stacks(&host->members[i], &host->pulses[i], examination->depth, evidence);
    }
    for (uint32_t i = 0; i < examination->gdb_count && i < MAX_GDB_RANKS; i++) {
        size_t index = index_of(host, examination->gdb_ranks[i]);
        if (index < host->count && member_lives(&host->members[index], &host->pulses[index])) {
            targets[count++] = (gdb_target_t){host->pulses[index].rank, host->pulses[index].pid,
                                              i < examination->core_count};
        }
    }
    gdb_attach(directory, targets, count, &evidence->notes);
}
