#include "injector/files/calls.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/remark.h"
#include "injector/runtime/trial.h"
#include "injector/sites/notes.h"
#include "protocol/hash.h"
#include "protocol/hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MPI_IO_PREFIX "MPI_File_"

/* Following a call makes calls on files too. */
static _Thread_local bool is_busy;

static bool is_programs(const char *path)
{
    const trial_t *trial = trial_self();

    if (path_is_under(path, getenv(ENV_JOB_FILES))) {
        return true;
    }
    return *path == '/' && !path_is_under(path, "/proc") && !path_is_under(path, "/sys") &&
           (!path_is_under(path, "/dev") || path_is_under(path, "/dev/shm")) &&
           !path_is_under(path, trial->directory) && !path_is_under(path, trial->run_dir) &&
           !path_is_under(path, trial->host_dir) && !path_is_under(path, trial->journal);
}

static bool find_open_file(int file, char path[PATH_MAX])
{
    char link[32];
    ssize_t length;

    snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
    length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return *path == '/';
}

/* Ranks must agree on the name of a file that does not exist yet, so only its folder is resolved.
 */
static bool find_path(const file_use_t *use, char found[LONGEST_FOLLOWED_PATH])
{
    char whole[2 * PATH_MAX] = "", folder[PATH_MAX];
    struct stat status;

    if (!use->path) {
        return fstat(use->at, &status) == 0 && S_ISREG(status.st_mode) &&
               find_open_file(use->at, whole) &&
               snprintf(found, LONGEST_FOLLOWED_PATH, "%s", whole) < LONGEST_FOLLOWED_PATH;
    }
    if (*use->path != '/' &&
        !(use->at == AT_FDCWD ? getcwd(whole, PATH_MAX) != NULL : find_open_file(use->at, whole))) {
        return false;
    }
    snprintf(whole + strlen(whole), PATH_MAX, "%s%s", *whole ? "/" : "", use->path);
    for (char *end = whole + strlen(whole); end > whole + 1 && end[-1] == '/';) {
        *--end = '\0';
    }

    char *name = strrchr(whole, '/');
    *name++ = '\0';
    return snprintf(found, LONGEST_FOLLOWED_PATH, "%s/%s", realpath(whole, folder) ? folder : whole,
                    name) < LONGEST_FOLLOWED_PATH;
}

static void note_path(const file_call_t *call, bool changes)
{
    static pointer_map_t noted;
    const site_t *site = site_visited();
    void *key = (void *)hash_text(site->hash + changes, call->path);
    union {
        path_note_t note;
        char bytes[sizeof(path_note_t) + LONGEST_FOLLOWED_PATH];
    } draft = {.note = {.site = notes_offset(site->note), .changes = changes}};

    if (!pointer_map_find(&noted, key)) {
        pointer_map_get(&noted, key, sizeof(pointer_node_t));
        memcpy(draft.bytes + offsetof(path_note_t, path), call->path, strlen(call->path) + 1);
        notes_add(NOTE_PATH, &draft, sizeof(path_note_t) + strlen(call->path) + 1);
    }
}

bool file_call_hits(const file_call_t *call, point_t point, uint64_t size, firing_t *firing)
{
    bool is_own_site = call->site.visit.site != NULL;

    firing->actions = 0;
    return call->is_followed && point_is_armed(point) &&
           point_hit(
               &(hit_t){.point = point,
                        .peer = NO_PEER,
                        .size = size,
                        .path = call->path,
                        .site = site_visited() ? site_visited()->note->address : 0,
                        .call = is_own_site
                                    ? call->site.name
                                    : call_name(thread_state.entry ? thread_state.entry->call : 0)},
               firing);
}

/* While a rank may be held at a file, that file is on the board. The first call of another rank
 * that meets it there is the other half of the race. */
static void pass(const file_call_t *call, point_t point)
{
    bool may_hold = point_plan_has(ACTION_PAUSE) && point_is_armed(point);
    uint64_t nothing = 0;

    may_hold = may_hold && atomic_compare_exchange_strong(&board->slow_path, &nothing,
                                                          hash_text(0, call->path));
    if (may_hold) {
        board->slow_path_changes = call->changes;
    }
    file_call_hits(call, point, 0, &(firing_t){0});
    if (may_hold) {
        board->slow_path = 0;
    }
}

static bool meets_slow_path(const file_call_t *call)
{
    char path[LONGEST_FOLLOWED_PATH];
    uint64_t slow = board->slow_path;

    memcpy(path, call->path, sizeof(path));
    for (char *end;
         slow && (call->changes || board->slow_path_changes) && (end = strrchr(path, '/'));
         *end = '\0') {
        if (hash_text(0, path) == slow) {
            return true;
        }
    }
    return false;
}

static void note_meeting(const file_call_t *call)
{
    static uint64_t met;
    uint64_t slow = board->slow_path;

    if (call->site.visit.site && slow != met && meets_slow_path(call)) {
        met = slow;
        remark_write(REMARK_COUNTERPART, call->site.name, call->site.visit.site->note->address, 0,
                     "%s", call->path);
    }
}

static bool is_in_mpi_io(call_t call)
{
    return strncmp(call_name(call), MPI_IO_PREFIX, strlen(MPI_IO_PREFIX)) == 0;
}

void file_call_begin(file_call_t *call, file_use_t use)
{
    call_t outer = thread_state.entry ? thread_state.entry->call : CALL_nothing;
    int saved_errno = errno;

    if (is_busy || thread_state.is_journaling || thread_state.is_service ||
        thread_state.in_library || (call_is_mpi(outer) && !(is_in_mpi_io(outer) && use.changes))) {
        return;
    }
    is_busy = true;
    call->changes = use.changes;
    call->is_followed = !table_is_ucx_code((uintptr_t)use.caller) && find_path(&use, call->path) &&
                        is_programs(call->path);
    call->site =
        (site_call_t){.address = (uintptr_t)use.caller, .name = use.name, .aside = ASIDE_FILE};
    if (call->is_followed && !call_is_mpi(outer)) {
        call_begin(&call->site);
    }
    if (call->is_followed && site_visited() && notes_are_kept() && !point_plan_has_any()) {
        note_path(call, use.changes);
    }
    if (call->is_followed) {
        note_meeting(call);
        pass(call, POINT_FILE_ENTER);
    }
    is_busy = false;
    errno = saved_errno;
}

void file_call_finish(file_call_t *call)
{
    int saved_errno = errno;

    is_busy = true;
    pass(call, POINT_FILE_LEAVE);
    call_end(&call->site);
    is_busy = false;
    errno = saved_errno;
}

bool file_call_fails(const file_call_t *call, point_t point)
{
    firing_t firing;

    file_call_hits(call, point, 0, &firing);

    const effect_t *failure = firing_for(&firing, ACTION_FAIL);
    if (failure) {
        errno = failure->error_number;
    }
    return failure != NULL;
}

void file_call_note_missing(const file_call_t *call, bool has_failed)
{
    const plan_t *plan = has_failed && errno == ENOENT && call->is_followed &&
                                 call->site.visit.site && point_is_armed(POINT_HOST_START) &&
                                 path_is_host_local(call->path, getenv("PWD"))
                             ? point_plan()
                             : NULL;

    for (uint32_t i = 0; plan && i < plan->spec_count; i++) {
        if (point_set_has(&plan->specs[i].points, POINT_HOST_START)) {
            remark_write(REMARK_FREEDOM, call->site.name, call->site.visit.site->note->address, i,
                         "its host has no %s", call->path);
            errno = ENOENT;
        }
    }
}
