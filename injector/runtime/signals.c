#include "injector/runtime/signals.h"

#include "injector/runtime/symbols.h"

#include <stddef.h>
#include <stdint.h>

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static void (*handle_fatal)(int number);
static signal_taker_t *_Atomic takers[NSIG];
static const signal_relay_t *relay;
static uint64_t reserved; /* as the first word of a sigset_t */

/* What the program takes each signal to be, where the kernel has dispatch() for it. */
static struct sigaction programs[NSIG];
static _Thread_local uint64_t seem_blocked;

static uint64_t bit_of(int number)
{
    return number > 0 && number < NSIG ? UINT64_C(1) << (number - 1) : 0;
}

static uint64_t *bits_of(const sigset_t *set)
{
    return (uint64_t *)set;
}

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

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Does what the kernel would have done with the program's own action. */
static void pass_on(int number, siginfo_t *information, void *context)
{
    struct sigaction action = programs[number];
    sigset_t room;

    if (has_handler(&action)) {
        programs[number].sa_handler = action.sa_flags & SA_RESETHAND ? SIG_DFL : action.sa_handler;
        if (takers[number]) {
            *bits_of(&action.sa_mask) |= *bits_of(&((ucontext_t *)context)->uc_sigmask);
            REAL(pthread_sigmask)
            (SIG_SETMASK, signals_allowing_traps(&action.sa_mask, &room), NULL);
        }
        action.sa_sigaction(number, information, context); /* a plain handler ignores the rest */
    } else if (takers[number] && (action.sa_handler == SIG_DFL || information->si_code > 0)) {
        die_of(number);
    }
}

static void dispatch(int number, siginfo_t *information, void *context)
{
    unsigned state = relay ? relay->enter() : 0;
    signal_taker_t *taker = takers[number];

    if (!taker || information->si_code <= 0 || !taker(information, context)) {
        pass_on(number, information, context);
    }
    if (relay) {
        relay->leave(state);
    }
}

const sigset_t *signals_allowing_traps(const sigset_t *mask, sigset_t *room)
{
    if (!reserved || !mask) {
        return mask;
    }
    *room = *mask;
    *bits_of(room) &= ~reserved;
    return room;
}

void signals_unblock_traps(void)
{
    sigset_t set, before;

    if (reserved) {
        sigemptyset(&set);
        *bits_of(&set) = reserved;
        REAL(pthread_sigmask)(SIG_UNBLOCK, &set, &before);
        seem_blocked |= *bits_of(&before) & reserved;
    }
}

static int install_dispatch(int number, struct sigaction action)
{
    action.sa_sigaction = dispatch;
    action.sa_flags |= SA_SIGINFO | (relay ? SA_ONSTACK : 0);
    *bits_of(&action.sa_mask) &= ~reserved;
    return REAL(sigaction)(number, &action, NULL);
}

/* The constructors of libraries have run before ours, and may have set handlers. */
static void install_again(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;

        if (!takers[number] && sigaction(number, NULL, &action) == 0 && has_handler(&action)) {
            sigaction(number, &action, NULL);
        }
    }
}

void signals_reserve(int number)
{
    bool is_new = !(reserved & bit_of(number));

    reserved |= bit_of(number);
    signals_unblock_traps();
    if (is_new) {
        install_again();
    }
}

void signals_relay(const signal_relay_t *hooks)
{
    relay = hooks;
    install_again();
}

void signals_take_over(int number, signal_taker_t *taker)
{
    if (!takers[number]) {
        signals_reserve(number);
        sigaction(number, NULL, &programs[number]);
        takers[number] = taker;

        /* A handler that jumped out of a taker would leave its locks held. The others may wait
         * long. */
        struct sigaction action = {.sa_flags = SA_NODEFER | SA_RESTART};
        *bits_of(&action.sa_mask) = number == SIGSEGV || number == SIGTRAP ? UINT64_MAX : 0;
        install_dispatch(number, action);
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
    if (!bit_of(number) || (!reserved && !relay)) {
        return REAL(sigaction)(number, action ? &own : NULL, old);
    }

    struct sigaction present;
    int result = REAL(sigaction)(number, NULL, &present);

    present = result == 0 && present.sa_sigaction == dispatch ? programs[number] : present;
    if (result == 0 && action && (takers[number] || (relay && has_handler(&own)))) {
        programs[number] = own;
        result = takers[number] ? 0 : install_dispatch(number, own);
    } else if (result == 0 && action) {
        *bits_of(&own.sa_mask) &= ~reserved;
        result = REAL(sigaction)(number, &own, NULL);
    }
    if (result == 0 && old) {
        *old = present;
    }
    return result;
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
        struct sigaction present = {0};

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
        if ((!is_fatal(number) && !relay) || handler == SIG_ERR) {                                 \
            return NEXT(name)(number, handler);                                                    \
        }                                                                                          \
        struct sigaction action = {.sa_handler = handler, .sa_flags = (flags)};                    \
        return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;                   \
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
    if (!(reserved & bit_of(number)) && (!relay || handler == SIG_HOLD)) {
        return NEXT(sigset)(number, handler);
    }

    struct sigaction action = {.sa_handler = handler}, old = {0};
    bool seemed_blocked = seem_blocked & bit_of(number);

    seem_blocked = (seem_blocked & ~bit_of(number)) | (handler == SIG_HOLD ? bit_of(number) : 0);
    sigaction(number, handler == SIG_HOLD ? NULL : &action, &old);
    return seemed_blocked ? SIG_HOLD : old.sa_handler;
}

#define MASKING(name)                                                                              \
    EXPORT int name(int how, const sigset_t *restrict set, sigset_t *restrict old)                 \
    {                                                                                              \
        sigset_t room;                                                                             \
        uint64_t named = set ? *bits_of(set) & reserved : 0;                                       \
        int result =                                                                               \
            REAL(name)(how, how == SIG_UNBLOCK ? set : signals_allowing_traps(set, &room), old);   \
                                                                                                   \
        if (result == 0 && old) {                                                                  \
            *bits_of(old) |= seem_blocked;                                                         \
        }                                                                                          \
        if (result == 0 && set) {                                                                  \
            seem_blocked = how == SIG_SETMASK ? named                                              \
                           : how == SIG_BLOCK ? seem_blocked | named                               \
                                              : seem_blocked & ~named;                             \
        }                                                                                          \
        return result;                                                                             \
    }

MASKING(sigprocmask)
MASKING(pthread_sigmask)
