/* Correct programs that block SIGILL, or take it over, and then call trapped(). */
#include "cases.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* old programs still use them */

static volatile sig_atomic_t calls;
static sigset_t all;
static sem_t done;

static __attribute__((noinline)) void trapped(void)
{
    calls++;
}

static void on_signal(int number)
{
    (void)number;
    trapped(); /* NOLINT(bugprone-signal-handler): it only counts */
}

/* Leaves a signal pending, and gives the mask that lets only that one through. */
static sigset_t raise_blocked(void)
{
    sigset_t others = all;

    sigdelset(&others, SIGUSR1);
    signal(SIGUSR1, on_signal);
    sighold(SIGUSR1);
    raise(SIGUSR1);
    return others;
}

static void waits_with_masks(void)
{
    sigset_t others = raise_blocked();

    sigsuspend(&others);
    raise(SIGUSR1);
    ppoll(NULL, 0, NULL, &others);
    raise(SIGUSR1);
    pselect(0, NULL, NULL, NULL, NULL, &others);
    raise(SIGUSR1);
    epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, -1, &others);
    require(calls == 4);
}

static void blocks_in_old_ways(void)
{
    sigset_t now;

    sighold(SIGILL);
    trapped();
    sigprocmask(SIG_BLOCK, NULL, &now);
    require(sigismember(&now, SIGILL));
    sigblock(~0);
    trapped();
    sigset(SIGILL, SIG_HOLD);
    trapped();
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(uint64_t));
    trapped();
}

static void sets_handlers_in_old_ways(void)
{
    sigignore(SIGILL);
    trapped();
    sigset(SIGILL, on_signal);
    trapped();
    sysv_signal(SIGILL, on_signal);
    trapped();
    raise(SIGILL);
    require(calls == 4);
}

static void *run_thread(void *unused)
{
    trapped();
    return unused;
}

static void on_timer(union sigval unused)
{
    (void)unused;
    trapped();
    sem_post(&done);
}

static void starts_masked_threads(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    pthread_attr_t attributes;
    pthread_t thread;
    timer_t timer;

    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    require(pthread_create(&thread, &attributes, run_thread, NULL) == 0);
    pthread_join(thread, NULL);
    sem_init(&done, 0, 0);
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    sem_wait(&done);
    require(calls == 2);
}

static void switches_context(void)
{
    ucontext_t here, there;

    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = payload, .ss_size = sizeof(payload)};
    there.uc_link = &here;
    there.uc_sigmask = all;
    makecontext(&there, trapped, 0);
    swapcontext(&here, &there);
    require(calls == 1);
}

static void moves_no_bytes(void)
{
    (void)!write(STDOUT_FILENO, "", 0);
    (void)!read(STDIN_FILENO, payload, 0);
}

static void hang_at_exit(void)
{
    MPI_Barrier(WORLD);
}

static void fails_and_hangs_at_exit(void)
{
    if (rank == 1) {
        atexit(hang_at_exit);
        exit(3);
    }
    puts("the input has no mesh");
    receive_from(1, 0, WORLD);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(waits_with_masks),          CASE(blocks_in_old_ways),
                                   CASE(sets_handlers_in_old_ways), CASE(starts_masked_threads),
                                   CASE(switches_context),          CASE(moves_no_bytes),
                                   CASE(fails_and_hangs_at_exit)};

    sigfillset(&all);
    return RUN_CASES(cases);
}
