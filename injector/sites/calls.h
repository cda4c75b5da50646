/* Follows the program's calls of MPI, OpenSHMEM and UCP by their sites, and has the points before
 * and after each. Any thread may call these. */
#ifndef CHAOS_SITES_CALLS_H
#define CHAOS_SITES_CALLS_H

#include "injector/runtime/point.h"
#include "injector/runtime/visit.h"
#include "injector/sites/table.h"

typedef struct {
    visit_t visit;
    uint64_t address; /* that it returns to */
    const char *name; /* a constant */
    call_t call;      /* CALL_nothing if the table of calls has no row for it */
    bool polls;
    bool is_choice, is_root, is_wildcard; /* as in site_note_t */
    aside_t aside;
} site_call_t;

static inline bool calls_are_followed(void)
{
    return unlikely(RELAXED(point_needs_sites));
}

/* Each needs its call_end(), also when an error handler throws. */
void call_begin(site_call_t *call);
/* The call has returned, and if it is a poll, has found something. `outcome` stands for what it
 * gave that depends on timing. */
void call_succeed(site_call_t *call, uint64_t outcome);
void call_end(site_call_t *call);

#define FOLLOWED __attribute__((cleanup(call_end)))

/* Notes the senders that a wildcard of the thread's present call could match, and the one it did.
 */
void call_note_match(match_note_t *match, bool is_steered);

#endif
