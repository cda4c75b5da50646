#include "runner/watch/host.h"

#include "protocol/mapping.h"
#include "runner/base/files.h"
#include "runner/base/process.h"
#include "runner/layout/host_dir.h"
#include "runner/watch/activity.h"
#include "runner/watch/gdb.h"
#include "runner/watch/stacks.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Reading /proc costs far more than reading a record. */
#define LOOK_PERIOD          (50 * MILLISECOND)
#define LOOK_PERIOD_PER_RANK MILLISECOND

enum { MAX_OUTPUT_BYTES = 16 << 20, KEPT_OUTPUT_BYTES = 1 << 20 };

typedef struct {
    const record_t *record;
    uint64_t started;
    activity_t activity;
} member_t;

struct host {
    const char *run_dir, *host_dir;
    int claim;
    board_t *board;
    member_t *members;
    pulse_t *pulses; /* side by side with `members` */
    size_t count;
    uint64_t last_look;
    uint32_t last_attention;
    json_t *symbols;
};

host_t *host_open(const char *run_dir, const char *host_dir, problem_t *problem)
{
    OWNED char *path = text_format("%s/" BOARD_FILE, host_dir);
    board_t *board = mapping_open(path, sizeof(board_t), 0);

    if (!board) {
        fail(problem, "cannot make %s: %s", path, strerror(errno));
        return NULL;
    }
    host_t *host = zeroed(1, sizeof(*host));
    *host = (host_t){.run_dir = run_dir,
                     .host_dir = host_dir,
                     .claim = host_dir_claim(host_dir),
                     .board = board,
                     .symbols = json_object()};
    host->board->watcher_pid = getpid();
    return host;
}

static void release_member(host_t *host, size_t index)
{
    munmap((void *)host->members[index].record, record_size(host->pulses[index].world_size));
    activity_forget(&host->members[index].activity);
}

void host_close(host_t *host)
{
    if (host) {
        for (size_t i = 0; i < host->count; i++) {
            release_member(host, i);
        }
        close(host->claim);
        munmap(host->board, sizeof(board_t));
        json_decref(host->symbols);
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

/* The rank, the process and the size come from the file, not from its bytes. */
static void adopt(host_t *host, const char *name, size_t index, int32_t rank, pid_t pid)
{
    OWNED char *path = text_format("%s/%s", host->host_dir, name);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    void *record = MAP_FAILED;
    struct stat file_status;
    process_status_t status = {0};

    if (file < 0) {
        return;
    }
    if (fstat(file, &file_status) == 0 && (size_t)file_status.st_size >= record_size(1) &&
        (size_t)file_status.st_size <= record_size(MAX_RANKS)) {
        record = mmap(NULL, (size_t)file_status.st_size, PROT_READ, MAP_SHARED, file, 0);
    }
    close(file);
    if (record == MAP_FAILED) {
        return;
    }
    if (index < host->count) {
        release_member(host, index);
    } else {
        size_t count = host->count;
        APPEND(host->members, count);
        APPEND(host->pulses, host->count);
    }
    process_status(pid, 0, &status);
    host->members[index] = (member_t){.record = record, .started = status.started};
    host->pulses[index] = (pulse_t){
        .rank = rank,
        .pid = pid,
        .state = STATE_UNPROVEN,
        .world_size = (int32_t)(((size_t)file_status.st_size - record_size(0)) / sizeof(uint32_t))};
}

/* A script may start several programs as one rank. The latest one counts,
 * unless an earlier one has ended badly. */
static bool gives_way(const host_t *host, size_t index, pid_t pid, const char *name)
{
    const record_head_t *present = &host->members[index].record->head;
    OWNED char *path = text_format("%s/%s", host->host_dir, name);
    record_head_t other;

    if (host->pulses[index].pid == pid ||
        ending_is_bad(present->ending.kind, present->ending.code)) {
        return false;
    }
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool is_later = file >= 0 && read(file, &other, sizeof(other)) == sizeof(other) &&
                    other.start_time > present->start_time;
    if (file >= 0) {
        close(file);
    }
    return is_later;
}

static void scan(host_t *host)
{
    OWNED_STRINGS strings_t names = directory_list(host->host_dir);

    for (size_t i = 0; i < names.count; i++) {
        char *rest;
        if (!text_starts_with(names.items[i], RECORD_PREFIX)) {
            continue;
        }
        long rank = strtol(names.items[i] + strlen(RECORD_PREFIX), &rest, 10);
        long pid = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
        size_t index = index_of(host, (int32_t)rank);
        if (pid > 0 && rank >= 0 && rank < MAX_RANKS &&
            (index == host->count || gives_way(host, index, (pid_t)pid, names.items[i]))) {
            adopt(host, names.items[i], index, (int32_t)rank, (pid_t)pid);
        }
    }
}

bool host_is_complete(const host_t *host)
{
    return host->count > 0 && (int64_t)host->count >= host->members[0].record->head.local_size;
}

static void read_record(const record_t *record, pulse_t *pulse, uint64_t now)
{
    const record_head_t *head = &record->head;

    if (head->magic != RECORD_MAGIC || record->tail_magic != RECORD_MAGIC ||
        head->rank != pulse->rank || head->pid != pulse->pid || head->thread_count > MAX_THREADS ||
        head->ending.kind >= END_COUNT) {
        pulse->is_damaged = true;
    }
    if (pulse->is_damaged) {
        return;
    }
    pulse->flags = head->flags;
    pulse->ending_complete = head->ending.complete;
    pulse->ending_kind = head->ending.kind;
    pulse->ending_code = head->ending.code;
    pulse->loops_done = head->loops_done;
    pulse->refreshes = head->refreshes;
    pulse->is_delayed = now < head->delayed_until;
    pulse->fired = head->firing_count;
    pulse->activity = head->ending.kind;
    for (uint32_t i = 0; i < head->thread_count && i < MAX_THREADS; i++) {
        pulse->activity += record->threads[i].activity;
    }
    uint64_t in_flight = -head->dropped;
    pulse->arrivals = 0;
    for (int message = 0; message < MESSAGE_COUNT; message++) {
        pulse->arrivals += head->arrived[message];
        in_flight += head->sent[message] - head->arrived[message];
    }
    pulse->in_flight = (int32_t)in_flight;
}

static bool lives(const member_t *member, pid_t pid, process_status_t *status)
{
    return process_status(pid, 0, status) && status->started == member->started &&
           status->state != 'Z' && status->state != 'X';
}

/* Keeps the start, where the trouble usually begins, and then the latest. */
static void bound_output(const host_t *host, int32_t rank)
{
    OWNED char *path = text_format(OUTPUT_FILE_FORMAT, host->run_dir, rank);
    struct stat status;

    if (stat(path, &status) == 0 && status.st_size > MAX_OUTPUT_BYTES) {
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

static void look_at_process(member_t *member, pulse_t *pulse, uint32_t attention, uint64_t now)
{
    process_status_t status;

    if (!lives(member, pulse->pid, &status)) {
        read_record(member->record, pulse, now);
        pulse->gone_at = pulse->gone_at ? pulse->gone_at : now;
        pulse->state = pulse->ending_kind == END_EXIT ? STATE_EXITED : STATE_DEAD;
    } else if (status.state == 'T') {
        pulse->state = STATE_STOPPED;
    } else if (attention == ATTENTION_NONE || pulse->is_damaged || status.state == 't') {
        pulse->state = STATE_UNPROVEN; /* 't': a debugger holds it */
    } else if (attention == ATTENTION_MEASURE) {
        pulse->state = activity_classify(&member->activity, member->record, pulse->pid);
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
        read_record(host->members[i].record, &host->pulses[i], now);
        if (is_new_question) {
            activity_forget(&host->members[i].activity);
        }
        if (looks) {
            look_at_process(&host->members[i], &host->pulses[i], attention, now);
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
        read_record(host->members[i].record, &host->pulses[i], now);
        if (with_history) {
            look_at_process(&host->members[i], &host->pulses[i], ATTENTION_PARK, now);
        }
        snapshots_capture(list, host->members[i].record, &host->pulses[i], spec_count,
                          with_history);
    }
}

static void take_stacks(host_t *host, size_t index, bool all, json_t *findings)
{
    const record_t *record = host->members[index].record;
    const pulse_t *pulse = &host->pulses[index];
    const ending_t *ending = &record->head.ending;
    OWNED char *key = text_format("%d", pulse->rank);
    process_status_t status;
    problem_t problem;

    if (!lives(&host->members[index], pulse->pid, &status)) {
        return;
    }
    json_t *stacks = put_object(put_object(findings, "stacks"), key);
    uint32_t frame_count = ending->frame_count;
    if (!pulse->is_damaged && ending->complete && frame_count > 0 && frame_count <= MAX_FRAMES) {
        json_object_set_new(
            stacks, "ending",
            stacks_from_addresses(host->symbols, pulse->pid, ending->frames, frame_count));
    }
    OWNED_JSON *threads = all ? stacks_of_process(host->symbols, pulse->pid, &problem) : NULL;
    if (all && !threads && !has_text(get(findings, "notes"), problem.text)) {
        add_text(put_array(findings, "notes"), problem.text);
    }
    EACH (thread, threads) {
        if (!activity_is_service_thread(record, (pid_t)get_int(thread, "tid"))) {
            json_array_append(put_array(stacks, "threads"), thread);
        }
    }
}

void host_examine(host_t *host, const examination_t *examination, const char *directory,
                  json_t *findings)
{
    gdb_target_t targets[MAX_GDB_RANKS];
    size_t count = 0;
    process_status_t status;

    for (size_t i = 0; examination->gdb_count == 0 && i < host->count; i++) {
        take_stacks(host, i, examination->all_stacks, findings);
    }
    for (uint32_t i = 0; i < examination->gdb_count && i < MAX_GDB_RANKS; i++) {
        size_t index = index_of(host, examination->gdb_ranks[i]);
        if (index < host->count && lives(&host->members[index], host->pulses[index].pid, &status)) {
            targets[count++] = (gdb_target_t){host->pulses[index].rank, host->pulses[index].pid,
                                              i < examination->core_count};
        }
    }
    gdb_attach(directory, targets, count, put_array(findings, "notes"));
}
