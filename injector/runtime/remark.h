/* Notes in the record which call of the program's a report should point at. */
#ifndef CHAOS_INJECTOR_RUNTIME_REMARK_H
#define CHAOS_INJECTOR_RUNTIME_REMARK_H

#include "protocol/record.h"

__attribute__((format(printf, 5, 6))) void remark_write(remark_kind_t kind, const char *call,
                                                        uint64_t site, uint32_t spec,
                                                        const char *format, ...);

/* Fills in only the module and the offset. */
void remark_locate(remark_t *remark, uint64_t site);

#endif
