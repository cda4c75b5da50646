#include "runner/audit/traces.h"

#include "protocol/calls.h"
#include "runner/base/files.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DECODED_BYTES = 128 };

static int compare_ranks(const void *first, const void *second)
{
    return COMPARE(((const trace_t *)first)->rank, ((const trace_t *)second)->rank);
}

static void add_trace(traces_t *traces, GMappedFile *file, int32_t rank)
{
    trace_t *trace = PUSH(*traces);

    *trace = (trace_t){.rank = rank,
                       .file = file,
                       .events = (const void *)g_mapped_file_get_contents(file),
                       .uses = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    memcpy(&trace->head, trace->events, sizeof(trace->head));
    trace->count =
        (uint32_t)MIN(trace->head.count, g_mapped_file_get_length(file) / sizeof(trace_event_t));
    EACH_EVENT(event, trace)
    {
        if (event->kind == TRACE_MODULE) {
            *PUSH(trace->modules) = event;
        }
    }
}

traces_t traces_take(const char *run_dir)
{
    OWNED_STRINGS strings_t names = directory_list(run_dir);
    traces_t traces = {0};

    EACH (name, names) {
        if (g_str_has_prefix(*name, TRACE_PREFIX)) {
            g_autofree char *path = g_build_filename(run_dir, *name, NULL);
            g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);

            unlink(path);
            if (file && g_mapped_file_get_length(file) >= sizeof(trace_head_t)) {
                add_trace(&traces, g_steal_pointer(&file),
                          (int32_t)strtol(*name + strlen(TRACE_PREFIX), NULL, 10));
            }
        }
    }
    sort(traces.items, traces.count, sizeof(trace_t), compare_ranks);

    bool has_several = false;
    EACH (trace, traces) {
        has_several = has_several || strncmp(trace->head.host, traces.items->head.host,
                                             sizeof(trace->head.host)) != 0;
    }
    EACH (trace, traces) {
        trace->is_of_several_hosts = has_several;
    }
    return traces;
}

void traces_clear(traces_t *traces)
{
    EACH (trace, *traces) {
        g_mapped_file_unref(trace->file);
        g_free(trace->modules.items);
        g_clear_pointer(&trace->types, g_hash_table_unref);
        g_hash_table_unref(trace->uses);
    }
    g_free(traces->items);
}

uint32_t trace_next(const trace_t *trace, uint32_t index)
{
    const trace_event_t *event = &trace->events[index];
    bool has_text = event->kind == TRACE_MODULE || event->kind == TRACE_TYPE;

    return index + 1 + (has_text ? MIN((uint32_t)event->tag, trace->count - index - 1) : 0);
}

const trace_event_t *trace_event(const trace_t *trace, uint32_t index)
{
    static const trace_event_t none;

    return index && index < trace->count ? &trace->events[index] : &none;
}

const char *trace_text(const trace_t *trace, const trace_event_t *event)
{
    uint32_t index = (uint32_t)(event - trace->events);

    return memchr(event + 1, '\0', (trace_next(trace, index) - index - 1) * sizeof(*event))
               ? (const char *)(event + 1)
               : "";
}

const char *trace_module(const trace_t *trace, uint64_t address, uint64_t *offset)
{
    EACH (module, trace->modules) {
        if (address - (uint64_t)(*module)->start <= (*module)->size) {
            *offset = address - (*module)->object;
            return trace_text(trace, *module);
        }
    }
    return NULL;
}

static memory_use_t decode_at(const char *path, uint64_t offset)
{
    const module_t *module = path ? module_cached(path) : NULL;
    function_t stretch = {.start = offset, .size = DECODED_BYTES};
    const uint8_t *code = NULL;

    /* Its section may end sooner. */
    while (module && module->dwfl && stretch.size && !(code = module_code(module, &stretch))) {
        stretch.size--;
    }
    return code ? decode_memory_use(code, stretch.size) : (memory_use_t){.size = 1};
}

memory_use_t trace_memory_use(trace_t *trace, const trace_event_t *event)
{
    void *code = (void *)(event->flags & TRACED_COUNT ? 0 : event->size);
    memory_use_t *use = g_hash_table_lookup(trace->uses, code);

    if (!use) {
        uint64_t offset = 0;
        const char *path = trace_module(trace, (uintptr_t)code, &offset);
        memory_use_t found = decode_at(path, offset);

        g_hash_table_insert(trace->uses, code, use = g_memdup2(&found, sizeof(found)));
    }
    return *use;
}

const char *trace_name_of(const trace_event_t *event)
{
    bool is_touch = event->kind == TRACE_TOUCH || event->kind == TRACE_EARLY_LOAD;

    if (event->kind == TRACE_REUSE) {
        return event->tag == REUSE_STORE ? "store" : event->tag == REUSE_FREE ? "free" : "return";
    }
    return !is_touch ? call_name(event->call) : event->flags & TRACED_WRITES ? "store" : "load";
}
