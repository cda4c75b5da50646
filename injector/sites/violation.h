/* How an audit ends a rank. Any thread may call it. */
#ifndef CHAOS_SITES_VIOLATION_H
#define CHAOS_SITES_VIOLATION_H

#include "faults/points.h"
#include "protocol/record.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    point_t audit; /* where the audit's fault acts */
    const char *call;
    uint64_t site;
    const char *remedy;
    breach_t breach;
} violation_t;

/* Does the audit leave this site alone? */
bool violation_is_spared(point_t audit, uint64_t site);

/* The call at `site` has done what its standard forbids. It returns only if the audit spares that
 * site. */
__attribute__((format(printf, 2, 0))) void violation_report(violation_t violation,
                                                            const char *format, va_list arguments);

#endif
