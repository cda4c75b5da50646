/* Bugs that lie at one call site among others. With `fixed`, each case is right. */
#include "bats/programs/cases.h"

#include <unistd.h>

enum { STEPS = 120, ODD_STEP = 83 };

/* Long enough that the others are nearly always late enough. */
static void do_other_work(void)
{
    usleep(150000);
}

static int agree(int value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, WORLD); /* each step */
    return value;
}

/* One rank makes a file, and the others count on it. */
static void hand_over_file(int id, int writer)
{
    char name[32];

    snprintf(name, sizeof(name), "token.%d", id);
    if (rank == writer) {
        fclose(fopen(name, "w"));
    }
    if (is_fixed()) {
        MPI_Barrier(WORLD);
    } else if (rank != writer) {
        do_other_work();
    }
    require(access(name, F_OK) == 0);
}

static void races_in_late_step(void)
{
    for (int step = 0; step < STEPS; step++) {
        int id = getpid();

        agree(step);
        if (step == ODD_STEP) {
            MPI_Bcast(&id, 1, MPI_INT, 0, WORLD); /* only in that step */
            hand_over_file(id, size - 1);
        }
    }
}

/* Only the time after it tells this hit of its site from the others. */
static void races_with_no_call(void)
{
    for (int step = 0; step < STEPS; step++) {
        int id = agree(getpid());

        if (step == ODD_STEP) {
            hand_over_file(id, size - 1);
        }
    }
}

/* No call tells rank 1 from rank 2. */
static void races_on_middle_rank(void)
{
    hand_over_file(agree(getpid()), 1);
}

static void expects_message_in_time(void)
{
    int found = 0;

    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD); /* may be late */
    } else if (rank == 0) {
        do_other_work();
        for (int tries = 0; !found && (is_fixed() || tries < 100); tries++) {
            MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
        }
        require(found);
        receive_from(1, 0, WORLD);
    }
}

/* It gives up after 60 ms, which is far longer than a rank takes to look
 * quiet. */
static void sleeps_between_probes(void)
{
    int found = 0;

    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD); /* outlasts the probes */
    } else if (rank == 0) {
        for (int tries = 0; !found && (is_fixed() || tries < 3); tries++) {
            usleep(20000);
            MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
        }
        require(found);
        receive_from(1, 0, WORLD);
    }
}

static void probes_until_deadline(void)
{
    int found = 0;

    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD); /* outlasts the deadline */
    } else if (rank == 0) {
        for (double start = MPI_Wtime(); !found && (MPI_Wtime() < start + 0.1 || is_fixed());) {
            MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
        }
        require(found);
        receive_from(1, 0, WORLD);
    }
}

static void reuses_freed_send(void)
{
    static int values[2];
    MPI_Request request;

    for (int i = 0; rank == 0 && i < 2; i++) {
        int *value = is_fixed() ? &values[i] : values;

        *value = i;
        MPI_Isend(value, 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Request_free(&request);
    }
    for (int i = 0; rank == 1 && i < 2; i++) {
        MPI_Recv(values, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        require(*values == i);
    }
    MPI_Barrier(WORLD);
}

static void deadlocks_twice(void)
{
    int value = 0;

    MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 1, WORLD); /* the older deadlock */
    MPI_Recv(&value, 1, MPI_INT, rank ^ 1, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 2, WORLD); /* the newer deadlock */
    MPI_Recv(&value, 1, MPI_INT, rank ^ 1, 2, WORLD, MPI_STATUS_IGNORE);
}

static void refills_twice(void)
{
    MPI_Request request;
    int sent = 0, got;

    MPI_Isend(&sent, 1, MPI_INT, rank ^ 1, 0, WORLD, &request); /* first refilled */
    sent++;
    MPI_Recv(&got, 1, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isend(&sent, 1, MPI_INT, rank ^ 1, 0, WORLD, &request); /* refilled again */
    sent++;
    MPI_Recv(&got, 1, MPI_INT, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* It takes the tag of one message for that of the next that it receives. */
static void receives_what_it_probed(void)
{
    MPI_Status probed, received;

    if (rank > 0) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, rank, WORLD);
    }
    for (int left = rank == 0 ? size - 1 : 0; left > 0; left--) {
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &probed); /* any probed */
        MPI_Recv(NULL, 0, MPI_BYTE, is_fixed() ? probed.MPI_SOURCE : MPI_ANY_SOURCE, MPI_ANY_TAG,
                 WORLD, &received); /* any received */
        require(received.MPI_TAG == probed.MPI_TAG);
    }
}

/* The root and the others make one collective from different lines. */
static void broadcasts_from_two_lines(void)
{
    int value = rank;

    for (int step = 0; step < 3; step++) {
        if (rank == 0) {
            MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); /* of the root */
        } else {
            MPI_Bcast(&value, 4, MPI_BYTE, 0, WORLD); /* of the others */
            require(value == 0);
        }
    }
}

static void broadcasts_too_much(void)
{
    if (rank == 0) {
        MPI_Bcast(payload, 64, MPI_BYTE, 0, WORLD); /* the longer */
        MPI_Barrier(WORLD);
    } else {
        MPI_Bcast(payload, is_fixed() ? 64 : 8, MPI_BYTE, 0, WORLD); /* the shorter */
        MPI_Barrier(WORLD);
    }
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {
        CASE(races_in_late_step),      CASE(races_with_no_call),        CASE(races_on_middle_rank),
        CASE(expects_message_in_time), CASE(reuses_freed_send),         CASE(probes_until_deadline),
        CASE(sleeps_between_probes),   CASE(deadlocks_twice),           CASE(refills_twice),
        CASE(receives_what_it_probed), CASE(broadcasts_from_two_lines), CASE(broadcasts_too_much)};

    return RUN_CASES(cases);
}
