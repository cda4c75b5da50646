/* What watched memory needs from the kernel. `chaos doctor` tries what a rank would. */
#ifndef CHAOS_PROTOCOL_WATCHING_H
#define CHAOS_PROTOCOL_WATCHING_H

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline bool system_calls_can_be_diverted(void)
{
    return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0) == 0;
}

/* A peer must still get at a closed page. It can through /proc, unless the kernel forbids that, but
 * not through the drivers of XPMEM or KNEM. */
static inline bool pages_may_close(void)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long memory = syscall(SYS_openat, AT_FDCWD, "/proc/self/mem", O_RDWR | O_CLOEXEC);
    bool is_forced = syscall(SYS_pwrite64, memory, "", 1, page) == 1;

    syscall(SYS_close, memory);
    munmap(page, 1);
    return is_forced && access("/dev/xpmem", F_OK) != 0 && access("/dev/knem", F_OK) != 0;
}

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
