/* Memory regions. */
#include "injector/verbs/verbs.h"

#include <errno.h>

/* The first calls the second, which is then no hit of its own. */
static _Thread_local bool is_registering;

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
    if (point_fails_call(POINT_VERBS_REG, length)) {
        return NULL;
    }
    is_registering = true;
    struct ibv_mr *region = REAL(ibv_reg_mr)(pd, address, length, access);
    is_registering = false;
    return region;
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length,
                                       uint64_t iova, unsigned access)
{
    return !is_registering && point_fails_call(POINT_VERBS_REG, length)
               ? NULL
               : REAL(ibv_reg_mr_iova2)(pd, address, length, iova, access);
}

EXPORT int ibv_dereg_mr(struct ibv_mr *region)
{
    return point_fails_call(POINT_VERBS_DEREG, 0) ? errno : REAL(ibv_dereg_mr)(region);
}
