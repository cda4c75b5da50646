#include "runner/watch/member.h"

#include "protocol/board.h"
#include "runner/base/files.h"
#include "runner/base/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool member_open(const char *path, member_t *member, pulse_t *pulse)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    void *record = MAP_FAILED;
    struct stat file_status;
    process_status_t status = {0};

    if (file < 0) {
        return false;
    }
    if (fstat(file, &file_status) == 0 && (size_t)file_status.st_size >= record_size(1) &&
        (size_t)file_status.st_size <= record_size(MAX_RANKS)) {
        record = mmap(NULL, (size_t)file_status.st_size, PROT_READ, MAP_SHARED, file, 0);
    }
    close(file);
    if (record == MAP_FAILED) {
        return false;
    }
    process_status(pulse->pid, 0, &status);
    const char *name = text_base_name(path);
    *member = (member_t){.record = record,
                         .started = status.started,
                         .comms_path = g_strdup_printf("%.*s" COMMS_PREFIX "%s", (int)(name - path),
                                                       path, name + strlen(RECORD_PREFIX))};
    pulse->world_size =
        (int32_t)(((size_t)file_status.st_size - record_size(0)) / sizeof(uint32_t));
    return true;
}

void member_close(member_t *member, const pulse_t *pulse)
{
    munmap((void *)member->record, record_size(pulse->world_size));
    activity_forget(&member->activity);
    g_free(member->comms_path);
}

bool member_gives_way(const member_t *member, const char *other_path)
{
    const record_head_t *present = &member->record->head;
    record_head_t other;

    if (ending_is_bad(present->ending.kind, present->ending.code)) {
        return false;
    }
    int file = open(other_path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool is_later = file >= 0 && read(file, &other, sizeof(other)) == sizeof(other) &&
                    other.start_time > present->start_time;
    if (file >= 0) {
        close(file);
    }
    return is_later;
}

void member_read(const member_t *member, pulse_t *pulse, uint64_t now)
{
    const record_t *record = member->record;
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
    pulse->awaits_quiet = now < head->quiet_deadline;
    pulse->is_delayed = now < head->delayed_until || pulse->awaits_quiet;
    pulse->is_idle = pulse->is_starting = pulse->is_between_polls = false;
    pulse->fired = head->firing_count;
    pulse->activity = head->ending.kind;
    pulse->polls = pulse->clock_reads = 0;
    for (uint32_t i = 0; i < head->thread_count && i < MAX_THREADS; i++) {
        const thread_entry_t *thread = &record->threads[i];

        pulse->activity += thread->activity;
        pulse->polls += thread->polls;
        pulse->clock_reads += thread->polled_call ? thread->clock_reads : 0;
        pulse->is_idle = pulse->is_idle || thread->polled_call ||
                         (thread->paused_until ? pulse->awaits_quiet : thread->call != 0);
        pulse->is_between_polls =
            pulse->is_between_polls ||
            (thread->polled_call && thread->call == CALL_nothing && !thread->paused_until);
        pulse->is_starting =
            pulse->is_starting || (thread->call && call_kind(thread->call) == KIND_INIT);
    }
    uint64_t in_flight = -head->dropped;
    pulse->arrivals = 0;
    for (int message = 0; message < MESSAGE_COUNT; message++) {
        pulse->arrivals += head->arrived[message];
        in_flight += head->sent[message] - head->arrived[message];
    }
    pulse->in_flight = (int32_t)in_flight;
}

static bool status_if_alive(const member_t *member, pid_t pid, process_status_t *status)
{
    return process_status(pid, 0, status) && status->started == member->started &&
           status->state != 'Z' && status->state != 'X';
}

bool member_lives(const member_t *member, const pulse_t *pulse)
{
    process_status_t status;

    return status_if_alive(member, pulse->pid, &status);
}

void member_look(member_t *member, pulse_t *pulse, uint32_t attention, uint64_t now)
{
    process_status_t status;

    pulse->is_stuck = false;
    if (!status_if_alive(member, pulse->pid, &status)) {
        member_read(member, pulse, now);
        pulse->gone_at = pulse->gone_at ? pulse->gone_at : now;
        pulse->state = pulse->ending_kind == END_EXIT ? STATE_EXITED : STATE_DEAD;
    } else if (status.state == 'T') {
        pulse->state = STATE_STOPPED;
    } else if (attention == ATTENTION_NONE || pulse->is_damaged || status.state == 't') {
        pulse->state = STATE_UNPROVEN; /* 't': a debugger holds it */
    } else if (attention == ATTENTION_MEASURE) {
        tasks_t tasks = tasks_read(member->record, pulse->pid);

        activity_classify(&member->activity, member->record->head.flags, &tasks, pulse);
        free(tasks.items);
        if (pulse->state == STATE_BLOCKED && tasks_have_timer(member->record, pulse->pid)) {
            pulse->state = STATE_WORKING;
        }
    }
}

void member_snapshot(const member_t *member, const pulse_t *pulse, uint32_t spec_count,
                     bool with_history, snapshots_t *list)
{
    size_t size = 0;
    g_autofree comm_entry_t *comms =
        with_history
            ? (comm_entry_t *)file_read(member->comms_path, MAX_COMMS * sizeof(*comms), &size)
            : NULL;

    snapshots_capture(list,
                      &(live_record_t){member->record, comms, comms ? size / sizeof(*comms) : 0},
                      pulse, spec_count, with_history);
}

/* The places in the program that its record speaks of. */
static GHashTable *sites_of(const member_t *member, const pulse_t *pulse)
{
    GHashTable *sites = g_hash_table_new(NULL, NULL);
    snapshots_t own = {0};

    member_snapshot(member, pulse, 0, true, &own);
    for (size_t i = 0; i < own.items->count.threads; i++) {
        g_hash_table_add(sites, GSIZE_TO_POINTER(own.items->threads[i].site));
    }
    for (size_t i = 0; i < own.items->count.awaited; i++) {
        g_hash_table_add(sites, GSIZE_TO_POINTER(own.items->awaited[i].site));
    }
    for (size_t i = 0; i < own.items->count.comms; i++) {
        const comm_entry_t *comm = &own.items->comms[i];

        for (size_t j = 0; j < COLLECTIVE_HISTORY; j++) {
            g_hash_table_add(sites, GSIZE_TO_POINTER(comm->history[j].site));
        }
        g_hash_table_add(sites, GSIZE_TO_POINTER(comm->overlap[0].site));
        g_hash_table_add(sites, GSIZE_TO_POINTER(comm->overlap[1].site));
    }
    g_hash_table_remove(sites, NULL);
    snapshots_clear(&own);
    return sites;
}

static void take_threads(const member_t *member, tracee_t *tracee, rank_stacks_t *stacks,
                         evidence_t *evidence)
{
    problem_t problem;
    size_t kept = 0;

    if (!tracee_take_threads(tracee, stacks, &problem)) {
        strings_add_once(&evidence->notes, problem.text);
    }
    EACH (thread, stacks->threads) {
        if (tasks_is_service(member->record, thread->tid)) {
            frames_clear(&thread->frames);
        } else {
            stacks->threads.items[kept++] = *thread;
        }
    }
    stacks->threads.count = kept;
}

void member_take_stacks(const member_t *member, const pulse_t *pulse, depth_t depth,
                        evidence_t *evidence)
{
    const ending_t *ending = &member->record->head.ending;
    uint32_t frame_count = ending->frame_count;
    bool has_ending =
        !pulse->is_damaged && ending->complete && frame_count > 0 && frame_count <= MAX_FRAMES;

    if ((depth == DEPTH_OF_ENDINGS && !has_ending) || !member_lives(member, pulse)) {
        return;
    }

    tracee_t *tracee = tracee_open(pulse->pid);
    rank_stacks_t *stacks = PUSH(evidence->ranks);
    g_autoptr(GHashTable) sites = sites_of(member, pulse);
    g_autofree void **addresses = g_hash_table_get_keys_as_array(sites, NULL);

    stacks->rank = pulse->rank;
    if (has_ending) {
        stacks->ending = tracee_name_frames(tracee, ending->frames, frame_count);
    }
    for (void **address = addresses; *address; address++) {
        *PUSH(stacks->sites) = tracee_name_site(tracee, (uintptr_t)*address);
    }
    if (depth == DEPTH_OF_THREADS) {
        take_threads(member, tracee, stacks, evidence);
    }
    tracee_close(tracee);
}
