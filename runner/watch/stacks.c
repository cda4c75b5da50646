#include "runner/watch/stacks.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <inttypes.h>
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

static Dwfl *open_process(pid_t pid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    unsetenv("DEBUGINFOD_URLS"); /* a report must not wait for the network */
    Dwfl *process = dwfl_begin(&callbacks);
    if (process &&
        (dwfl_linux_proc_report(process, pid) != 0 || dwfl_report_end(process, NULL, NULL) != 0)) {
        dwfl_end(process);
        return NULL;
    }
    return process;
}

static void add_frame(json_t *frames, const char *function, const char *file, int line,
                      const char *module)
{
    json_t *frame = add_object(frames);
    /* The compiler's clones, such as f.part.0, are the function itself. */
    OWNED char *name =
        function ? text_format("%.*s", (int)strcspn(function, ".@"), function) : text_copy("??");
    OWNED char *location = file ? text_format("%s:%d", text_base_name(file), line) : NULL;

    put_text(frame, "function", name);
    put_text(frame, "location", location ? location : module);
    put_text(frame, "module", module);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* Adds a frame for each inlined call, and moves `file` and `line` outward. */
static void add_inlined(json_t *frames, Dwarf_Die *unit, Dwarf_Addr address, const char **file,
                        int *line, const char *module)
{
    OWNED Dwarf_Die *innermost = NULL;
    OWNED Dwarf_Die *scopes = NULL;
    Dwarf_Files *files;

    if (dwarf_getscopes(unit, address, &innermost) <= 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0) {
        return;
    }
    int count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) == DW_TAG_inlined_subroutine) {
            add_frame(frames, dwarf_diename(&scopes[i]), *file, *line, module);
            *file = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
            *line = (int)number_of(&scopes[i], DW_AT_call_line);
        }
    }
}

static void look_up(json_t *frames, Dwfl_Module *module, Dwarf_Addr address, const char *name)
{
    Dwarf_Addr bias;
    GElf_Off offset;
    GElf_Sym symbol;
    int line = 0;
    Dwfl_Line *source = dwfl_module_getsrc(module, address);
    const char *file = source ? dwfl_lineinfo(source, NULL, &line, NULL, NULL, NULL) : NULL;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);

    if (unit && file) {
        add_inlined(frames, unit, address - bias, &file, &line, name);
    }
    const char *function =
        dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    const char *inner = get_text(json_array_get(frames, json_array_size(frames) - 1), "function");
    /* A function that the compiler has split looks inlined into itself. */
    if (!function || !*inner || !text_starts_with(function, inner) ||
        !strchr(".", function[strlen(inner)])) {
        add_frame(frames, function, file, line, name);
    }
}

static void add_address(json_t *frames, json_t *cache, Dwfl *process, Dwarf_Addr address)
{
    Dwarf_Addr start = 0;
    Dwfl_Module *module = process ? dwfl_addrmodule(process, address) : NULL;
    const char *path =
        module ? dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL) : NULL;
    if (!path) {
        add_frame(frames, NULL, NULL, 0, "??");
        return;
    }
    OWNED char *key = text_format("%s+%" PRIx64, path, (uint64_t)(address - start));
    if (!get(cache, key)) {
        json_object_set_new_nocheck(cache, key, json_array());
        look_up(get(cache, key), module, address, text_base_name(path));
    }
    json_array_extend(frames, get(cache, key));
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

json_t *stacks_of_process(json_t *cache, pid_t pid, problem_t *problem)
{
    OWNED traces_t *all = zeroed(1, sizeof(*all));
    Dwfl *process = open_process(pid);
    json_t *threads = NULL;

    if (process && dwfl_linux_proc_attach(process, pid, false) == 0) {
        dwfl_getthreads(process, on_thread, all);
    }
    if (all->count == 0) {
        fail(problem, "no stacks: ptrace was refused (%s); see `chaos doctor`", dwfl_errmsg(-1));
    } else {
        threads = json_array();
    }
    for (size_t i = 0; i < all->count; i++) {
        json_t *thread = add_object(threads);
        put_int(thread, "tid", all->traces[i].tid);
        for (size_t depth = 0; depth < all->traces[i].depth; depth++) {
            add_address(put_array(thread, "frames"), cache, process,
                        all->traces[i].addresses[depth]);
        }
    }
    dwfl_end(process);
    return threads;
}

json_t *stacks_from_addresses(json_t *cache, pid_t pid, const uint64_t *addresses, size_t count)
{
    Dwfl *process = open_process(pid);
    json_t *frames = json_array();
    size_t exact = SIZE_MAX;

    for (size_t i = 0; i < count; i++) {
        add_address(frames, cache, process, addresses[i] - (i != exact));
        /* After our handler come the kernel's trampoline, then the very
         * instruction that faulted. */
        if (text_is(json_array_get(frames, json_array_size(frames) - 1), "function",
                    "on_fatal_signal")) {
            exact = i + 2;
        }
    }
    dwfl_end(process);
    return frames;
}
