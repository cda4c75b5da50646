/* Stands between a transport and UCP's completion, to count and to inject. */
#ifndef CHAOS_UCX_COMPLETION_H
#define CHAOS_UCX_COMPLETION_H

#include "injector/ucx/link.h"

/* Operations in flight, on all links. */
extern INTERNAL _Atomic uint32_t completions_awaited;

/* Returns the completion to give the transport in place of `original`. */
uct_completion_t *completion_wrap(link_t *link, uct_completion_t *original, point_t point,
                                  uint64_t size);

/* Takes the transport's answer, and returns the one for UCP. */
ucs_status_t completion_started(uct_completion_t *wrapped, ucs_status_t status);

#endif
