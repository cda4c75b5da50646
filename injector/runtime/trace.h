/* The rank's trace, which protocol/trace.h describes. Any thread may add to it, also in a signal
 * handler. */
#ifndef CHAOS_RUNTIME_TRACE_H
#define CHAOS_RUNTIME_TRACE_H

#include "injector/runtime/symbols.h"
#include "protocol/trace.h"

/* NULL until it is open. */
extern INTERNAL trace_event_t *trace_events;

/* As MPI or OpenSHMEM starts, and ends. Each notes the modules that are loaded. */
void trace_open(bool compares_types);
void trace_note_modules(void);

/* Gives the event's index, or 0 if there is no room. */
uint32_t trace_add(trace_event_t event);
uint32_t trace_add_with_text(trace_event_t event, const char *text);

bool trace_is_cut(void);
/* Was it opened for audit_mpi? */
bool trace_compares_types(void);

/* Counts the reasons why loads and stores in a window may go unseen. It starts at one. */
void trace_count_blind_spot(int change);

#endif
