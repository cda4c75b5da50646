/* Plays all traces in an order in which they can have happened, and keeps what each rank knows of
 * the others through messages and collectives. A rank's threads count as one, in the order seen. */
#ifndef CHAOS_AUDIT_ORDER_H
#define CHAOS_AUDIT_ORDER_H

#include "runner/audit/matching.h"

typedef enum {
    ORDER_NO_WINDOWS, /* and no race with a freed send */
    ORDER_NO_RACE,
    ORDER_RACE,
    ORDER_UNFINISHED /* there was none as far as it got */
} order_outcome_t;

order_outcome_t order_find_race(traces_t *traces, const matching_t *matching,
                                breach_report_t *report);

#endif
