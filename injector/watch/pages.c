#include "injector/watch/pages.h"

#include "arch/arch.h"
#include "injector/runtime/symbols.h"
#include "injector/runtime/trace.h"
#include "injector/watch/budget.h"
#include "protocol/board.h"
#include "protocol/watching.h"

#include <assert.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define TIME_PER_RUN (2 * MICROSECOND)

/* Each piece of a region, and each thread's exempt pages, can add two. */
enum { MOST_RUNS = 1 << 14, LINKS_OF_EMPTY_FOLDER = 2 };

typedef struct {
    byte_run_t pages;
    int protection;
} run_t;

/* Nothing that is used while pages are closed may lie on the heap, or go through errno. */
static run_t runs[MOST_RUNS]; /* in rising order */
static size_t run_count;
static _Atomic int64_t threads_with[STANCE_COUNT];
static atomic_flag lock = ATOMIC_FLAG_INIT;
static bool are_closed, is_blind;
static int open_protection;

bool pages_start(int protection)
{
    open_protection = protection;
    return pages_may_close();
}

static void replace(size_t first, size_t end, const run_t *others, size_t count)
{
    assert(run_count - (end - first) + count <= MOST_RUNS);
    memmove(runs + first + count, runs + end, (run_count - end) * sizeof(*runs));
    memcpy(runs + first, others, count * sizeof(*runs));
    run_count += count - (end - first);
}

void pages_set(byte_run_t pages, int protection)
{
    size_t first = 0, end, count = 0;
    run_t parts[3], kept[3];

    while (first < run_count && runs[first].pages.end < pages.start) {
        first++;
    }
    for (end = first; end < run_count && runs[end].pages.start <= pages.end;) {
        end++;
    }
    /* What is left of the runs that it touches, on either side. */
    parts[0] = parts[2] = (run_t){.protection = open_protection};
    parts[1] = (run_t){pages, protection};
    if (first < end) {
        parts[0] = (run_t){{runs[first].pages.start, pages.start}, runs[first].protection};
        parts[2] = (run_t){{pages.end, runs[end - 1].pages.end}, runs[end - 1].protection};
    }
    for (const run_t *part = parts; part < parts + 3; part++) {
        run_t *last = count ? &kept[count - 1] : NULL;

        if (part->protection == open_protection || part->pages.start >= part->pages.end) {
            continue;
        }
        if (last && last->protection == part->protection && last->pages.end == part->pages.start) {
            last->pages.end = part->pages.end;
        } else {
            kept[count++] = *part;
        }
    }
    replace(first, end, kept, count);
}

/* Such as those that glibc starts for asynchronous I/O, whose system calls are not diverted. */
static bool has_strangers(void)
{
    struct stat tasks = {0};
    int64_t joined = 0;

    for (stance_t stance = 0; stance < STANCE_COUNT; stance++) {
        joined += threads_with[stance];
    }
    return arch_system_call(SYS_newfstatat, AT_FDCWD, (long)"/proc/self/task", (long)&tasks, 0) ||
           (int64_t)tasks.st_nlink - LINKS_OF_EMPTY_FOLDER != joined;
}

static void protect(bool closes)
{
    for (const run_t *run = runs; run < runs + run_count; run++) {
        arch_system_call(SYS_mprotect, run->pages.start * PAGE,
                         (run->pages.end - run->pages.start) * PAGE,
                         closes ? run->protection : open_protection, 0);
    }
    are_closed = closes;
    budget_spend(run_count * TIME_PER_RUN);
}

/* STANCE_COUNT stands for a thread that has not joined. */
static bool change(stance_t *own, stance_t wanted)
{
    uint64_t all = UINT64_MAX, before;

    /* A handler would want the lock too. */
    arch_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&before, sizeof(all));
    while (atomic_flag_test_and_set(&lock)) {
        arch_system_call(SYS_sched_yield, 0, 0, 0, 0);
    }
    for (stance_t stance = 0; stance < STANCE_COUNT; stance++) {
        threads_with[stance] += (stance == wanted) - (stance == *own);
    }
    *own = wanted;

    /* Only an open thread starts another, so no stranger can come while the pages are closed. */
    bool is_open = threads_with[STANCE_OPEN] > 0 || wanted == STANCE_COUNT;
    bool should_close = threads_with[STANCE_WATCHED] > 0 && run_count > 0;
    bool closes = !is_open && (are_closed || (should_close && !has_strangers()));
    bool was_blind = is_blind;

    if (closes != are_closed) {
        protect(closes);
    }
    is_blind = should_close && !closes;
    if (is_blind != was_blind) {
        trace_count_blind_spot(is_blind ? 1 : -1);
    }

    bool has_lapsed = is_blind;
    atomic_flag_clear(&lock);
    arch_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof(before));
    return has_lapsed;
}

void pages_join(void)
{
    change(&(stance_t){STANCE_COUNT}, STANCE_OPEN);
}

void pages_leave(void)
{
    change(&(stance_t){STANCE_OPEN}, STANCE_COUNT);
}

bool pages_take_stance(stance_t *own, stance_t wanted)
{
    return *own != wanted && change(own, wanted);
}

bool pages_are_quiet(void)
{
    return threads_with[STANCE_OPEN] + threads_with[STANCE_WATCHED] == 0;
}
