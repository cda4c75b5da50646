#include "runner/base/interrupts.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
    interruption = number;
}

void interrupts_catch(void)
{
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};
    struct sigaction hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) { /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
    }
    /* Both are reported as errors of the write that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int interrupted_by(void)
{
    return interruption;
}
