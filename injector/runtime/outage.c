#include "injector/runtime/outage.h"

#include "faults/catalogue.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/trial.h"
#include "protocol/mapping.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A silence that lasts is noticed within this long, with the timeouts that such a run gets. */
#define TIME_TO_NOTICE (3 * SECOND)

enum { MOST_LOGGED_FIRINGS = 16, COPIED_AT_ONCE = 4096 };

static char first_directory[PATH_MAX];
static uint32_t restarts_before_birth;
static bool restarts_after_abort;

static void append(outage_step_t step, uint32_t spec)
{
    outage_entry_t entry = {clock_now(), rank_self, (uint16_t)spec, (uint8_t)step,
                            (record->head.flags & RANK_SERVES) != 0};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/" OUTAGES_FILE, trial_self()->run_dir);

    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file >= 0) {
        (void)!write(file, &entry, sizeof(entry));
        close(file);
    }
}

void outage_prepare(void)
{
    (void)!getcwd(first_directory, sizeof(first_directory));
}

/* With `out` negative it only counts. Returns how many words the file has. */
static int copy_words(int out, const char *path)
{
    char text[COPIED_AT_ONCE];
    int in = open(path, O_RDONLY | O_CLOEXEC), count = 0;

    for (ssize_t size; (size = read(in, text, sizeof(text))) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            count += text[i] == '\0';
        }
        (void)!write(out, text, (size_t)size);
    }
    close(in);
    return count;
}

static void leave_will(void)
{
    const char *host_dir = trial_self()->host_dir;
    char path[PATH_MAX], own[PATH_MAX] = "";

    snprintf(path, sizeof(path), WILL_FORMAT, host_dir, rank_self);
    if (record->head.flags & RANK_IS_BARE && readlink("/proc/self/exe", own, sizeof(own) - 1) > 0) {
        int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

        dprintf(file, "%d%c%s%c%s%c", copy_words(-1, "/proc/self/cmdline"), 0, first_directory, 0,
                own, 0);
        copy_words(file, "/proc/self/cmdline");
        copy_words(file, "/proc/self/environ");
        close(file);
    }
    snprintf(own, sizeof(own), "%s/" RECORD_PREFIX "%d.%d", host_dir, rank_self, getpid());
    snprintf(path, sizeof(path), LATE_RECORD_FORMAT, host_dir, rank_self);
    (void)!link(own, path);
}

/* Hits and messages are counted for the rank, over all its lives. */
static void inherit(const record_t *late)
{
    int32_t known = late->head.world_size < record->head.world_size ? late->head.world_size
                                                                    : record->head.world_size;

    memcpy((void *)record->counters, (const void *)late->counters, sizeof(record->counters));
    memcpy(record->firings, late->firings, sizeof(record->firings));
    memcpy(record->head.sent, late->head.sent, sizeof(record->head.sent));
    memcpy(record->head.arrived, late->head.arrived, sizeof(record->head.arrived));
    memcpy(record->sent_to, late->sent_to, record_size(known) - sizeof(record_t));
    record->head.firing_count = late->head.firing_count;
    record->head.is_heir = true;
}

void outage_attach(const plan_t *plan)
{
    char path[PATH_MAX];
    struct stat status;

    snprintf(path, sizeof(path), LATE_RECORD_FORMAT, trial_self()->host_dir, rank_self);

    record_t *late = plan->must_recover && stat(path, &status) == 0
                         ? mapping_open(path, (size_t)status.st_size, 0)
                         : NULL;
    if (late) {
        inherit(late);
        munmap(late, (size_t)status.st_size);
        unlink(path);
        board->restarts++;
        board->outage_ends = clock_now();
        append(OUTAGE_RESTARTED, 0);
    }
    restarts_before_birth = board->restarts;
    restarts_after_abort =
        plan->must_recover && !plan->tests_stack && record->head.flags & RANK_IS_BARE;
}

bool outage_is_life(const plan_t *plan, uint32_t life)
{
    return plan->life + restarts_before_birth <= life && life <= plan->life + board->restarts;
}

static void begin_silence(const spec_t *spec, uint32_t index)
{
    silence_t *silence = &board->silences[board->silence_count++ % MAX_SILENCES];

    silence->until = 0;
    silence->since = clock_now();
    silence->rank = rank_self;
    silence->spec = index;
    silence->until = clock_after(spec->duration);
    rest_announce_delay(spec->duration == FOREVER ? TIME_TO_NOTICE : spec->duration);
}

void outage_begin(const plan_t *plan, uint32_t index)
{
    const spec_t *spec = &plan->specs[index];
    action_t action = fault_at(spec->fault)->action;
    bool lasts = action == ACTION_KILL || (action == ACTION_FREEZE && !spec->duration);

    if (action == ACTION_SILENCE) {
        begin_silence(spec, index);
    }
    if (action == ACTION_KILL && plan->must_recover) {
        leave_will();
    }
    /* A job can go on at once over its other lanes. */
    board->outage_ends = lasts ? FOREVER : clock_after(*spec->device ? 0 : spec->duration);
    board->outages++;
    if (action == ACTION_KILL ||
        record->counters[index].fired <= (action == ACTION_FAIL ? 1 : MOST_LOGGED_FIRINGS)) {
        append(action == ACTION_KILL ? OUTAGE_KILLED : OUTAGE_BEGAN, index);
    }
}

bool outage_takes_abort(const char *file, const char *message)
{
    if (!restarts_after_abort || !board->outages || board->restarts > MAX_LIVES ||
        !strstr(file, "ucp_request.inl") || !strstr(message, "unexpected error")) {
        return false;
    }
    trial_report(NOTES_FILE,
                 "UCX aborted a process when one of its own sends failed, and that process was "
                 "started again; see chaos run --scenario put_reply_aborts");
    leave_will();
    board->outage_ends = FOREVER;
    board->outages++;
    append(OUTAGE_KILLED, MAX_SPECS);
    return true;
}

/* Once for each outage. */
static bool is_news(_Atomic uint32_t *seen)
{
    return RELAXED(*seen) != board->outages &&
           atomic_exchange(seen, board->outages) != board->outages;
}

void outage_note_error(void)
{
    static _Atomic uint32_t seen;

    if (is_news(&seen)) {
        append(OUTAGE_NOTICED, 0);
    }
}

void outage_note_message(void)
{
    static _Atomic uint32_t seen;

    if (RELAXED(seen) != board->outages && clock_now() >= board->outage_ends && is_news(&seen)) {
        append(OUTAGE_RESUMED, 0);
    }
}

static bool separates(const spec_t *spec, int32_t rank, int32_t from, int32_t to)
{
    return from != to &&
           ((from == rank && spec->direction != DIRECTION_IN && rank_set_has(&spec->peers, to)) ||
            (to == rank && spec->direction != DIRECTION_OUT && rank_set_has(&spec->peers, from)));
}

const silence_t *outage_silence(const plan_t *plan, int32_t from, int32_t to, const char *device)
{
    for (uint32_t i = 0; plan && i < board->silence_count && i < MAX_SILENCES; i++) {
        const silence_t *silence = &board->silences[i];
        const spec_t *spec = clock_now() < silence->until && silence->spec < plan->spec_count
                                 ? &plan->specs[silence->spec]
                                 : NULL;

        if (spec && separates(spec, silence->rank, from, to) &&
            (!*spec->device || strcmp(spec->device, device) == 0)) {
            return silence;
        }
    }
    return NULL;
}
