/* Two ranks that misuse UCP in ways that pass a plain run. With `fixed`, each is correct. */
#include "mpi-jobs/plain_ucp.h"

enum { SIZE = 1 << 20 };

static const ucp_request_param_t plain = {0};
static peer_t self;
static bool is_fixed;
static char data[SIZE];

static void refills_buffer(ucp_ep_h ep)
{
    if (self.rank == 0) {
        ucs_status_ptr_t request = ucp_tag_send_nbx(ep, data, SIZE, 0, &plain); /* refilled */

        data[0] = (char)!is_fixed;
        meet(&self, "sent");
        peer_wait(&self, request);
    } else {
        meet(&self, "sent");
        peer_wait(&self, ucp_tag_recv_nbx(self.worker, data, SIZE, 0, 0, &plain));
    }
}

static void forgets_request(ucp_ep_h ep)
{
    ucs_status_ptr_t request =
        ucp_tag_recv_nbx(self.worker, data, SIZE, 0, 0, &plain); /* forgotten */

    (void)ep;
    if (is_fixed) {
        ucp_request_cancel(self.worker, request);
        peer_wait(&self, request);
    }
}

/* The receiver reads the word when a message says that it is there. */
static void notifies_before_flush(ucp_ep_h ep)
{
    static long word, one = 1;
    struct {
        uint64_t address;
        char key[MAX_CARD];
    } landing = {.address = (uintptr_t)&word};
    ucp_mem_h memory;
    ucp_rkey_h key;
    size_t size;
    void *packed;

    require(ucp_mem_map(self.context,
                        &(ucp_mem_map_params_t){.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                                .address = &word,
                                                .length = sizeof(word)},
                        &memory),
            "ucp_mem_map");
    require(ucp_rkey_pack(self.context, memory, &packed, &size), "ucp_rkey_pack");
    memcpy(landing.key, packed, size);
    ucp_rkey_buffer_release(packed);
    card_give(&self, "landing", &landing, sizeof(landing));
    card_take(&self, "landing", &landing, sizeof(landing), true);
    require(ucp_ep_rkey_unpack(ep, landing.key, &key), "ucp_ep_rkey_unpack");
    if (self.rank == 0) {
        peer_wait(&self, ucp_put_nbx(ep, &one, sizeof(one), landing.address, key, &plain));
        if (is_fixed) {
            peer_wait(&self, ucp_ep_flush_nbx(ep, &plain));
        }
        peer_wait(&self, ucp_tag_send_nbx(ep, data, 1, 0, &plain)); /* overtakes */
    } else {
        peer_wait(&self, ucp_tag_recv_nbx(self.worker, data, 1, 0, 0, &plain));
        expect_equal(word, 1, "the word");
    }
    meet(&self, "read");
    ucp_rkey_destroy(key);
    ucp_mem_unmap(self.context, memory);
}

int main(int argc, char **argv)
{
    is_fixed = argc > 2;
    self = peer_open(UCP_FEATURE_TAG | UCP_FEATURE_RMA);

    ucp_ep_h ep = connect_to_other(&self);
    (strcmp(argv[1], "refills_buffer") == 0    ? refills_buffer
     : strcmp(argv[1], "forgets_request") == 0 ? forgets_request
                                               : notifies_before_flush)(ep);
    peer_wait(&self, ucp_ep_close_nbx(ep, &plain));
    meet(&self, "end");
    peer_close(&self);
    return 0;
}
