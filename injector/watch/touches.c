#include "injector/watch/touches.h"

#include "injector/runtime/remark.h"
#include "injector/runtime/trace.h"
#include "injector/sites/notes.h"
#include "injector/sites/table.h"
#include "injector/sites/violation.h"

#include <unwind.h>

enum { MOST_FOUND = 8, SIZE_OF_MEMMOVE = 2048 };

typedef struct {
    uintptr_t start; /* the frames before this address are our own */
    bool has_started;
    uint64_t site;
} search_t;

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *context)
{
    search_t *search = context;
    uint64_t address = _Unwind_GetIP(frame);

    search->has_started = search->has_started || address == search->start;
    if (!search->has_started || !address) {
        return _URC_NO_REASON;
    }
    search->site = table_is_program_code(address) ? address : 0;
    return search->site || table_is_mpi_code(address) ||
                   (table_is_ucx_code(address) && !table_is_own_code(address))
               ? _URC_NORMAL_STOP
               : _URC_NO_REASON;
}

/* The program's own place at or above this code, as a return address. 0 if it is MPI or UCX that
 * is at work, in a call that has no wrapper. */
static uint64_t site_above(uintptr_t code, bool is_return_address)
{
    search_t search = {.start = code};

    if (table_is_program_code(code)) {
        return code + !is_return_address;
    }
    _Unwind_Backtrace(take_frame, &search);
    return search.site;
}

/* Most of libc's functions for strings read beyond what they need. */
static bool may_overshoot(uintptr_t code)
{
    uintptr_t move = (uintptr_t)memmove;

    return notes_module_at(code) == notes_module_at((uintptr_t)strnlen) &&
           code - move >= SIZE_OF_MEMMOVE;
}

static __attribute__((format(printf, 4, 5))) void refuse(const region_t *region, const char *what,
                                                         uint64_t site, const char *format, ...)
{
    va_list arguments;

    remark_write(REMARK_COUNTERPART, what, site, 0, "%s", "");
    va_start(arguments, format);
    violation_report((violation_t){POINT_MPI_MEMORY, call_name(region->call), region->site,
                                   "complete the operation first, or give it a buffer that lasts "
                                   "and that nothing else uses",
                                   BREACH_FORBIDDEN},
                     format, arguments);
    va_end(arguments);
}

static void trace_touch(const region_t *region, const touch_t *touch, uint64_t site)
{
    uintptr_t start = touch->address > region->start ? touch->address : region->start;
    uintptr_t end =
        touch->address + touch->size < region->end ? touch->address + touch->size : region->end;
    bool is_window = region->use == REGION_WINDOW;

    trace_add((trace_event_t){.kind = is_window ? TRACE_TOUCH : TRACE_EARLY_LOAD,
                              .call = (uint16_t)region->call,
                              .site = site,
                              .object = is_window ? region->window : region->site,
                              .peer = region->owner,
                              .start = (int64_t)(start - region->origin),
                              .size = touch->size ? end - start : touch->code,
                              .flags = (touch->is_store ? TRACED_WRITES : TRACED_READS) |
                                       (touch->size ? TRACED_COUNT : 0)});
}

static void trace_reuse(const region_t *region, reuse_t how, uint64_t site)
{
    trace_add(
        (trace_event_t){.kind = TRACE_REUSE, .site = site, .link = region->freed_send, .tag = how});
    regions_void_freed_send(region->freed_send);
}

void touches_judge(const touch_t *touch)
{
    region_t found[MOST_FOUND];
    size_t count = regions_find(touch->address, touch->address + (touch->size ? touch->size : 1),
                                found, MOST_FOUND);

    for (const region_t *region = found; region < found + count; region++) {
        bool matters =
            region->use == REGION_RETURN
                ? touch->is_return
                : touch->is_store || (region->use != REGION_SOURCE && !may_overshoot(touch->code));
        uint64_t site = matters ? site_above(touch->code, false) : 0;

        if (site && region->freed_send) {
            trace_reuse(region, region->use == REGION_RETURN ? REUSE_RETURN : REUSE_STORE, site);
        } else if (site && region->use == REGION_RETURN) {
            refuse(
                region, "return", site,
                "the function that holds the buffer of %s returned while the operation was pending",
                call_name(region->call));
        } else if (site && region->use != REGION_WINDOW && touch->is_store) {
            refuse(region, "store", site,
                   "the buffer of %s was written while the operation was pending",
                   call_name(region->call));
        } else if (site) {
            trace_touch(region, touch, site);
        }
    }
}

void touches_judge_hit(uintptr_t address, uintptr_t next_code)
{
    region_t region;
    uint64_t site = regions_find(address, address + 1, &region, 1) && !region.freed_send &&
                            (region.use == REGION_SOURCE || !may_overshoot(next_code))
                        ? site_above(next_code, true)
                        : 0;

    if (site) {
        refuse(&region, region.use == REGION_SOURCE ? "store" : "load or store", site,
               "the buffer of %s was %s while the operation was pending", call_name(region.call),
               region.use == REGION_SOURCE ? "written" : "used");
    }
}

void touches_judge_free(uintptr_t start, size_t size, const char *call, uint64_t site)
{
    region_t found[MOST_FOUND];
    size_t count = regions_find(start, start + size, found, MOST_FOUND);
    uint64_t own_site = count ? site_above(site, true) : 0;

    for (const region_t *region = found; own_site && region < found + count; region++) {
        if (region->freed_send) {
            trace_reuse(region, REUSE_FREE, own_site);
        } else if (region->use == REGION_SOURCE || region->use == REGION_RESULT) {
            refuse(region, call, own_site,
                   "the buffer of %s was freed while the operation was pending",
                   call_name(region->call));
        }
    }
    if (count) {
        regions_void(start, start + size);
    }
}
