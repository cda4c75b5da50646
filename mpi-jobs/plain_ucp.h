/* The frame of a two-rank job that uses UCP with no MPI. The launcher only
 * starts the ranks; they find each other through files. */
#ifndef CHAOS_MPI_JOBS_PLAIN_UCP_H
#define CHAOS_MPI_JOBS_PLAIN_UCP_H

#include "pattern.h"

#include <limits.h>
#include <stdbool.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { MAX_CARD = 4096, CARD_POLLS = 60000 };

typedef struct {
    int rank;
    ucp_context_h context;
    ucp_worker_h worker;
} peer_t;

static inline void require(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        fprintf(stderr, "%s: %s\n", what, ucs_status_string(status));
        exit(1);
    }
}

static inline const char *setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value ? value : otherwise;
}

static inline peer_t peer_open(uint64_t features)
{
    peer_t peer = {.rank = (int)strtol(setting("PMIX_RANK", setting("PMI_RANK", "0")), NULL, 10)};
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = features};
    ucp_worker_params_t worker_params = {0};

    require(ucp_init(&params, NULL, &peer.context), "ucp_init");
    require(ucp_worker_create(peer.context, &worker_params, &peer.worker), "ucp_worker_create");
    return peer;
}

static inline void peer_close(const peer_t *peer)
{
    ucp_worker_destroy(peer->worker);
    ucp_cleanup(peer->context);
}

static inline ucs_status_t peer_wait(const peer_t *peer, ucs_status_ptr_t request)
{
    ucs_status_t status = UCS_PTR_STATUS(request);

    if (UCS_PTR_IS_PTR(request)) {
        while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
            ucp_worker_progress(peer->worker);
        }
        ucp_request_free(request);
    }
    return status;
}

static inline void card_path(char path[PATH_MAX], const char *name, int rank, const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/card-%s-%s-%d%s",
             setting("CHAOS_RUN_DIR", setting("PMIX_SERVER_TMPDIR", ".")),
             setting("PMIX_NAMESPACE", "job"), name, rank, suffix);
}

/* Leaves a few bytes for the other rank. */
static inline void card_give(const peer_t *peer, const char *name, const void *data, size_t size)
{
    char draft[PATH_MAX], path[PATH_MAX];

    card_path(draft, name, peer->rank, ".draft");
    card_path(path, name, peer->rank, "");
    FILE *file = fopen(draft, "wb");
    bool is_written = file && fwrite(data, 1, size, file) == size;
    require(file && fclose(file) == 0 && is_written && rename(draft, path) == 0 ? UCS_OK
                                                                                : UCS_ERR_IO_ERROR,
            path);
}

/* With `serves`, the other rank's requests are answered meanwhile. */
static inline void card_read(const peer_t *peer, const char *name, void *data, size_t size,
                             bool serves)
{
    char path[PATH_MAX];
    FILE *file;

    card_path(path, name, !peer->rank, "");
    for (int polls = 0; !(file = fopen(path, "rb")); polls++) {
        require(polls < CARD_POLLS ? UCS_OK : UCS_ERR_TIMED_OUT, path);
        while (serves && ucp_worker_progress(peer->worker)) {
        }
        usleep(1000);
    }
    require(fread(data, 1, size, file) > 0 ? UCS_OK : UCS_ERR_IO_ERROR, path);
    fclose(file);
}

static inline void card_take(const peer_t *peer, const char *name, void *data, size_t size,
                             bool serves)
{
    char path[PATH_MAX];

    card_read(peer, name, data, size, serves);
    card_path(path, name, !peer->rank, "");
    unlink(path);
}

/* `params` needs no address. */
static inline ucp_ep_h connect_with(const peer_t *peer, ucp_ep_params_t params)
{
    ucp_address_t *address;
    size_t length;
    char theirs[MAX_CARD];
    ucp_ep_h ep;

    params.field_mask |= UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = (ucp_address_t *)theirs;

    require(ucp_worker_get_address(peer->worker, &address, &length), "ucp_worker_get_address");
    card_give(peer, "address", address, length);
    ucp_worker_release_address(peer->worker, address);
    card_take(peer, "address", theirs, sizeof(theirs), false);
    require(ucp_ep_create(peer->worker, &params, &ep), "ucp_ep_create");
    return ep;
}

static inline ucp_ep_h connect_to_other(const peer_t *peer)
{
    return connect_with(peer, (ucp_ep_params_t){0});
}

/* Neither may go on while the other could still need it. */
static inline void meet(const peer_t *peer, const char *name)
{
    char mark = 1;
    card_give(peer, name, &mark, 1);
    card_take(peer, name, &mark, 1, true);
}

#endif
