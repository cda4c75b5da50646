#include "injector/mpi/module.h"

#include "faults/catalogue.h"
#include "injector/runtime/thread.h"
#include "injector/sites/violation.h"
#include "injector/watch/watch.h"

#include <stdarg.h>
#include <stdio.h>

bool modules_audit, modules_trace;

const effect_t *module_hits(call_t call, uint64_t site, point_t point, uint64_t size,
                            action_t action, firing_t *firing)
{
    hit_t hit = {
        .point = point, .peer = NO_PEER, .size = size, .site = site, .call = call_name(call)};

    return point_is_armed(point) && point_hit(&hit, firing) ? firing_for(firing, action) : NULL;
}

bool module_fires(const mpi_call_t *call, point_t point, uint64_t size, action_t action)
{
    firing_t firing;

    return module_hits(call->call, call->site, point, size, action, &firing) != NULL;
}

bool module_is_asked(point_t point, action_t action)
{
    const plan_t *plan = point_is_armed(point) && point_plan_has(action) ? point_plan() : NULL;

    for (uint32_t i = 0; plan && i < plan->spec_count; i++) {
        const spec_t *spec = &plan->specs[i];

        if (fault_at(spec->fault)->action == action && point_set_has(&spec->points, point) &&
            rank_set_has(&spec->ranks, rank_self)) {
            return true;
        }
    }
    return false;
}

static violation_t violation_at(breach_t breach, call_t call, uint64_t site, const char *remedy)
{
    return (violation_t){POINT_MPI_INIT, call_name(call), site ? site : thread_self()->entry->site,
                         remedy, breach};
}

void module_violation(call_t call, uint64_t site, const char *remedy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    violation_report(violation_at(BREACH_FORBIDDEN, call, site, remedy), format, arguments);
    va_end(arguments);
}

void module_breach(breach_t breach, call_t call, uint64_t site, const char *remedy,
                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    violation_report(violation_at(breach, call, site, remedy), format, arguments);
    va_end(arguments);
}

trace_event_t module_event(trace_kind_t kind, call_t call, uint64_t site, const object_t *object)
{
    return (trace_event_t){.kind = (uint8_t)kind,
                           .call = (uint16_t)call,
                           .site = site,
                           .object = object->entry->id,
                           .rank = object->entry->rank,
                           .flags = watch_spares(site) ? TRACED_SPARED : 0};
}

void module_buffer_written(const operation_t *operation)
{
    module_violation(
        operation->call, operation->site,
        "complete the operation before its buffer is changed, or give it a buffer of its own",
        "the buffer of %s was written while the operation was pending", call_name(operation->call));
}
