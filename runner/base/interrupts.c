#include "runner/base/interrupts.h"

#include "protocol/board.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t interruption;
static uint64_t deadline = FOREVER;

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

void interrupts_set_deadline(uint64_t time)
{
    deadline = time;
}

uint64_t interrupts_deadline(void)
{
    return deadline;
}

bool must_stop(void)
{
    return interruption || clock_now() >= deadline;
}
