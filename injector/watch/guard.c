#include "injector/watch/guard.h"

#include "arch/arch.h"
#include "injector/runtime/signals.h"
#include "injector/runtime/thread.h"
#include "injector/runtime/trace.h"
#include "injector/watch/budget.h"
#include "injector/watch/touches.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The program's own handlers run on it too. */
enum { STACK_SIZE = 8 << 20, RESTORER_SIZE = 16, SIGNAL_OF_DISPATCH = 2 };

/* It lies above the thread's alternate stack, where no page gets a key. */
typedef struct {
    volatile char selector; /* the kernel reads it at each system call */
    bool diverts;           /* what that is to say outside handlers */
    bool is_blind;
    uint32_t traps_left;
    uint64_t grant; /* the value of `grants` when it last got some */
} guard_t;

static _Thread_local guard_t *own;
static _Thread_local bool is_lifted;
static _Atomic uint64_t grants, lapses;
static pthread_key_t at_thread_end;
static uintptr_t restorer; /* the one place whose system calls are never diverted */

static void set_blind(bool is_blind)
{
    if (is_blind) {
        atomic_fetch_add_explicit(&lapses, 1, memory_order_relaxed);
    }
    if (own->is_blind != is_blind) {
        own->is_blind = is_blind;
        trace_count_blind_spot(is_blind ? 1 : -1);
    }
}

static void divert(bool diverts)
{
    own->diverts = diverts;
    own->selector = diverts ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
}

/* A handler starts with no rights, so not even the thread's own variables may come first. */
static bool enter_handler(void)
{
    arch_set_rights(regions_key_mask, 0);

    bool was_diverting = own && own->selector;
    if (own) {
        own->selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    }
    return was_diverting;
}

static void leave_handler(bool was_diverting)
{
    if (own) {
        own->selector = was_diverting && own->diverts ? SYSCALL_DISPATCH_FILTER_BLOCK
                                                      : SYSCALL_DISPATCH_FILTER_ALLOW;
    }
}

static bool is_guarded(void)
{
    return own && own->diverts && own->traps_left && !is_lifted;
}

static void resume(ucontext_t *context, bool is_step)
{
    arch_set_stepping(context, is_step);
    arch_resume_with_rights(context, regions_key_mask,
                            is_guarded() && !is_step ? regions_denial : 0);
}

static void judge(ucontext_t *context, uintptr_t address)
{
    uintptr_t code = arch_position(context);
    arch_copy_t copy;
    bool is_copy = arch_is_at_copy(context, &copy);

    if (is_copy) {
        touches_judge(&(touch_t){copy.from, copy.from ? copy.size : 0, code, false, false});
        touches_judge(&(touch_t){copy.to, copy.size, code, true, false});
        arch_run_copy(context, &copy);
    } else if (!arch_is_at_fence(context)) {
        touches_judge(
            &(touch_t){address, 0, code, arch_was_store(context), arch_is_at_return(context)});
    }
    budget_spend_trap();
    set_blind(--own->traps_left == 0);
    resume(context, !is_copy && is_guarded());
}

static bool on_denial(const siginfo_t *information, ucontext_t *context)
{
    int error = errno;

    if (information->si_code != SEGV_PKUERR ||
        !(regions_key_mask >> 2 * information->si_pkey & 1)) {
        return false;
    }
    if (is_guarded()) {
        judge(context, (uintptr_t)information->si_addr);
    } else {
        resume(context, false);
    }
    errno = error;
    return true;
}

static bool on_step(const siginfo_t *information, ucontext_t *context)
{
    if (information->si_code == TRAP_TRACE) {
        resume(context, false);
    }
    return information->si_code == TRAP_TRACE;
}

/* These need the thread's own stack or registers, or may not return. */
static bool needs_own_context(long number)
{
    static const long numbers[] = {
        SYS_clone, SYS_clone3,     SYS_execve,     SYS_execveat, SYS_rt_sigreturn,
        SYS_exit,  SYS_exit_group, SYS_pkey_alloc, SYS_prctl,    SYS_sigaltstack,
#ifdef SYS_vfork
        SYS_fork,  SYS_vfork,      SYS_arch_prctl
#endif
    };
    bool needs = false;

    for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++) {
        needs = needs || numbers[i] == number;
    }
    return needs;
}

static void make_system_call(ucontext_t *context, long number)
{
    uintptr_t start = arch_system_argument(context, 0), size = arch_system_argument(context, 1);

    if (number == SYS_munmap || number == SYS_mremap || number == SYS_mprotect ||
        number == SYS_pkey_mprotect) {
        regions_void_pages(start, start + size);
    }
    arch_make_system_call(context, number);

    /* The end of this handler puts back the mask that the context has. */
    if (number == SYS_rt_sigprocmask) {
        signals_unblock_traps();

        syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &context->uc_sigmask, sizeof(uint64_t));
    }
}

static bool on_system_call(const siginfo_t *information, ucontext_t *context)
{
    long number = information->si_syscall;
    int error = errno;

    if (information->si_code != SIGNAL_OF_DISPATCH || !own) {
        return false;
    }
    if (needs_own_context(number) || budget_is_overdrawn()) {
        own->diverts = false;
        arch_repeat_system_call(context, number);
    } else {
        make_system_call(context, number);
    }
    budget_spend_trap();

    /* A thread that never calls MPI gets new traps when another has. */
    if (own->grant != grants && !thread_state.is_caller) {
        own->grant = grants;
        own->traps_left = budget_grant_traps(0);
    }
    set_blind(!is_guarded());
    resume(context, false);
    errno = error;
    return true;
}

static bool ask_for_diversion(const volatile char *selector)
{
    return prctl(PR_SET_SYSCALL_USER_DISPATCH, selector ? PR_SYS_DISPATCH_ON : PR_SYS_DISPATCH_OFF,
                 selector ? restorer : 0, selector ? RESTORER_SIZE : 0, selector) == 0;
}

static void end_thread(void *unused)
{
    char *stack = (char *)own - STACK_SIZE;

    (void)unused;
    guard_lift();
    set_blind(false);
    ask_for_diversion(NULL);
    own = NULL;
    REAL(sigaltstack)(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(stack, STACK_SIZE + sizeof(guard_t));
    regions_exempt_thread(false);
}

static COLD void begin_thread(void)
{
    char *stack = mmap(NULL, STACK_SIZE + sizeof(guard_t), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (stack != MAP_FAILED && REAL(sigaltstack)(&(stack_t){stack, 0, STACK_SIZE}, NULL) == 0) {
        own = (guard_t *)(stack + STACK_SIZE);
        own->traps_left = budget_grant_traps((uintptr_t)stack);
        regions_exempt_thread(true);
        ask_for_diversion(&own->selector);
        pthread_setspecific(at_thread_end, own);
    }
}

/* Ours stays, since the program's may be too small, or on a page that gets a key. */
EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    return REAL(sigaltstack)(own ? NULL : stack, old);
}

void guard_prepare(void)
{
    if (regions_key_mask && !own && !thread_state.is_service) {
        begin_thread();
    }
}

/* A child has no diversion, and so must have all rights for good. */
static void end_in_child(void)
{
    guard_lift();
    own = NULL;
}

bool guard_start(void)
{
    static const signal_relay_t relay = {enter_handler, leave_handler};
    struct sigaction installed;

    if (!ask_for_diversion(NULL) || !regions_take_keys()) {
        return false;
    }
    pthread_key_create(&at_thread_end, end_thread);
    pthread_atfork(NULL, NULL, end_in_child);
    signals_relay(&relay);
    signals_take_over(SIGSEGV, on_denial);
    signals_take_over(SIGTRAP, on_step);
    signals_take_over(SIGSYS, on_system_call);
    REAL(sigaction)(SIGSYS, NULL, &installed);
    restorer = (uintptr_t)installed.sa_restorer;
    trace_count_blind_spot(-1);
    return true;
}

bool guard_lift(void)
{
    if (regions_key_mask) {
        arch_set_rights(regions_key_mask, 0);
    }
    if (own) {
        divert(false);
    }

    bool was_outside = !is_lifted;
    is_lifted = true;
    return was_outside;
}

bool guard_is_lifted(void)
{
    return is_lifted;
}

uint64_t guard_lapses(void)
{
    return RELAXED(lapses);
}

void guard_restore(uint64_t site)
{
    bool is_needed =
        regions_key_mask && !thread_state.is_service && (regions_count() || program_has_threads);

    if (is_needed) {
        guard_prepare();
    }
    is_lifted = false;
    if (!own) {
        return;
    }
    if (site && regions_count()) {
        own->traps_left = budget_grant_traps(site);
        grants++;
    }
    own->diverts = is_needed && (own->traps_left || !thread_state.is_caller);
    set_blind(is_needed && !is_guarded());
    if (own->diverts) {
        uint32_t rights = is_guarded() ? regions_denial : 0;

        divert(true);
        arch_set_rights(regions_key_mask, rights);
    }
}
