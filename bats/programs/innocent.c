/* Correct programs, for 2 ranks, that an injector or a sweep could wrongly make fail. */
#include "cases.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

static atomic_bool is_up, is_done;

static void *progress_own_worker(void *unused)
{
    ucp_context_h context;
    ucp_worker_h worker;

    ucp_init(&(ucp_params_t){.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG},
             NULL, &context);
    ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker);
    for (is_up = true; !is_done;) {
        ucp_worker_progress(worker);
    }
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return unused;
}

static void has_own_worker(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, progress_own_worker, NULL);
    while (!is_up) {
    }
    for (int i = 0; i < 20; i++) {
        MPI_Barrier(WORLD);
    }
    is_done = true;
    pthread_join(thread, NULL);
}

/* The sender waits for the answer with no call that would progress its message. */
static void waits_outside_mpi(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        unlink("answer");
        send_to(1, 0, 5, WORLD);
        while (access("answer", F_OK) != 0) {
            usleep(1000);
        }
    } else {
        receive_from(0, 0, WORLD);
        close(open("answer", O_CREAT | O_WRONLY, 0600));
    }
}

static char signal_stack[1 << 18];

static void keeps_signal_stack(void)
{
    stack_t present;

    require(sigaltstack(NULL, &present) == 0 && present.ss_sp == signal_stack);
}

/* It refuses to overwrite its result. */
static void writes_once(void)
{
    require(rank != 0 || open("result", O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0);
    MPI_Barrier(WORLD);
}

/* Two runs in one directory would meet here. */
static void holds_lock_file(void)
{
    require(rank != 0 || open("lock", O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0);
    usleep(50000);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        unlink("lock");
    }
}

/* Rank 1 opens its window only once it has every message, of which the last is the shortest. */
static void sends_before_epoch(void)
{
    static int memory;
    MPI_Group world, other;
    MPI_Win window;

    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &(int){1 - rank}, &other);
    MPI_Win_create(&memory, sizeof(memory), 1, MPI_INFO_NULL, WORLD, &window);
    for (int bytes = 1400; bytes >= 700; bytes -= 100) {
        rank == 0 ? send_to(1, 0, bytes, WORLD) : receive_from(0, 0, WORLD);
    }
    rank == 0 ? MPI_Win_start(other, 0, window) : MPI_Win_post(other, 0, window);
    rank == 0 ? MPI_Win_complete(window) : MPI_Win_wait(window);
    MPI_Win_free(&window);
    MPI_Group_free(&other);
    MPI_Group_free(&world);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {{"has_own_worker", has_own_worker, MPI_THREAD_FUNNELED},
                                   CASE(waits_outside_mpi),
                                   CASE(keeps_signal_stack),
                                   CASE(sends_before_epoch),
                                   CASE(writes_once),
                                   CASE(holds_lock_file)};

    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof(signal_stack)}, NULL);
    return RUN_CASES(cases);
}
