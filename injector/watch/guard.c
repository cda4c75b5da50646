#include "injector/watch/guard.h"

#include "arch/arch.h"
#include "injector/runtime/signals.h"
#include "injector/runtime/thread.h"
#include "injector/runtime/trace.h"
#include "injector/watch/budget.h"
#include "injector/watch/pages.h"
#include "injector/watch/system_calls.h"
#include "injector/watch/touches.h"
#include "protocol/watching.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The program's own handlers run on it too. */
enum { STACK_SIZE = 8 << 20, RESTORER_SIZE = 16, SIGNAL_OF_DISPATCH = 2, LOOKS_AT_OTHERS = 500 };

/* The longest that a new thread waits for the others to be idle. */
#define HEAD_START (50 * MILLISECOND)

/* It lies above the thread's alternate stack, where no page is denied. */
typedef struct {
    volatile char selector; /* the kernel reads it at each system call */
    bool diverts;           /* what that is to say outside handlers */
    bool is_blind;
    uint32_t traps_left;
    uint64_t grant; /* the value of `grants` when it last got some */
    /* Without keys: what it needs now, and what it will need when the present handler returns. */
    stance_t stance, later_stance;
} guard_t;

static _Thread_local guard_t *own;
static _Thread_local bool is_lifted, is_secondary;
static bool by_keys, by_pages;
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

static void take_stance(guard_t *guard, stance_t stance)
{
    if (by_pages && pages_take_stance(&guard->stance, stance)) {
        atomic_fetch_add_explicit(&lapses, 1, memory_order_relaxed);
    }
}

/* A handler starts with no rights, so not even the thread's own variables may come first. The low
 * bit of the state says whether it was diverting. The others keep the later stance of any handler
 * that this one interrupts. */
static unsigned enter_handler(void)
{
    if (by_keys) {
        arch_set_rights(regions_key_mask, 0);
    }
    if (!own) {
        return 0;
    }

    unsigned state = 2 * own->later_stance + (own->selector != SYSCALL_DISPATCH_FILTER_ALLOW);

    own->selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    own->later_stance = own->stance;
    take_stance(own, STANCE_OPEN);
    return state;
}

static void leave_handler(unsigned state)
{
    guard_t *guard = own;

    if (guard) {
        stance_t stance = guard->later_stance;

        guard->selector = SYSCALL_DISPATCH_FILTER_ALLOW;
        guard->later_stance = state / 2;
        take_stance(guard, stance);
        /* Closed pages and system calls that go straight to the kernel must never meet. */
        guard->selector = state % 2 && (guard->diverts || stance != STANCE_OPEN)
                              ? SYSCALL_DISPATCH_FILTER_BLOCK
                              : SYSCALL_DISPATCH_FILTER_ALLOW;
    }
}

/* It gets no traps from calls of its own. */
static bool is_bystander(void)
{
    return !thread_state.is_caller || thread_state.is_service;
}

static bool is_guarded(void)
{
    return own && own->diverts && own->traps_left && !is_lifted && !thread_state.is_service;
}

static void resume(ucontext_t *context, bool is_step)
{
    bool is_denied = is_guarded() && !is_step;

    arch_set_stepping(context, is_step);
    if (by_keys) {
        arch_resume_with_rights(context, regions_key_mask, is_denied ? regions_denial : 0);
    } else if (own) {
        own->later_stance = is_denied ? STANCE_WATCHED : STANCE_OPEN;
    }
}

/* Pages are opened and closed only in a handler, since the thread's own stack may be among them. */
static void pass_through_handler(void)
{
    own->selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    arch_system_call(SYS_getpid, 0, 0, 0, 0);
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

/* A fault that is not due to a closed page comes again in the step, when all are open. The kernel
 * reads a page's key only after the fault, and by then another thread may have set it back to 0. */
static bool is_denial(const siginfo_t *information)
{
    return by_keys ? information->si_code == SEGV_PKUERR &&
                         (!information->si_pkey || regions_key_mask >> 2 * information->si_pkey & 1)
                   : information->si_code == SEGV_ACCERR && own && own->later_stance != STANCE_OPEN;
}

static bool on_denial(const siginfo_t *information, ucontext_t *context)
{
    int error = errno;

    if (!is_denial(information)) {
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

/* The other threads stay watched while this one waits. Returns whether the call was made. */
static bool wait_as_idle(ucontext_t *context, long number)
{
    guard_t *guard = own;

    take_stance(guard, STANCE_IDLE);

    long result = arch_make_system_call(context, number);
    take_stance(guard, STANCE_OPEN);
    return result != -EFAULT;
}

static void make_system_call(ucontext_t *context, long number)
{
    uintptr_t start = arch_system_argument(context, 0), size = arch_system_argument(context, 1);

    if (number == SYS_munmap || number == SYS_mremap || number == SYS_mprotect ||
        number == SYS_pkey_mprotect) {
        regions_void_pages(start, start + size);
    }
    if (by_pages && system_call_outlasts_itself(number)) {
        pages_join(); /* for the kernel, which needs them open for good */
    }
    if (!by_pages || !system_call_only_waits(number) || !wait_as_idle(context, number)) {
        arch_make_system_call(context, number);
    }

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

    /* Without keys, a thread that is no longer diverted keeps the pages open for all. */
    bool must_divert = by_pages && is_bystander();

    /* A site whose turn it is gets traps even in debt, so pass_through_handler() must not end them.
     */
    bool saves_time = !must_divert && number != SYS_getpid && budget_is_overdrawn();

    if (system_call_needs_own_context(number, context) || saves_time) {
        own->diverts = false;
        arch_repeat_system_call(context, number);
    } else {
        make_system_call(context, number);
    }
    if (!must_divert || (regions_count() && !thread_state.is_service)) {
        budget_spend_trap();
    }

    /* A thread that never calls MPI gets new traps when another has. */
    if (own->grant != grants && is_bystander()) {
        own->grant = grants;
        own->traps_left = budget_grant_traps(0);
    }
    resume(context, false);
    if (thread_state.is_service) {
        own->later_stance = own->diverts ? STANCE_IDLE : STANCE_OPEN;
    } else if (!is_lifted) {
        set_blind(!is_guarded());
    }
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
    regions_exempt_thread(&own, false);
    if (by_pages) {
        pages_leave();
    }
}

static COLD void begin_thread(void)
{
    char *stack = mmap(NULL, STACK_SIZE + sizeof(guard_t), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (stack != MAP_FAILED && REAL(sigaltstack)(&(stack_t){stack, 0, STACK_SIZE}, NULL) == 0) {
        if (by_pages) {
            pages_join();
        }
        own = (guard_t *)(stack + STACK_SIZE);
        own->traps_left = budget_grant_traps((uintptr_t)stack);
        regions_exempt_thread(&own, true);
        signals_unblock_traps(); /* glibc's own threads block all */
        ask_for_diversion(&own->selector);
        pthread_setspecific(at_thread_end, own);
    }
}

/* Ours stays, since the program's may be too small, or on a page that gets a key. */
EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
    return REAL(sigaltstack)(own ? NULL : stack, old);
}

static bool takes_part(void)
{
    return by_pages || (by_keys && !thread_state.is_service);
}

/* A stack that grew from a closed page would pass that protection on to its new pages. */
static __attribute__((noinline)) void grow_stack(void)
{
    volatile char below[2 * PAGE];

    below[0] = 0;
    (void)below;
}

void guard_prepare(void)
{
    if (takes_part() && !own) {
        begin_thread();
    }
    grow_stack();
}

/* While another thread takes a step, the pages are open for this one too. So it lets its maker get
 * to a wait first. */
void guard_begin_thread(void)
{
    is_secondary = true;
    if (!by_pages) {
        return;
    }
    guard_prepare();
    if (own && !thread_state.is_service && regions_count() && !budget_is_overdrawn()) {
        uint64_t began = clock_now();

        take_stance(own, STANCE_IDLE);
        while (!pages_are_quiet() && clock_now() - began < HEAD_START) {
            clock_sleep(HEAD_START / LOOKS_AT_OTHERS);
        }
        take_stance(own, STANCE_OPEN);
        budget_spend(clock_now() - began);
    }
}

/* A child has no diversion, and so must have all rights for good. */
static void end_in_child(void)
{
    guard_lift();
    own = NULL;
    by_keys = by_pages = false;
}

bool guard_start(watch_means_t means)
{
    static const signal_relay_t relay = {enter_handler, leave_handler};
    struct sigaction installed;

    if (!system_calls_can_be_diverted() || !regions_start(means)) {
        return false;
    }
    by_keys = means == WATCH_BY_KEYS;
    by_pages = !by_keys;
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
    if (by_keys) {
        arch_set_rights(regions_key_mask, 0);
    }

    bool was_outside = !is_lifted;
    is_lifted = true;
    if (own) {
        own->diverts = false;
        while (own->stance != STANCE_OPEN) {
            pass_through_handler();
        }
        divert(false);
    }
    return was_outside;
}

uint64_t guard_lapses(void)
{
    return RELAXED(lapses);
}

void guard_restore(uint64_t site)
{
    bool is_needed = takes_part() && (regions_count() || program_has_threads ||
                                      (by_pages && is_secondary && is_bystander()));

    if (is_needed && !own) {
        begin_thread();
    }
    is_lifted = false;
    if (!own) {
        return;
    }
    if (site && regions_count()) {
        own->traps_left = budget_grant_traps(site);
        grants++;
    }
    own->diverts = is_needed && (own->traps_left || is_bystander());
    set_blind(is_needed && !is_guarded() && !thread_state.is_service);
    if (own->diverts && by_keys) {
        uint32_t rights = is_guarded() ? regions_denial : 0;

        divert(true);
        arch_set_rights(regions_key_mask, rights);
    } else if (own->diverts) {
        own->traps_left -= own->traps_left > 0; /* it costs as much as one */
        pass_through_handler();
    }
}
