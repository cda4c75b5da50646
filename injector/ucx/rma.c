/* A transport's own puts, gets, atomics, flushes and tagged sends. None may overtake a message
 * that its link holds. */
#include "injector/ucx/completion.h"
#include "injector/ucx/operations.h"

static inline gate_t *gate_if_needed(const link_t *link, point_t point)
{
    return link_is_plain(link, point) ? NULL : link->iface->gate;
}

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
        INSIDE_GATE(gate_if_needed(link, point));                                                  \
                                                                                                   \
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
        INSIDE_GATE(gate_if_needed(link, POINT_EP_##kind));                                        \
                                                                                                   \
        if (!admit(link, POINT_EP_##kind, size)) {                                                 \
            return UCS_ERR_NO_RESOURCE;                                                            \
        }                                                                                          \
        uct_completion_t *completion = completion_wrap(link, original, POINT_DONE_##kind, size);   \
        ucs_status_t status = link->iface->real.name(ep, UNPACK arguments, completion);            \
        note(link, POINT_EP_##kind, status);                                                       \
        return completion_started(completion, status);                                             \
    }

/* A send under hardware tag matching, which has no point of its own. */
#define TAGGED(type, name, parameters, arguments)                                                  \
    static type name(uct_ep_h ep, uct_tag_t tag, UNPACK parameters)                                \
    {                                                                                              \
        link_t *link = link_of(ep);                                                                \
        INSIDE_GATE(link->iface->gate);                                                            \
                                                                                                   \
        if (!link_admit(link, NEED_OPERATION, NULL)) {                                             \
            return (type)UCS_ERR_NO_RESOURCE;                                                      \
        }                                                                                          \
        thread_note_activity();                                                                    \
        return link->iface->real.name(ep, tag, UNPACK arguments);                                  \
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

TAGGED(ucs_status_t, ep_tag_eager_short, (const void *data, size_t length), (data, length))
TAGGED(ssize_t, ep_tag_eager_bcopy,
       (uint64_t immediate, uct_pack_callback_t pack, void *argument, unsigned flags),
       (immediate, pack, argument, flags))
TAGGED(ucs_status_t, ep_tag_eager_zcopy,
       (uint64_t immediate, const uct_iov_t *iov, size_t count, unsigned flags,
        uct_completion_t *completion),
       (immediate, iov, count, flags, completion))
TAGGED(ucs_status_ptr_t, ep_tag_rndv_zcopy,
       (const void *header, unsigned header_length, const uct_iov_t *iov, size_t count,
        unsigned flags, uct_completion_t *completion),
       (header, header_length, iov, count, flags, completion))
TAGGED(ucs_status_t, ep_tag_rndv_request,
       (const void *header, unsigned header_length, unsigned flags), (header, header_length, flags))
/* clang-format on */

/* From UCX 1.22 on. It is not in the table of operations, but a function of libuct. */
#define SGL_PUT                                                                                    \
    uct_ep_h ep, void *const *buffers, const size_t *lengths, const uct_mem_h *handles,            \
        const uint64_t *addresses, const uct_rkey_t *keys, const size_t *counts,                   \
        const size_t *strides, size_t count, uct_completion_t *original

EXPORT ucs_status_t uct_ep_put_sgl_zcopy(SGL_PUT);
EXPORT ucs_status_t uct_ep_put_sgl_zcopy(SGL_PUT)
{
    link_t *link = pointer_map_find(&ifaces, ep->iface) ? link_of(ep) : NULL;
    INSIDE_GATE(link ? link->iface->gate : NULL);

    if (link && !admit(link, POINT_EP_PUT, 0)) {
        return UCS_ERR_NO_RESOURCE;
    }

    ucs_status_t status = REAL(uct_ep_put_sgl_zcopy)(ep, buffers, lengths, handles, addresses, keys,
                                                     counts, strides, count, original);
    return link ? (ucs_status_t)note(link, POINT_EP_PUT, status) : status;
}

static ucs_status_t ep_flush(uct_ep_h ep, unsigned flags, uct_completion_t *original)
{
    link_t *link = link_of(ep);

    INSIDE_GATE(gate_if_needed(link, POINT_EP_FLUSH));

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
    INSTALL(ops, ep_tag_eager_short);
    INSTALL(ops, ep_tag_eager_bcopy);
    INSTALL(ops, ep_tag_eager_zcopy);
    INSTALL(ops, ep_tag_rndv_zcopy);
    INSTALL(ops, ep_tag_rndv_request);
}
