#include "injector/freedom/common.h"

#include "injector/runtime/ending.h"
#include "injector/runtime/remark.h"

#include <stdarg.h>
#include <stdio.h>

predefined_t predefined;
bool audits;

const effect_t *call_hits(const mpi_call_t *call, point_t point, uint64_t size, action_t action,
                          firing_t *firing)
{
    hit_t hit = {.point = point,
                 .peer = NO_PEER,
                 .size = size,
                 .site = call->site,
                 .call = (uint16_t)call->call};

    return point_is_armed(point) && point_hit(&hit, firing) ? firing_for(firing, action) : NULL;
}

bool call_fires(const mpi_call_t *call, point_t point, uint64_t size, action_t action)
{
    firing_t firing;

    return call_hits(call, point, size, action, &firing) != NULL;
}

void violation(call_t call, uint64_t site, const char *remedy, const char *format, ...)
{
    char message[sizeof(record->head.ending.message)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    remark_write(REMARK_VIOLATION, call, site, 0, "%s", remedy);
    ending_corrupt("%s", message);
}
