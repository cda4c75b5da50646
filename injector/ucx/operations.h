/* Wrappers for the UCT operation table. They are the same for every transport. */
#ifndef CHAOS_UCX_OPERATIONS_H
#define CHAOS_UCX_OPERATIONS_H

#include "injector/runtime/symbols.h"

#include <uct/api/uct.h>

void messages_install(uct_iface_ops_t *ops);
void rma_install(uct_iface_ops_t *ops);

/* An operation that a transport lacks stays absent. */
#define INSTALL(ops, name) ((ops)->name = (ops)->name ? (name) : NULL)

static inline size_t iov_bytes(const uct_iov_t *iov, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += iov[i].length * iov[i].count;
    }
    return bytes;
}

#endif
