/* What late_data and late_put share: the decision to postpone the transfer of a buffer. */
#ifndef CHAOS_MODULES_POSTPONING_H
#define CHAOS_MODULES_POSTPONING_H

#include "injector/mpi/module.h"

/* Acts if the fault fires at this armed point, and `buffer` is then open and not empty.
 * `objection` is the module's own reason why it could not act, or NULL.
 *
 * A decline comes before the hit, or the fault would count as fired. A survey only counts hits, so
 * it opens no buffer and gets no decline. */
static inline outcome_t postponing_decide(const mpi_call_t *call, point_t point, buffer_t *buffer,
                                          const extent_t *extent, const char *objection)
{
    uint64_t bytes = extent_bytes(extent);

    if (!bytes) {
        return PASSED;
    }

    bool is_asked = module_is_asked(point, ACTION_POSTPONE);
    if (is_asked && (objection || (objection = buffer_open(buffer, extent)))) {
        return DECLINED(objection);
    }
    return module_fires(call, point, bytes, ACTION_POSTPONE) && !objection &&
                   !buffer_open(buffer, extent) && buffer->bytes
               ? ACTED
               : PASSED;
}

#endif
