#include "runner/watch/member.h"

#include "protocol/board.h"
#include "runner/base/process.h"
#include "runner/watch/stacks.h"

#include <fcntl.h>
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
    *member = (member_t){.record = record, .started = status.started};
    pulse->world_size =
        (int32_t)(((size_t)file_status.st_size - record_size(0)) / sizeof(uint32_t));
    return true;
}

void member_close(member_t *member, const pulse_t *pulse)
{
    munmap((void *)member->record, record_size(pulse->world_size));
    activity_forget(&member->activity);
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

    if (!status_if_alive(member, pulse->pid, &status)) {
        member_read(member, pulse, now);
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

void member_take_stacks(const member_t *member, const pulse_t *pulse, bool all, json_t *symbols,
                        json_t *findings)
{
    const record_t *record = member->record;
    const ending_t *ending = &record->head.ending;
    OWNED char *key = text_format("%d", pulse->rank);
    problem_t problem;

    if (!member_lives(member, pulse)) {
        return;
    }
    json_t *stacks = put_object(put_object(findings, "stacks"), key);
    uint32_t frame_count = ending->frame_count;
    if (!pulse->is_damaged && ending->complete && frame_count > 0 && frame_count <= MAX_FRAMES) {
        json_object_set_new(
            stacks, "ending",
            stacks_from_addresses(symbols, pulse->pid, ending->frames, frame_count));
    }
    OWNED_JSON *threads = all ? stacks_of_process(symbols, pulse->pid, &problem) : NULL;
    if (all && !threads && !has_text(get(findings, "notes"), problem.text)) {
        add_text(put_array(findings, "notes"), problem.text);
    }
    EACH (thread, threads) {
        if (!activity_is_service_thread(record, (pid_t)get_int(thread, "tid"))) {
            json_array_append(put_array(stacks, "threads"), thread);
        }
    }
}
