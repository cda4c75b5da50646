#include "runner/watch/stacks.h"
#include "runner/places/module.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 96, MAX_TRACED_THREADS = 80 };

typedef struct {
    pid_t tid;
    size_t depth;
    Dwarf_Addr addresses[MAX_DEPTH];
} trace_t;

typedef struct {
    trace_t traces[MAX_TRACED_THREADS];
    size_t count;
} traces_t;

struct tracee {
    pid_t pid;
    Dwfl *process;
};

tracee_t *tracee_open(pid_t pid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};

    unsetenv("DEBUGINFOD_URLS"); /* a report must not wait for the network */

    Dwfl *process = dwfl_begin(&callbacks);
    if (process &&
        (dwfl_linux_proc_report(process, pid) != 0 || dwfl_report_end(process, NULL, NULL) != 0)) {
        dwfl_end(process);
        process = NULL;
    }
    return g_memdup2(&(tracee_t){pid, process}, sizeof(tracee_t));
}

void tracee_close(tracee_t *tracee)
{
    dwfl_end(tracee->process);
    g_free(tracee);
}

static int on_frame(Dwfl_Frame *frame, void *argument)
{
    trace_t *trace = argument;
    Dwarf_Addr address;
    bool is_exact;

    if (trace->depth == MAX_DEPTH || !dwfl_frame_pc(frame, &address, &is_exact)) {
        return DWARF_CB_ABORT;
    }
    /* A return address may already belong to the next line. */
    trace->addresses[trace->depth++] = address - !is_exact;
    return DWARF_CB_OK;
}

static int on_thread(Dwfl_Thread *thread, void *argument)
{
    traces_t *all = argument;
    trace_t *trace = &all->traces[all->count];

    *trace = (trace_t){.tid = dwfl_thread_tid(thread)};
    dwfl_thread_getframes(thread, on_frame, trace);
    all->count += trace->depth > 0;
    return all->count < MAX_TRACED_THREADS ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool tracee_take_threads(tracee_t *tracee, rank_stacks_t *stacks, problem_t *problem)
{
    g_autofree traces_t *all = g_new0(traces_t, 1);

    if (tracee->process && dwfl_linux_proc_attach(tracee->process, tracee->pid, false) == 0) {
        dwfl_getthreads(tracee->process, on_thread, all);
    }
    for (const trace_t *trace = all->traces; trace < all->traces + all->count; trace++) {
        thread_stack_t *thread = PUSH(stacks->threads);

        thread->tid = trace->tid;
        for (size_t depth = 0; depth < trace->depth; depth++) {
            symbols_add_frames(tracee->process, trace->addresses[depth], &thread->frames);
        }
    }
    return all->count > 0 ||
           fail(problem, "no stacks: ptrace was refused (%s); see `chaos doctor`", dwfl_errmsg(-1));
}

frames_t tracee_name_frames(tracee_t *tracee, const uint64_t *addresses, size_t count)
{
    frames_t frames = {0};
    size_t exact = SIZE_MAX;

    for (size_t i = 0; i < count; i++) {
        symbols_add_frames(tracee->process, addresses[i] - (i != exact), &frames);
        /* After our handler come the kernel's trampoline, then the very
         * instruction that faulted. */
        if (frames.count && frame_is_handler(&frames.items[frames.count - 1])) {
            exact = i + 2;
        }
    }
    return frames;
}

static char *place_of(tracee_t *tracee, uint64_t address)
{
    OWNED_FRAMES frames_t frames = tracee_name_frames(tracee, &address, 1);

    EACH (frame, frames) {
        if (!frame->is_system || frame == &frames.items[frames.count - 1]) {
            return g_strdup(strchr(frame->location, ':')    ? frame->location
                            : strcmp(frame->function, "??") ? frame->function
                                                            : frame->module);
        }
    }
    return g_strdup("");
}

site_t tracee_name_site(tracee_t *tracee, uint64_t address)
{
    Dwfl_Module *module = tracee->process ? dwfl_addrmodule(tracee->process, address) : NULL;
    Dwarf_Addr bias = 0;
    const char *path = module && dwfl_module_getelf(module, &bias)
                           ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
                           : "";

    return (site_t){(int64_t)address, place_of(tracee, address), g_strdup(path),
                    (int64_t)(address - bias)};
}

char *file_name_site(const char *path, uint64_t offset, bool with_function)
{
    g_autoptr(module_t) module =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? module_open(path) : NULL;
    tracee_t file = {0, module && module->dwfl ? module->session : NULL};
    OWNED_FRAMES frames_t frames = tracee_name_frames(&file, &offset, 1);

    return !file.process || !frames.count ? g_strdup("")
           : with_function
               ? g_strdup_printf("%s (%s)", frames.items->function, frames.items->location)
               : place_of(&file, offset);
}
