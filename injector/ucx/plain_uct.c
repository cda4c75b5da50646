#include "injector/ucx/plain_uct.h"

#include "injector/places/preempt.h"
#include "injector/runtime/idle.h"
#include "injector/ucx/link.h"
#include "injector/ucx/objects.h"
#include "injector/ucx/pending.h"
#include "injector/ucx/worker.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Only libucp tells the release, so it is loaded from beside libuct. */
static bool has_libucp(void)
{
    char path[PATH_MAX];
    Dl_info libuct;

    if (symbol_find("ucp_get_version")) {
        return true;
    }
    if (!dladdr(symbol_find("uct_md_open"), &libuct)) {
        return false;
    }
    snprintf(path, sizeof(path), "%.*slibucp.so.0",
             (int)(basename(libuct.dli_fname) - libuct.dli_fname), libuct.dli_fname);
    return dlopen(path, RTLD_LAZY) != NULL;
}

static bool is_programs_call(const void *caller)
{
    bool is_programs = !thread_state.in_library && !symbol_is_ucx(caller);

    if (is_programs && rank_attach()) {
        if (!ucx_is_hooked && has_libucp()) {
            workers_hook_ucx();
        }
        rank_set_flag(ucx_is_hooked ? RANK_HAS_WORKER : RANK_UCX_REFUSED);
        thread_note_activity();
    }
    return is_programs;
}

EXPORT ucs_status_t uct_md_open(uct_component_h component, const char *name,
                                const uct_md_config_t *config, uct_md_h *md)
{
    bool is_programs = is_programs_call(CALLER);
    ucs_status_t status = REAL(uct_md_open)(component, name, config, md);

    if (is_programs && rank_is_attached()) {
        preempt_note_start();
    }
    return status;
}

EXPORT ucs_status_t uct_worker_create(ucs_async_context_t *async, ucs_thread_mode_t mode,
                                      uct_worker_h *worker)
{
    bool is_programs = is_programs_call(CALLER);
    ucs_status_t status = REAL(uct_worker_create)(async, mode, worker);

    if (status == UCS_OK) {
        gate_of(*worker)->is_programs = is_programs;
    }
    return status;
}

static unsigned progress_in_gate(uct_iface_h handle)
{
    const iface_t *iface = pointer_map_find(&ifaces, handle);
    INSIDE_GATE(iface->gate);

    return iface->real.iface_progress(handle);
}

/* uct_worker_progress is inline, and calls this for each interface. */
static unsigned progress(uct_iface_h handle)
{
    thread_entry_t *entry = idle_begin_poll(CALL_uct_worker_progress, 0, NO_PEER, 0);
    unsigned count = progress_in_gate(handle);

    thread_state.found_work = thread_state.found_work || count;
    if (idle_count_poll(&thread_state)) {
        pending_park();
    }
    idle_end_poll(entry);
    return count;
}

void plain_uct_install(uct_iface_ops_t *ops)
{
    if (ops->iface_progress) {
        ops->iface_progress = progress;
    }
}
