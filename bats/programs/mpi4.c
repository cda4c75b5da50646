/* Programs that need MPI 4: mpi4 CASE [fixed]. */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
enum { PARTS = 4, ITEMS = 8, ROUNDS = 3 };

static MPI_Comm comm;
static int rank;
static bool is_fixed;

static void require(bool holds)
{
    if (!holds) {
        MPI_Abort(comm, 1);
    }
}

static void send_parts(int (*data)[ITEMS], bool refills)
{
    MPI_Request request;

    MPI_Psend_init(data, PARTS, ITEMS, MPI_INT, 1, 0, comm, MPI_INFO_NULL,
                   &request); /* part refilled */
    for (int round = 1; round <= ROUNDS; round++) {
        MPI_Start(&request);
        for (int part = 0; part < PARTS; part++) {
            data[part][0] = round + part;
            MPI_Pready(part, request);
            data[part][1] += refills;
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

static void receive_parts(int (*data)[ITEMS], bool peeks)
{
    MPI_Request request;

    MPI_Precv_init(data, PARTS, ITEMS, MPI_INT, 0, 0, comm, MPI_INFO_NULL,
                   &request); /* part read early */
    for (int round = 1; round <= ROUNDS; round++) {
        MPI_Start(&request);
        for (int has_arrived = 0; !has_arrived;) {
            MPI_Parrived(request, 0, &has_arrived);
        }
        require(data[0][0] == round && (!peeks || data[PARTS - 1][2] == 0));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        require(data[PARTS - 1][0] == round + PARTS - 1);
    }
    MPI_Request_free(&request);
}

static void use_partitions(bool refills, bool peeks)
{
    int data[PARTS][ITEMS] = {{0}};

    MPI_Init(NULL, NULL);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        send_parts(data, refills);
    } else {
        receive_parts(data, peeks);
    }
    MPI_Finalize();
}

static void reads_early(void)
{
    MPI_Request request;
    int got = rank ^ 1;

    MPI_Irecv(&got, 1, MPI_INT, rank ^ 1, 0, comm, &request); /* session read early */
    MPI_Send(&rank, 1, MPI_INT, rank ^ 1, 0, comm);
    require(is_fixed || got == (rank ^ 1));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void refills_persistent_reduction(void)
{
    MPI_Request request;
    int mine = 1, sum = 0;

    MPI_Allreduce_init(&mine, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL,
                       &request); /* reduction refilled */
    MPI_Start(&request);
    mine = is_fixed ? mine : 2;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

/* On UCX, a session of Open MPI can make no communicator. */
static void in_session(void (*run)(void))
{
#ifdef OPEN_MPI
    MPI_Init(NULL, NULL);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    run();
    MPI_Finalize();
#else
    MPI_Session session;
    MPI_Group group;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    run();
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
#endif
}

int main(int argc, char **argv)
{
    is_fixed = argc > 2;
    if (strcmp(argv[1], "reads_early") == 0) {
        in_session(reads_early);
    } else if (strcmp(argv[1], "refills_reduction") == 0) {
        in_session(refills_persistent_reduction);
    } else {
        use_partitions(!is_fixed && strcmp(argv[1], "refills_part") == 0,
                       !is_fixed && strcmp(argv[1], "reads_part_early") == 0);
    }
    return 0;
}
#else
int main(void)
{
    return 2;
}
#endif
