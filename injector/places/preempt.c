#include "injector/places/preempt.h"

#include "injector/places/heap.h"
#include "injector/places/hooks.h"
#include "injector/places/modules.h"
#include "injector/places/pausing.h"
#include "injector/places/trap.h"
#include "injector/runtime/point.h"
#include "injector/runtime/rest.h"
#include "injector/runtime/thread.h"
#include "protocol/hash.h"

#include <execinfo.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A thread runs this long after a pause, since a second one close by would often undo the first. */
#define RUN_BETWEEN_PAUSES (100 * MICROSECOND)

enum {
    FEWEST_PAUSES = 2, /* at each place; the fewer places there are, the more each gets */
    MOST_PAUSES = 64,
    ODDS_PER_PAUSE = 6,
    PLACES_FOR_FEWEST = 128,
    MOST_IDLE_HITS = 2000, /* after these, a place that gets no turn is given up */
    LOGGED_PER_CALL = 2,
    MOST_FRAMES = 32
};

typedef struct {
    char name[POINT_NAME_SIZE];
    _Atomic unsigned pauses, hits;
} window_t;

static const spec_t *spec;
static uint64_t seed;
static _Atomic unsigned window_count;
static void *running[MOST_FRAMES]; /* the functions that started the first thread */
static atomic_int running_count;
static atomic_bool has_started;

/* A thread that is stuck goes on pausing in its wait, which must not push out what came before. */
static void log_window(const window_t *window)
{
    static _Thread_local preempted_t *own;
    static _Thread_local uint32_t serial, in_this_call;
    const thread_entry_t *entry = thread_state.entry;

    if (!own) {
        own = &record->survey.preempted[record->survey.preempted_threads++ % MAX_PREEMPTED_THREADS];
        own->tid = gettid();
    }
    in_this_call = entry && entry->call && entry->serial == serial ? in_this_call + 1 : 1;
    serial = entry ? entry->serial : 0;
    own->count += in_this_call <= LOGGED_PER_CALL;
    own->times[own->count % MAX_PREEMPTED] = clock_now();
    memcpy(own->places[own->count % MAX_PREEMPTED], window->name, sizeof(window->name));
    record->survey.preempted_places += window->pauses == 1;
}

static trap_answer_t on_window(trap_use_t *use, trap_context_t *context)
{
    static _Thread_local uint64_t resumed;
    static atomic_bool is_one_paused;
    window_t *window = (window_t *)use->data;
    unsigned quota = FEWEST_PAUSES * (1 + PLACES_FOR_FEWEST / window_count);
    unsigned hits = ++window->hits;
    /* Places that have had a pause give way, or the first of each stretch would take them all. */
    unsigned odds = window->pauses ? ODDS_PER_PAUSE * window->pauses : 2;
    firing_t firing;

    (void)context;
    if (window->pauses >= quota || window->pauses >= MOST_PAUSES || hits > MOST_IDLE_HITS ||
        !point_is_armed(POINT_THREAD_CODE) || record->head.ending.kind) {
        return TRAP_DONE;
    }
    if (thread_state.is_service || clock_now() - resumed < RUN_BETWEEN_PAUSES ||
        hash_mix(hash_text(seed + spec->duration, window->name), hits) % odds ||
        atomic_exchange(&is_one_paused, true)) {
        return TRAP_GO_ON;
    }
    if (point_hit(&(hit_t){.point = POINT_THREAD_CODE, .peer = NO_PEER}, &firing)) {
        meanwhile_t meanwhile;

        window->pauses++;
        log_window(window);
        meanwhile_begin(&meanwhile);
        rest_announce_delay(spec->duration);
        rest_briefly(spec->duration);
        meanwhile_end(&meanwhile, use->address);
        resumed = clock_now();
    }
    is_one_paused = false;
    return spec->times && record->counters[spec - point_plan()->specs].fired >= spec->times
               ? TRAP_DONE
               : TRAP_GO_ON;
}

static void trap_windows(const loaded_t *module, uint64_t offset)
{
    size_t count;
    code_site_t *sites = modules_ask(module, ASK_WINDOWS, "", offset, &count);

    for (size_t i = 0; i < count; i++) {
        if (!spec->parts || hash_text(seed, sites[i].name) % spec->parts == spec->part - 1) {
            window_t *window = heap_take(sizeof(*window));

            memcpy(window->name, sites[i].name, sizeof(sites[i].name));
            window_count++;
            trap_set(module->bias, &sites[i], (trap_use_t){.handler = on_window, .data = window});
        }
    }
}

static trap_answer_t on_first_call(trap_use_t *use, trap_context_t *context)
{
    const loaded_t *module = use->data;

    (void)context;
    if (!atomic_exchange(&use->is_over, true) && rank_is_attached() &&
        call_kind(thread_state.entry ? thread_state.entry->call : 0) != KIND_FINALIZE) {
        trap_windows(module, use->address - module->bias);
    }
    return TRAP_DONE;
}

static bool matches(const char *globs, const char *name)
{
    char glob[SPEC_NAME_SIZE];

    for (size_t length; *globs; globs += length + (globs[length] == ',')) {
        length = strcspn(globs, ",");
        snprintf(glob, sizeof(glob), "%.*s", (int)length, globs);
        if (fnmatch(glob, name, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* A pause in a language's runtime or in the launcher's library shows nothing of the job. */
static bool is_runtime(const char *name)
{
    return matches("ld-*,libc.*,libm.*,libdl*,libpthread*,librt*,libgcc*,libstdc++*,libgfortran*",
                   name) ||
           matches("libgomp*,libomp*,lib*san.*,libz.*,libfiu*,libucm*,libnuma*,libudev*,libxml*",
                   name) ||
           matches("libpmix*,libevent*,libhwloc*,libopen-rte*,libicu*,libnl*,libcrypto*,libssl*",
                   name);
}

static void visit(const loaded_t *module)
{
    const char *name = strrchr(module->path, '/') + 1;
    bool is_program = !strstr(name, ".so");
    bool is_whole = !*spec->inside || matches(spec->inside, name) ||
                    (is_program && matches(spec->inside, "program"));
    size_t count = 0;
    code_site_t *sites = is_runtime(name) ? NULL
                                          : modules_ask(module, ASK_FUNCTIONS,
                                                        is_whole ? "" : spec->inside, 0, &count);

    for (size_t i = 0; i < count; i++) {
        uintptr_t start = module->bias + sites[i].offset;
        bool is_running = false;

        for (int frame = 0; frame < running_count && i + 1 < count; frame++) {
            is_running =
                is_running || ((uintptr_t)running[frame] > start &&
                               (uintptr_t)running[frame] <= module->bias + sites[i + 1].offset);
        }
        if (is_running || (is_program && i + 1 == count)) {
            trap_windows(module, sites[i].offset);
        } else {
            trap_set(module->bias, &sites[i],
                     (trap_use_t){.handler = on_first_call, .data = module});
        }
    }
}

static void begin_when_ready(void)
{
    static atomic_bool has_begun;
    const plan_t *plan = point_plan();
    static loaded_t *seen;

    if (!has_started || !running_count || !plan || !point_is_armed(POINT_THREAD_CODE) ||
        atomic_exchange(&has_begun, true)) {
        return;
    }
    for (uint32_t i = 0; i < plan->spec_count && !spec; i++) {
        if (point_set_has(&plan->specs[i].points, POINT_THREAD_CODE) &&
            rank_set_has(&plan->specs[i].ranks, rank_self)) {
            spec = &plan->specs[i];
        }
    }
    seed = plan->seed;
    if (spec) {
        modules_visit_new(&seen, visit);
    } else {
        point_pass(POINT_THREAD_CODE, NO_PEER, 0); /* for a survey */
    }
}

void preempt_note_thread(const void *caller)
{
    static atomic_bool is_noted;

    if (!atomic_exchange(&is_noted, true)) {
        running[0] = (void *)caller;
        running_count = 1 + (!has_started || point_is_armed(POINT_THREAD_CODE)
                                 ? backtrace(running + 1, MOST_FRAMES - 1)
                                 : 0);
    }
    begin_when_ready();
}

void preempt_note_start(void)
{
    if (point_plan_has(ACTION_PREEMPT) || trap_is_any_set()) {
        hooks_allow_traps();
    }
    has_started = true;
    begin_when_ready();
}
