/* UCP's wire headers, mirrored under UCX's own names, since UCX does not install them. They are
 * the same in every release that wire_knows_version() accepts, as far as they are given here. */
#ifndef CHAOS_UCX_HEADERS_H
#define CHAOS_UCX_HEADERS_H

#include <stdint.h>

#define PACKED __attribute__((packed))

/* ucp_am_id_t. */
enum {
    AM_ID_WIREUP = 1,
    AM_ID_EAGER_ONLY = 2,
    AM_ID_EAGER_FIRST = 3,
    AM_ID_EAGER_MIDDLE = 4,
    AM_ID_EAGER_SYNC_ONLY = 6,
    AM_ID_EAGER_SYNC_FIRST = 7,
    AM_ID_EAGER_SYNC_ACK = 8,
    AM_ID_RNDV_RTS = 9,
    AM_ID_RNDV_ATS = 10,
    AM_ID_RNDV_RTR = 11,
    AM_ID_RNDV_DATA = 12,
    AM_ID_OFFLOAD_SYNC_ACK = 14,
    AM_ID_STREAM_DATA = 15,
    AM_ID_RNDV_ATP = 16,
    AM_ID_PUT = 17,
    AM_ID_GET_REQ = 18,
    AM_ID_GET_REP = 19,
    AM_ID_ATOMIC_REQ = 20,
    AM_ID_ATOMIC_REP = 21,
    AM_ID_CMPL = 22,
    AM_ID_AM_SINGLE = 23,
    AM_ID_AM_MIDDLE_PSN = 28 /* the last of the user's active messages */
};

typedef struct PACKED {
    uint64_t tag;
} ucp_eager_hdr_t;

typedef struct PACKED {
    uint64_t tag, total_len;
} ucp_eager_first_hdr_t;

typedef struct PACKED {
    uint64_t tag, ep_id, req_id;
} ucp_eager_sync_hdr_t;

typedef struct PACKED {
    uint64_t tag, ep_id, req_id, address, size;
} ucp_rndv_rts_hdr_t;

typedef struct PACKED {
    uint64_t sreq_id, rreq_id, address, size;
} ucp_rndv_rtr_hdr_t;

/* An ATS, an ATP or an acknowledgement. */
typedef struct PACKED {
    uint64_t req_id;
} ucp_reply_hdr_t;

typedef struct PACKED {
    uint64_t address, length;
} ucp_get_req_hdr_t;

enum { WIREUP_MSG_REQUEST = 1 };

/* The sender's packed address follows it. */
typedef struct PACKED {
    uint8_t type, err_mode;
    uint16_t conn_sn;
    uint64_t src_ep_id, dst_ep_id;
} ucp_wireup_msg_t;

#endif
