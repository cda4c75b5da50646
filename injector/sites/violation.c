#include "injector/sites/violation.h"

#include "injector/runtime/ending.h"
#include "injector/runtime/point.h"
#include "injector/runtime/rank.h"
#include "injector/runtime/remark.h"
#include "injector/sites/table.h"

#include <stdio.h>

bool violation_is_spared(point_t audit, uint64_t site)
{
    return point_plan_names_sites(ACTION_CHECK) && point_is_armed(audit) &&
           !point_plan_admits(audit, table_site_at(site));
}

void violation_report(violation_t violation, const char *format, va_list arguments)
{
    char message[sizeof(record->head.ending.message)];

    if (violation_is_spared(violation.audit, violation.site)) {
        record->head.remarks[REMARK_COUNTERPART].time = 0;
        return;
    }
    vsnprintf(message, sizeof(message), format, arguments);
    remark_write(REMARK_VIOLATION, violation.call, violation.site, violation.breach, "%s",
                 violation.remedy);
    ending_corrupt("%s", message);
}
