/* The traces that the ranks of a job have left, which protocol/trace.h describes. */
#ifndef CHAOS_AUDIT_TRACES_H
#define CHAOS_AUDIT_TRACES_H

#include "protocol/trace.h"
#include "runner/base/list.h"
#include "runner/places/decode.h"

typedef struct {
    int32_t rank;
    trace_head_t head;
    bool is_of_several_hosts; /* its job is */
    const trace_event_t *events;
    uint32_t count;
    GMappedFile *file;
    LIST_OF(const trace_event_t *) modules;
    GHashTable *types; /* by index; see signatures.h */
    GHashTable *uses;  /* of memory, by the address of an instruction */
} trace_t;

typedef LIST_OF(trace_t) traces_t;

/* An event, with the trace that has it. */
typedef struct {
    trace_t *trace;
    const trace_event_t *event;
} act_t;

/* What an audit has found: a call, and what it collides with. */
typedef struct {
    act_t call, other;
    char *what, *particulars; /* the first is the same wherever the ranks and bytes are others */
    const char *breach, *remedy;
} breach_report_t;

/* Removes the files as well. They come in the order of their ranks. */
traces_t traces_take(const char *run_dir);
void traces_clear(traces_t *traces);

/* For a loop over the events of a trace, from index 1. */
uint32_t trace_next(const trace_t *trace, uint32_t index);
#define EACH_EVENT(event, trace)                                                                   \
    for (const trace_event_t *event = (trace)->events + 1;                                         \
         event < (trace)->events + (trace)->count;                                                 \
         event = (trace)->events + trace_next(trace, (uint32_t)(event - (trace)->events)))

/* An event with no kind, if the index is none of this trace's. */
const trace_event_t *trace_event(const trace_t *trace, uint32_t index);

/* The path or name that follows an event. */
const char *trace_text(const trace_t *trace, const trace_event_t *event);

/* The module that holds this code, or NULL; `offset` is then the address as linked. */
const char *trace_module(const trace_t *trace, uint64_t address, uint64_t *offset);

/* For a TRACE_TOUCH or a TRACE_EARLY_LOAD. */
memory_use_t trace_memory_use(trace_t *trace, const trace_event_t *event);

/* Its call, or a word such as "load" or "store". */
const char *trace_name_of(const trace_event_t *event);

#endif
