/* Rank 0 reads rank 1's memory with a stream of non-blocking gets, and waits
 * for them with the blocking ucp_worker_flush. */
#include "plain_ucp.h"

enum { GETS = 64, BLOCK = 512, DONE_TAG = 1 };

static unsigned char exposed[GETS * BLOCK], fetched[GETS * BLOCK];

static void fetch(const peer_t *peer, ucp_ep_h ep)
{
    ucp_request_param_t plain = {0};
    char packed[MAX_CARD];
    uint64_t base;
    ucp_rkey_h key;

    card_take(peer, "base", &base, sizeof(base), false);
    card_take(peer, "key", packed, sizeof(packed), false);
    require(ucp_ep_rkey_unpack(ep, packed, &key), "ucp_ep_rkey_unpack");
    while (chaos_loop()) {
        memset(fetched, 0, sizeof(fetched));
        for (size_t at = 0; at < sizeof(fetched); at += BLOCK) {
            ucs_status_t status = ucp_get_nbi(ep, fetched + at, BLOCK, base + at, key);
            require(status == UCS_INPROGRESS ? UCS_OK : status, "ucp_get_nbi");
        }
        require(ucp_worker_flush(peer->worker), "ucp_worker_flush");
        pattern_check(fetched, sizeof(fetched), pattern_key(1, 0, 0), "the flushed gets");
        require(peer_wait(peer, ucp_tag_send_nbx(ep, NULL, 0, DONE_TAG, &plain)),
                "ucp_tag_send_nbx");
    }
    ucp_rkey_destroy(key);
}

static ucp_mem_h serve(const peer_t *peer)
{
    ucp_request_param_t plain = {0};
    ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                 UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                   .address = exposed,
                                   .length = sizeof(exposed)};
    uint64_t base = (uintptr_t)exposed;
    ucp_mem_h memory;
    void *packed;
    size_t length;

    pattern_fill(exposed, sizeof(exposed), pattern_key(1, 0, 0));
    require(ucp_mem_map(peer->context, &params, &memory), "ucp_mem_map");
    require(ucp_rkey_pack(peer->context, memory, &packed, &length), "ucp_rkey_pack");
    card_give(peer, "base", &base, sizeof(base));
    card_give(peer, "key", packed, length);
    ucp_rkey_buffer_release(packed);
    while (chaos_loop()) {
        require(
            peer_wait(peer, ucp_tag_recv_nbx(peer->worker, NULL, 0, DONE_TAG, UINT64_MAX, &plain)),
            "ucp_tag_recv_nbx");
    }
    return memory;
}

int main(void)
{
    peer_t peer = peer_open(UCP_FEATURE_RMA | UCP_FEATURE_TAG);
    ucp_ep_h ep = connect_to_other(&peer);
    ucp_request_param_t plain = {0};
    ucp_mem_h memory = NULL;

    if (peer.rank == 0) {
        fetch(&peer, ep);
    } else {
        memory = serve(&peer);
    }
    meet(&peer, "done");
    require(peer_wait(&peer, ucp_ep_close_nbx(ep, &plain)), "ucp_ep_close_nbx");
    meet(&peer, "closed");
    if (memory) {
        ucp_mem_unmap(peer.context, memory);
    }
    peer_close(&peer);
    return 0;
}
