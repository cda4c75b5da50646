#include "injector/ucx/listener.h"

#include "injector/runtime/identity.h"
#include "injector/runtime/thread.h"
#include "injector/ucx/directory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <uct/api/uct.h>
#include <unistd.h>

static void announce(void)
{
    const char *host_dir = getenv(ENV_HOST_DIR);
    char path[PATH_MAX];

    if (host_dir && identity_is_server()) {
        snprintf(path, sizeof(path), "%s/" LISTENS_FILE, host_dir);
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
}

/* UCX's transports and MPI's launchers listen too, for their own ends. */
EXPORT int listen(int fd, int backlog)
{
    int result = REAL(listen)(fd, backlog);
    struct sockaddr_storage own = {0};

    /* Whoever connects knows its peer by this port. */
    if (result == 0 && symbol_is_ucx(CALLER) &&
        getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof(own)}) == 0) {
        directory_enter_port((struct sockaddr *)&own);
    }

    if (result == 0 && !symbol_is_ucx(CALLER) && !symbol_is_in(CALLER, "libp") &&
        !symbol_is_in(CALLER, "libopen-") && !symbol_is_in(CALLER, "mca_")) {
        announce();
    }
    return result;
}

/* UCP's listeners are made of these. */
EXPORT ucs_status_t uct_listener_create(uct_cm_h manager, const struct sockaddr *address,
                                        socklen_t length, const uct_listener_params_t *params,
                                        uct_listener_h *listener)
{
    ucs_status_t status = REAL(uct_listener_create)(manager, address, length, params, listener);
    uct_listener_attr_t bound = {.field_mask = UCT_LISTENER_ATTR_FIELD_SOCKADDR};

    if (status == UCS_OK && REAL(uct_listener_query)(*listener, &bound) == UCS_OK) {
        directory_enter_port((const struct sockaddr *)&bound.sockaddr);
        announce();
    }
    return status;
}

int32_t listener_peer(const ucp_ep_params_t *params)
{
    ucp_conn_request_attr_t request = {.field_mask = UCP_CONN_REQUEST_ATTR_FIELD_CLIENT_ADDR};

    if (params->field_mask & UCP_EP_PARAM_FIELD_CONN_REQUEST) {
        return REAL(ucp_conn_request_query)(params->conn_request, &request) == UCS_OK
                   ? directory_find_port((const struct sockaddr *)&request.client_address)
                   : NO_PEER;
    }
    return params->field_mask & UCP_EP_PARAM_FIELD_SOCK_ADDR && params->sockaddr.addr
               ? directory_find_port(params->sockaddr.addr)
               : NO_PEER;
}
