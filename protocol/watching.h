/* How to ask the kernel for a watchpoint. `chaos doctor` tries what a rank would. */
#ifndef CHAOS_PROTOCOL_WATCHING_H
#define CHAOS_PROTOCOL_WATCHING_H

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On one byte, for this thread, which a hit sends SIGTRAP. Gives a descriptor, or -1. */
static inline int watchpoint_open(uintptr_t address, bool sees_loads)
{
    struct perf_event_attr wanted = {.type = PERF_TYPE_BREAKPOINT,
                                     .size = sizeof(wanted),
                                     .sample_period = 1,
                                     .bp_type = sees_loads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W,
                                     .bp_addr = address,
                                     .bp_len = HW_BREAKPOINT_LEN_1,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1,
                                     .remove_on_exec = 1,
                                     .sigtrap = 1};

    return (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline bool watchpoints_exist(void)
{
    static char unused;
    int watchpoint = watchpoint_open((uintptr_t)&unused, false);

    return watchpoint >= 0 && close(watchpoint) == 0;
}

#endif
