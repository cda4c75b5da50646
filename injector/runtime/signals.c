#include "injector/runtime/signals.h"

#include "injector/runtime/symbols.h"

#include <stddef.h>

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static void (*handle_fatal)(int number);
static bool (*_Atomic handle_trap)(ucontext_t *context);
static bool is_reserved;

/* What the program takes SIGILL to be. */
static struct sigaction programs;
static _Thread_local bool seems_blocked;

static void die_of(int number)
{
    REAL(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

static void on_fatal_signal(int number, siginfo_t *information, void *context)
{
    (void)information, (void)context;
    handle_fatal(number);
    die_of(number);
}

static void on_sigill(int number, siginfo_t *information, void *context)
{
    bool is_fault = information->si_code > 0;

    if (is_fault && handle_trap(context)) {
        return;
    }

    struct sigaction action = programs;
    sigset_t room;

    if (action.sa_handler == SIG_DFL || (is_fault && action.sa_handler == SIG_IGN)) {
        die_of(number);
    } else if (action.sa_handler != SIG_IGN) {
        programs.sa_handler = action.sa_flags & SA_RESETHAND ? SIG_DFL : programs.sa_handler;
        REAL(pthread_sigmask)(SIG_BLOCK, signals_allowing_traps(&action.sa_mask, &room), NULL);
        action.sa_sigaction(number, information, context); /* a plain handler ignores the rest */
    }
}

const sigset_t *signals_allowing_traps(const sigset_t *mask, sigset_t *room)
{
    if (!is_reserved || !mask) {
        return mask;
    }
    *room = *mask;
    sigdelset(room, SIGILL);
    return room;
}

void signals_unblock_traps(void)
{
    sigset_t set, before;

    if (is_reserved) {
        sigemptyset(&set);
        sigaddset(&set, SIGILL);
        REAL(pthread_sigmask)(SIG_UNBLOCK, &set, &before);
        seems_blocked = seems_blocked || sigismember(&before, SIGILL);
    }
}

void signals_reserve(void)
{
    bool was_reserved = is_reserved;

    is_reserved = true;
    signals_unblock_traps();
    /* The constructors of libraries have run before ours, and may have set handlers. */
    for (int number = 1; number < NSIG && !was_reserved; number++) {
        struct sigaction action;

        if (REAL(sigaction)(number, NULL, &action) == 0 && sigismember(&action.sa_mask, SIGILL)) {
            sigdelset(&action.sa_mask, SIGILL);
            REAL(sigaction)(number, &action, NULL);
        }
    }
}

void signals_take_over(bool (*is_trap)(ucontext_t *context))
{
    if (!atomic_exchange(&handle_trap, is_trap)) {
        struct sigaction ours = {.sa_sigaction = on_sigill,
                                 .sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART};

        signals_reserve();
        REAL(sigaction)(SIGILL, &ours, &programs);
    }
}

static bool is_fatal(int number)
{
    bool is = false;

    for (size_t i = 0; i < sizeof(fatal_signals) / sizeof(*fatal_signals); i++) {
        is = is || fatal_signals[i] == number;
    }
    return is;
}

EXPORT int sigaction(int number, const struct sigaction *restrict action,
                     struct sigaction *restrict old)
{
    struct sigaction own;

    if (action) {
        own = *action;
        /* A program's crash handler usually restores the default and raises again. */
        if (handle_fatal && is_fatal(number) && own.sa_handler == SIG_DFL) {
            own = (struct sigaction){.sa_sigaction = on_fatal_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK};
        }
    }
    if (number == SIGILL && handle_trap) {
        if (old) {
            *old = programs;
        }
        programs = action ? own : programs;
        return 0;
    }
    if (action && is_reserved) {
        sigdelset(&own.sa_mask, SIGILL);
    }
    return REAL(sigaction)(number, action ? &own : NULL, old);
}

void signals_catch_fatal(void (*on_fatal)(int number))
{
    static char overflow_stack[64 * 1024];
    stack_t stack = {.ss_sp = overflow_stack, .ss_size = sizeof(overflow_stack)}, present_stack;

    handle_fatal = on_fatal;
    /* A stack of the program's own stays: its handlers may need that size. */
    if (sigaltstack(NULL, &present_stack) == 0 && (present_stack.ss_flags & SS_DISABLE)) {
        sigaltstack(&stack, NULL);
    }
    for (size_t i = 0; i < sizeof(fatal_signals) / sizeof(*fatal_signals); i++) {
        struct sigaction present;

        /* A handler of the program's own stays: it may mean to go on. */
        sigaction(fatal_signals[i], NULL, &present);
        if (present.sa_handler == SIG_DFL || symbol_is_in((void *)present.sa_handler, "libucs") ||
            symbol_is_in((void *)present.sa_handler, "libgfortran")) {
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        }
    }
}

/* glibc's other ways to set a handler reach the kernel without passing sigaction(). */
#define SETTING_HANDLER(name, flags)                                                               \
    WRAPPER(sighandler_t, name, (int number, sighandler_t handler))                                \
    {                                                                                              \
        struct sigaction old;                                                                      \
                                                                                                   \
        if (!is_fatal(number) || handler == SIG_ERR) {                                             \
            return NEXT(name)(number, handler);                                                    \
        }                                                                                          \
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = (flags)}, &old);  \
        return old.sa_handler;                                                                     \
    }

SETTING_HANDLER(signal, SA_RESTART)
SETTING_HANDLER(bsd_signal, SA_RESTART)
SETTING_HANDLER(ssignal, SA_RESTART)
SETTING_HANDLER(sysv_signal, (int)SA_RESETHAND | SA_NODEFER)
SETTING_HANDLER(__sysv_signal, (int)SA_RESETHAND | SA_NODEFER)

WRAPPER(int, __sigaction, (int number, const struct sigaction *action, struct sigaction *old))
{
    return sigaction(number, action, old);
}

WRAPPER(int, sigignore, (int number))
{
    return sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

WRAPPER(sighandler_t, sigset, (int number, sighandler_t handler))
{
    if (number != SIGILL || !is_reserved) {
        return NEXT(sigset)(number, handler);
    }

    struct sigaction action = {.sa_handler = handler}, old;
    bool seemed_blocked = seems_blocked;

    seems_blocked = handler == SIG_HOLD;
    sigaction(number, seems_blocked ? NULL : &action, &old);
    return seemed_blocked ? SIG_HOLD : old.sa_handler;
}

#define MASKING(name)                                                                              \
    EXPORT int name(int how, const sigset_t *restrict set, sigset_t *restrict old)                 \
    {                                                                                              \
        sigset_t room;                                                                             \
        bool is_named = is_reserved && set && sigismember(set, SIGILL);                            \
        int result =                                                                               \
            REAL(name)(how, how == SIG_UNBLOCK ? set : signals_allowing_traps(set, &room), old);   \
                                                                                                   \
        if (result == 0 && old && seems_blocked) {                                                 \
            sigaddset(old, SIGILL);                                                                \
        }                                                                                          \
        if (result == 0 && set && (is_named || how == SIG_SETMASK)) {                              \
            seems_blocked = is_named && how != SIG_UNBLOCK;                                        \
        }                                                                                          \
        return result;                                                                             \
    }

MASKING(sigprocmask)
MASKING(pthread_sigmask)
