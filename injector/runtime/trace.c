#include "injector/runtime/trace.h"

#include "injector/runtime/thread.h"
#include "injector/runtime/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STRETCH = 1024 }; /* events whose space is taken at once */

trace_event_t *trace_events;
static trace_head_t *head;
static uint32_t room;
static atomic_int blind_spots = 1;
static atomic_bool was_blind = true;

/* Space is taken before it is used, so that a full disk is no SIGBUS. */
static bool take_stretch(uint32_t first)
{
    return first >= room ||
           syscall(SYS_madvise, (trace_event_t *)head + first, STRETCH * sizeof(trace_event_t),
                   MADV_POPULATE_WRITE) == 0 ||
           errno == EINVAL;
}

void trace_open(bool compares_types)
{
    char path[PATH_MAX];
    struct rlimit limit;

    if (head) {
        return;
    }
    getrlimit(RLIMIT_FSIZE, &limit);
    room = limit.rlim_cur / sizeof(trace_event_t) < MAX_TRACE_EVENTS
               ? (uint32_t)(limit.rlim_cur / sizeof(trace_event_t)) / STRETCH * STRETCH
               : MAX_TRACE_EVENTS;
    snprintf(path, sizeof(path), "%s/" TRACE_PREFIX "%d.%d", trial_self()->run_dir, rank_self,
             getpid());

    size_t size = room * sizeof(trace_event_t);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    head = file >= 0 && ftruncate(file, (off_t)size) == 0
               ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
               : MAP_FAILED;
    if (head == MAP_FAILED || !take_stretch(0) || !take_stretch(STRETCH)) {
        trial_report(DOUBTS_FILE, "the audit could not write its trace: %s", strerror(errno));
    } else {
        *head = (trace_head_t){.count = 1, .compares_types = compares_types};
        snprintf(head->host, sizeof(head->host), "%.56s", record->head.host);
        /* Until now the rank had no window in which it could have seen a flag. */
        was_blind = blind_spots > 0;
        trace_events = (trace_event_t *)head;
        trace_note_modules();
    }
    close(file);
}

bool trace_is_cut(void)
{
    return !trace_events || head->is_cut;
}

bool trace_compares_types(void)
{
    return trace_events && head->compares_types;
}

static uint32_t take_places(uint32_t count)
{
    if (trace_is_cut()) {
        return 0;
    }

    uint32_t first = __atomic_fetch_add(&head->count, count, __ATOMIC_RELAXED), end = first + count;

    if (unlikely(end > room || (end / STRETCH != first / STRETCH &&
                                !take_stretch((end / STRETCH + 1) * STRETCH)))) {
        head->is_cut = true;
        return 0;
    }
    return first;
}

static uint32_t put(uint32_t index, trace_event_t *event)
{
    uint8_t kind = event->kind;

    if (index) {
        event->time = clock_now();
        event->kind = TRACE_NONE;
        trace_events[index] = *event;
        __atomic_store_n(&trace_events[index].kind, kind, __ATOMIC_RELEASE);
        head->has_threads = RELAXED(threads_compete);
    }
    return index;
}

uint32_t trace_add(trace_event_t event)
{
    if (event.kind >= TRACE_SEND && RELAXED(was_blind)) {
        event.flags |= TRACED_BLIND;
        atomic_store_explicit(&was_blind, RELAXED(blind_spots) > 0, memory_order_relaxed);
    }
    return put(take_places(1), &event);
}

uint32_t trace_add_with_text(trace_event_t event, const char *text)
{
    size_t size = strlen(text) + 1;

    event.tag = (int32_t)((size + sizeof(event) - 1) / sizeof(event));

    uint32_t index = take_places((uint32_t)event.tag + 1);
    if (put(index, &event)) {
        memcpy(&trace_events[index + 1], text, size);
    }
    return index;
}

void trace_count_blind_spot(int change)
{
    blind_spots += change;
    was_blind = was_blind || change > 0;
}

static int note_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    char path[PATH_MAX];

    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            trace_add_with_text(
                (trace_event_t){.kind = TRACE_MODULE,
                                .object = module->dlpi_addr,
                                .start = (int64_t)(module->dlpi_addr + segment->p_vaddr),
                                .size = segment->p_memsz},
                *module->dlpi_name == '/' ||
                        !realpath(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", path)
                    ? module->dlpi_name
                    : path);
        }
    }
    return 0;
}

void trace_note_modules(void)
{
    dl_iterate_phdr(note_module, NULL);
}
