/* A transport's own puts, gets, atomics and flushes. */
#include "injector/ucx/completion.h"
#include "injector/ucx/operations.h"

static inline bool admit(link_t *link, point_t point, uint64_t size)
{
    return link_is_plain(link, point) ||
           link_admit(link, point == POINT_EP_FLUSH ? NEED_FLUSH : NEED_OPERATION,
                      &(hit_t){.point = point, .peer = link->peer, .size = size});
}

static inline ssize_t note(link_t *link, point_t point, ssize_t result)
{
    if (result != UCS_ERR_NO_RESOURCE) {
        link->is_granted = link->is_backlogged = false;
        if (point == POINT_EP_ATOMIC) {
            wire_note_atomic(link->peer);
        } else if (point != POINT_EP_FLUSH) {
            thread_note_activity();
        }
    }
    return result;
}

/* An operation that is done when it returns. */
#define IMMEDIATE(type, name, point, size, parameters, arguments)                                  \
    static type name(uct_ep_h ep, UNPACK parameters)                                               \
    {                                                                                              \
        link_t *link = link_of(ep);                                                                \
        if (!admit(link, point, size)) {                                                           \
            return UCS_ERR_NO_RESOURCE;                                                            \
        }                                                                                          \
        return (type)note(link, point, link->iface->real.name(ep, UNPACK arguments));              \
    }

/* An operation whose last parameter is a completion. */
#define COMPLETING(name, kind, size, parameters, arguments)                                        \
    static ucs_status_t name(uct_ep_h ep, UNPACK parameters, uct_completion_t *original)           \
    {                                                                                              \
        link_t *link = link_of(ep);                                                                \
        if (!admit(link, POINT_EP_##kind, size)) {                                                 \
            return UCS_ERR_NO_RESOURCE;                                                            \
        }                                                                                          \
        uct_completion_t *completion = completion_wrap(link, original, POINT_DONE_##kind, size);   \
        ucs_status_t status = link->iface->real.name(ep, UNPACK arguments, completion);            \
        note(link, POINT_EP_##kind, status);                                                       \
        return completion_started(completion, status);                                             \
    }

#define REMOTE uint64_t address, uct_rkey_t key

/* clang-format off */
IMMEDIATE(ucs_status_t, ep_put_short, POINT_EP_PUT, length,
          (const void *buffer, unsigned length, REMOTE), (buffer, length, address, key))
IMMEDIATE(ssize_t, ep_put_bcopy, POINT_EP_PUT, 0,
          (uct_pack_callback_t pack, void *argument, REMOTE), (pack, argument, address, key))
IMMEDIATE(ucs_status_t, ep_get_short, POINT_EP_GET, length,
          (void *buffer, unsigned length, REMOTE), (buffer, length, address, key))
IMMEDIATE(ucs_status_t, ep_atomic32_post, POINT_EP_ATOMIC, 4,
          (unsigned opcode, uint32_t value, REMOTE), (opcode, value, address, key))
IMMEDIATE(ucs_status_t, ep_atomic64_post, POINT_EP_ATOMIC, 8,
          (unsigned opcode, uint64_t value, REMOTE), (opcode, value, address, key))

COMPLETING(ep_put_zcopy, PUT, iov_bytes(iov, count),
           (const uct_iov_t *iov, size_t count, REMOTE), (iov, count, address, key))
COMPLETING(ep_get_zcopy, GET, iov_bytes(iov, count),
           (const uct_iov_t *iov, size_t count, REMOTE), (iov, count, address, key))
COMPLETING(ep_get_bcopy, GET, length,
           (uct_unpack_callback_t unpack, void *argument, size_t length, REMOTE),
           (unpack, argument, length, address, key))
COMPLETING(ep_atomic32_fetch, ATOMIC, 4,
           (unsigned opcode, uint32_t value, uint32_t *result, REMOTE),
           (opcode, value, result, address, key))
COMPLETING(ep_atomic64_fetch, ATOMIC, 8,
           (unsigned opcode, uint64_t value, uint64_t *result, REMOTE),
           (opcode, value, result, address, key))
COMPLETING(ep_atomic_cswap32, ATOMIC, 4,
           (uint32_t compare, uint32_t swap, REMOTE, uint32_t *result),
           (compare, swap, address, key, result))
COMPLETING(ep_atomic_cswap64, ATOMIC, 8,
           (uint64_t compare, uint64_t swap, REMOTE, uint64_t *result),
           (compare, swap, address, key, result))
/* clang-format on */

static ucs_status_t ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *original)
{
    link_t *link = link_of(ep);

    if (flags & UCT_FLUSH_FLAG_CANCEL) {
        link_drain(link);
    } else if (!admit(link, POINT_EP_FLUSH, 0)) {
        return UCS_ERR_NO_RESOURCE;
    }
    uct_completion_t *completion = completion_wrap(link, original, POINT_DONE_FLUSH, 0);
    ucs_status_t status = link->iface->real.ep_flush(ep, flags, completion);
    note(link, POINT_EP_FLUSH, status);
    return completion_started(completion, status);
}

/* The fences are left alone: RC asserts the identity of its own, and they
 * order nothing that a link could hold. */
void rma_install(uct_iface_ops_t *ops)
{
    INSTALL(ops, ep_put_short);
    INSTALL(ops, ep_put_bcopy);
    INSTALL(ops, ep_put_zcopy);
    INSTALL(ops, ep_get_short);
    INSTALL(ops, ep_get_bcopy);
    INSTALL(ops, ep_get_zcopy);
    INSTALL(ops, ep_atomic32_post);
    INSTALL(ops, ep_atomic64_post);
    INSTALL(ops, ep_atomic32_fetch);
    INSTALL(ops, ep_atomic64_fetch);
    INSTALL(ops, ep_atomic_cswap32);
    INSTALL(ops, ep_atomic_cswap64);
    INSTALL(ops, ep_flush);
}
