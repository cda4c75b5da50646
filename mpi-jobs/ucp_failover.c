/* Rank 0 sends numbered blocks to rank 1 over two lanes, as puts or as active messages, and flushes
 * them. If UCX has reported no error by then, rank 1 must have every byte of every block. A UCX
 * with no failover gets plain error handling, and so reports the loss of either lane. So do the
 * puts of single words. */
#include "plain_ucp.h"

enum {
    BLOCKS = 96,
    LARGE_BLOCK = 256 << 10,
    IN_FLIGHT = 8,
    FIRST_MINOR_WITH_FAILOVER = 22,
    ERR_HANDLING_MODE_FAILOVER = 2, /* older headers lack it */
    NAP_MICROSECONDS = 100,
    NAPS_FOR_STRAGGLERS = 20000
};

typedef struct {
    uint64_t address;
    char key[MAX_CARD];
} landing_t;

static const ucp_request_param_t plain = {0};
static peer_t self;
static size_t block_size;
static unsigned char *blocks;
static int arrivals[BLOCKS], arrived;
static ucs_status_t failure = UCS_OK;

static void on_error(void *argument, ucp_ep_h ep, ucs_status_t status)
{
    (void)argument, (void)ep;
    failure = status;
}

static ucs_status_t on_block(void *argument, const void *header, size_t header_size, void *data,
                             size_t size, const ucp_am_recv_param_t *param)
{
    int number = -1;

    (void)argument, (void)param;
    memcpy(&number, header, header_size < sizeof(number) ? header_size : sizeof(number));
    expect_equal(number >= 0 && number < BLOCKS && size == block_size, true,
                 "a block's number and size being right");
    expect_equal(++arrivals[number], 1, "the arrivals of one block");
    memcpy(blocks + (size_t)number * block_size, data, size);
    arrived++;
    return UCS_OK;
}

static void finish(ucs_status_ptr_t request)
{
    while (UCS_PTR_IS_PTR(request) && ucp_request_check_status(request) == UCS_INPROGRESS) {
        if (!ucp_worker_progress(self.worker)) {
            usleep(NAP_MICROSECONDS);
        }
    }

    ucs_status_t status = peer_wait(&self, request);
    failure = failure == UCS_OK ? status : failure;
}

static void send_blocks(ucp_ep_h ep, bool puts)
{
    static int numbers[BLOCKS];
    ucs_status_ptr_t requests[IN_FLIGHT] = {0};
    landing_t landing;
    ucp_rkey_h key;

    card_take(&self, "landing", &landing, sizeof(landing), true);
    require(ucp_ep_rkey_unpack(ep, landing.key, &key), "ucp_ep_rkey_unpack");
    finish(ucp_ep_flush_nbx(ep, &plain));
    for (int number = 0; number < BLOCKS + IN_FLIGHT; number++) {
        size_t at = (size_t)number * block_size;

        finish(requests[number % IN_FLIGHT]);
        requests[number % IN_FLIGHT] = NULL;
        if (number < BLOCKS && failure == UCS_OK) {
            numbers[number] = number;
            pattern_fill(blocks + at, block_size, pattern_key(0, 1, number));
            requests[number % IN_FLIGHT] =
                puts ? ucp_put_nbx(ep, blocks + at, block_size, landing.address + at, key, &plain)
                     : ucp_am_send_nbx(ep, 0, &numbers[number], sizeof(int), blocks + at,
                                       block_size, &plain);
        }
    }
    if (failure == UCS_OK) {
        finish(ucp_ep_flush_nbx(ep, &plain));
    }
    card_give(&self, "outcome", &failure, sizeof(failure));
    ucp_rkey_destroy(key);
}

static void receive_blocks(ucp_mem_h memory, bool puts)
{
    landing_t landing = {.address = (uintptr_t)blocks};
    ucs_status_t outcome;
    size_t size;
    void *key;

    require(ucp_rkey_pack(self.context, memory, &key, &size), "ucp_rkey_pack");
    memcpy(landing.key, key, size);
    ucp_rkey_buffer_release(key);
    card_give(&self, "landing", &landing, sizeof(landing));
    card_take(&self, "outcome", &outcome, sizeof(outcome), true);

    /* A flush does not wait for an active message to be handled. */
    for (int naps = 0; !puts && outcome == UCS_OK && failure == UCS_OK && arrived < BLOCKS &&
                       naps < NAPS_FOR_STRAGGLERS;) {
        naps += !ucp_worker_progress(self.worker) && usleep(NAP_MICROSECONDS) == 0;
    }
    if (outcome != UCS_OK || failure != UCS_OK) {
        printf("UCX reported the failure: %s\n",
               ucs_status_string(outcome != UCS_OK ? outcome : failure));
        return;
    }
    expect_equal(puts ? BLOCKS : arrived, BLOCKS, "with no error reported, the number of messages");
    for (int number = 0; number < BLOCKS; number++) {
        pattern_check(blocks + (size_t)number * block_size, block_size, pattern_key(0, 1, number),
                      "a block");
    }
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "puts";
    bool puts = strcmp(kind, "messages") != 0, are_words = strcmp(kind, "words") == 0;
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    unsigned major, minor, release;
    ucp_mem_h memory;

    ucp_get_version(&major, &minor, &release);
    block_size = are_words ? sizeof(uint64_t) : LARGE_BLOCK;
    self = peer_open(UCP_FEATURE_AM | UCP_FEATURE_RMA);
    blocks = buffer_create(BLOCKS * block_size);
    require(ucp_mem_map(self.context,
                        &(ucp_mem_map_params_t){.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                              UCP_MEM_MAP_PARAM_FIELD_LENGTH,
                                                .address = blocks,
                                                .length = BLOCKS * block_size},
                        &memory),
            "ucp_mem_map");
    require(ucp_worker_set_am_recv_handler(
                self.worker, &(ucp_am_handler_param_t){.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                                     UCP_AM_HANDLER_PARAM_FIELD_CB,
                                                       .cb = on_block}),
            "ucp_worker_set_am_recv_handler");

    ucp_ep_h ep = connect_with(
        &self,
        (ucp_ep_params_t){.field_mask =
                              UCP_EP_PARAM_FIELD_ERR_HANDLER | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE,
                          .err_mode = minor >= FIRST_MINOR_WITH_FAILOVER && !are_words
                                          ? (ucp_err_handling_mode_t)ERR_HANDLING_MODE_FAILOVER
                                          : UCP_ERR_HANDLING_MODE_PEER,
                          .err_handler = {on_error, NULL}});
    if (self.rank == 0) {
        send_blocks(ep, puts);
    } else {
        receive_blocks(memory, puts);
    }
    meet(&self, "end");
    finish(ucp_ep_close_nbx(ep, &force));
    ucp_mem_unmap(self.context, memory);
    peer_close(&self);
    free(blocks);
    return 0;
}
