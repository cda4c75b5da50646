/* Memory registration. */
#include "injector/runtime/point.h"

#include <uct/api/uct.h>

/* UCT's second API is not installed. These two leading fields are the same in
 * every release that the injector accepts. */
typedef struct {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memory;
    uct_completion_t *completion;
} dereg_params_t;

EXPORT ucs_status_t uct_md_mem_dereg_v2(uct_md_h md, const dereg_params_t *params);
EXPORT ucs_status_t uct_md_mem_reg_v2(uct_md_h md, void *address, size_t length, const void *params,
                                      uct_mem_h *memory);

/* Where the first API calls the second, that is one hit and not two. */
static _Thread_local bool inside_first_api;

EXPORT ucs_status_t uct_md_mem_reg(uct_md_h md, void *address, size_t length, unsigned flags,
                                   uct_mem_h *memory)
{
    if (point_fails_call(POINT_MEM_REG, length)) {
        return UCS_ERR_IO_ERROR;
    }
    inside_first_api = true;
    ucs_status_t status = REAL(uct_md_mem_reg)(md, address, length, flags, memory);
    inside_first_api = false;
    return status;
}

EXPORT ucs_status_t uct_md_mem_reg_v2(uct_md_h md, void *address, size_t length, const void *params,
                                      uct_mem_h *memory)
{
    return !inside_first_api && point_fails_call(POINT_MEM_REG, length)
               ? UCS_ERR_IO_ERROR
               : REAL(uct_md_mem_reg_v2)(md, address, length, params, memory);
}

/* What a stale handle leads to: memory that now holds something else. */
static uct_mem_h spoiled_handle(void)
{
    static uint64_t garbage[64];
    for (size_t i = 0; i < sizeof(garbage) / sizeof(*garbage); i++) {
        garbage[i] = 0x1000;
    }
    return garbage;
}

static bool deregistration_fails(uct_mem_h *memory)
{
    firing_t firing;

    if (!point_is_armed(POINT_MEM_DEREG) ||
        !point_hit(&(hit_t){.point = POINT_MEM_DEREG, .peer = NO_PEER}, &firing)) {
        return false;
    }
    if (firing_for(&firing, ACTION_CORRUPT)) {
        *memory = spoiled_handle();
    }
    return firing_for(&firing, ACTION_FAIL) != NULL;
}

EXPORT ucs_status_t uct_md_mem_dereg(uct_md_h md, uct_mem_h memory)
{
    return deregistration_fails(&memory) ? UCS_ERR_IO_ERROR : REAL(uct_md_mem_dereg)(md, memory);
}

EXPORT ucs_status_t uct_md_mem_dereg_v2(uct_md_h md, const dereg_params_t *params)
{
    dereg_params_t changed = *params;
    if (deregistration_fails(&changed.memory)) {
        return UCS_ERR_IO_ERROR;
    }
    return REAL(uct_md_mem_dereg_v2)(md, changed.memory == params->memory ? params : &changed);
}
