#include "injector/watch/system_calls.h"

#include "arch/arch.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

bool system_call_needs_own_context(long number, const ucontext_t *context)
{
    switch (number) {
#ifdef SYS_vfork
    case SYS_fork:
    case SYS_vfork:
    case SYS_arch_prctl:
#endif
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_execveat:
    case SYS_rt_sigreturn:
    case SYS_exit:
    case SYS_exit_group:
    case SYS_pkey_alloc:
    case SYS_sigaltstack:
        return true;
    default:
        return number == SYS_prctl &&
               arch_system_argument(context, 0) == PR_SET_SYSCALL_USER_DISPATCH;
    }
}

bool system_call_only_waits(long number)
{
    switch (number) {
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_sched_yield:
        return true;
    default:
        return false;
    }
}

bool system_call_outlasts_itself(long number)
{
    return number == SYS_io_submit || number == SYS_io_uring_enter;
}
