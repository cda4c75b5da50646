/* The wrappers of glibc's other ways to block signals. Each leaves out those that traps need:
 * a trap that is hit with its signal blocked kills the process. */
#include "injector/runtime/signals.h"
#include "injector/runtime/symbols.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WITH_MASK(name, parameters, arguments)                                                     \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        sigset_t room;                                                                             \
                                                                                                   \
        mask = signals_allowing_traps(mask, &room);                                                \
        return NEXT(name)(UNPACK arguments);                                                       \
    }

/* clang-format off */
WITH_MASK(sigsuspend, (const sigset_t *mask), (mask))
WITH_MASK(__sigsuspend, (const sigset_t *mask), (mask))
WITH_MASK(pselect, (int count, void *in, void *out, void *errors, const void *time, const sigset_t *mask),
          (count, in, out, errors, time, mask))
WITH_MASK(ppoll, (void *files, size_t count, const void *time, const sigset_t *mask), (files, count, time, mask))
WITH_MASK(__ppoll_chk, (void *files, size_t count, const void *time, const sigset_t *mask, size_t size),
          (files, count, time, mask, size))
WITH_MASK(epoll_pwait, (int file, void *events, int count, int time, const sigset_t *mask),
          (file, events, count, time, mask))
WITH_MASK(epoll_pwait2, (int file, void *events, int count, const void *time, const sigset_t *mask),
          (file, events, count, time, mask))
WITH_MASK(pthread_attr_setsigmask_np, (pthread_attr_t *attributes, const sigset_t *mask), (attributes, mask))
/* clang-format on */

/* These return with the signal blocked, so it is enough to unblock it again. */
#define BLOCKING(name)                                                                             \
    WRAPPER(int, name, (int signals))                                                              \
    {                                                                                              \
        int result = NEXT(name)(signals);                                                          \
                                                                                                   \
        signals_unblock_traps();                                                                   \
        return result;                                                                             \
    }

BLOCKING(sighold)
BLOCKING(sigblock)
BLOCKING(sigsetmask)

/* BSD's form takes a mask of one bit for each signal. */
static int bits_allowing_traps(int bits)
{
    sigset_t all, room;

    sigfillset(&all);
    int allowed;
    memcpy(&allowed, signals_allowing_traps(&all, &room), sizeof(allowed));
    return bits & allowed;
}

WRAPPER(int, sigpause, (int bits))
{
    return NEXT(sigpause)(bits_allowing_traps(bits));
}

WRAPPER(int, __sigpause, (int signal_or_bits, int is_signal))
{
    return NEXT(__sigpause)(is_signal ? signal_or_bits : bits_allowing_traps(signal_or_bits),
                            is_signal);
}

/* A context holds pointers into itself, so it is changed where it is. */
static ucontext_t *context_allowing_traps(ucontext_t *context)
{
    sigset_t room;

    const sigset_t *allowed = signals_allowing_traps(&context->uc_sigmask, &room);

    if (memcmp(allowed, &context->uc_sigmask, sizeof(room)) != 0) {
        context->uc_sigmask = *allowed;
    }
    return context;
}

WRAPPER(int, setcontext, (ucontext_t * context))
{
    return NEXT(setcontext)(context_allowing_traps(context));
}

WRAPPER(int, swapcontext, (ucontext_t * saved, ucontext_t *context))
{
    return NEXT(swapcontext)(saved, context_allowing_traps(context));
}

typedef struct {
    void (*function)(union sigval value);
    union sigval value;
} notice_t;

static void notify(union sigval value)
{
    const notice_t *notice = value.sival_ptr;

    signals_unblock_traps();
    notice->function(notice->value);
}

/* glibc runs the function of a SIGEV_THREAD timer with every signal blocked. The notice is never
 * freed, since a thread may start with it after the timer has been deleted. */
WRAPPER(int, timer_create, (clockid_t clock, const struct sigevent *event, timer_t *timer))
{
    sigset_t all, room;

    sigfillset(&all);

    notice_t *notice =
        event && event->sigev_notify == SIGEV_THREAD && signals_allowing_traps(&all, &room) != &all
            ? malloc(sizeof(*notice))
            : NULL;
    struct sigevent own;

    if (notice) {
        *notice = (notice_t){event->sigev_notify_function, event->sigev_value};
        own = *event;
        own.sigev_notify_function = notify;
        own.sigev_value.sival_ptr = notice;
    }
    return NEXT(timer_create)(clock, notice ? &own : event, timer);
}
