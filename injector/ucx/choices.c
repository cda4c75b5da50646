#include "injector/ucx/choices.h"

#include "injector/runtime/point.h"

#include <stdio.h>

void choices_apply(ucp_config_t *config)
{
    const plan_t *plan = point_plan();
    unsigned major, minor, release;

    REAL(ucp_get_version)(&major, &minor, &release);
    point_pass(POINT_UCP_INIT, NO_PEER, minor);
    for (uint32_t i = 0; plan && i < plan->spec_count; i++) {
        const char *setting = fault_at(plan->specs[i].fault)->settings;
        char name[32];

        if (setting && record->counters[i].fired) {
            snprintf(name, sizeof(name), "%.*s", (int)strcspn(setting, "="), setting);
            REAL(ucp_config_modify)(config, name, strchr(setting, '=') + 1);
        }
    }
}
