#include "injector/places/signals.h"

#include "injector/runtime/symbols.h"

#include <signal.h>

static bool (*_Atomic handle_trap)(ucontext_t *context);
static bool is_reserved;
static struct sigaction programs;

static void on_sigill(int number, siginfo_t *information, void *context)
{
    if (information->si_code > 0 && handle_trap(context)) {
        return;
    }
    if (programs.sa_handler == SIG_DFL || programs.sa_handler == SIG_IGN) {
        REAL(sigaction)(number, &programs, NULL);
        raise(number);
    } else if (programs.sa_flags & SA_SIGINFO) {
        programs.sa_sigaction(number, information, context);
    } else {
        programs.sa_handler(number);
    }
}

void signals_reserve(void)
{
    sigset_t set;

    is_reserved = true;
    sigemptyset(&set);
    sigaddset(&set, SIGILL);
    REAL(pthread_sigmask)(SIG_UNBLOCK, &set, NULL);
}

void signals_take_over(bool (*is_trap)(ucontext_t *context))
{
    if (!atomic_exchange(&handle_trap, is_trap)) {
        signals_reserve();
        REAL(sigaction)
        (SIGILL,
         &(struct sigaction){.sa_sigaction = on_sigill, .sa_flags = SA_SIGINFO | SA_NODEFER},
         &programs);
    }
}

EXPORT int sigaction(int number, const struct sigaction *restrict action,
                     struct sigaction *restrict old)
{
    struct sigaction own;

    if (is_reserved && action) {
        own = *action;
        sigdelset(&own.sa_mask, SIGILL);
        action = &own;
    }
    if (number != SIGILL || !handle_trap) {
        return REAL(sigaction)(number, action, old);
    }
    if (old) {
        *old = programs;
    }
    programs = action ? *action : programs;
    return 0;
}

#define MASKING(name)                                                                              \
    EXPORT int name(int how, const sigset_t *restrict set, sigset_t *restrict old)                 \
    {                                                                                              \
        sigset_t own;                                                                              \
                                                                                                   \
        if (is_reserved && set && how != SIG_UNBLOCK) {                                            \
            own = *set;                                                                            \
            sigdelset(&own, SIGILL);                                                               \
            set = &own;                                                                            \
        }                                                                                          \
        return REAL(name)(how, set, old);                                                          \
    }

MASKING(sigprocmask)
MASKING(pthread_sigmask)
