/* Says how much of a site's memory was watched: in the site's note, for a sweep's coverage, and
 * once for each limit in the run's report. Any thread may call these. A site may be NULL. */
#ifndef CHAOS_WATCH_LIMITS_H
#define CHAOS_WATCH_LIMITS_H

#include "injector/runtime/visit.h"

void limits_note_watched(site_t *site);
void limits_note_met(site_t *site, watch_limit_t limit);

#endif
