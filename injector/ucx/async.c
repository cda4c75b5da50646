/* The registration of async event handlers. */
#include "injector/runtime/point.h"

#include <ucs/async/async_fwd.h>

EXPORT ucs_status_t ucs_async_set_event_handler(ucs_async_mode_t mode, int fd,
                                                ucs_event_set_types_t events,
                                                ucs_async_event_cb_t callback, void *argument,
                                                ucs_async_context_t *async)
{
    if (point_fails_call(POINT_ASYNC_ADD, 0)) {
        return UCS_ERR_NO_MEMORY;
    }
    return REAL(ucs_async_set_event_handler)(mode, fd, events, callback, argument, async);
}
