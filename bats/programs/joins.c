/* Processes that join a job. With the argument `fixed`, each case ends. */
#include "cases.h"

#include <limits.h>
#include <unistd.h>

static MPI_Comm parent(void)
{
    MPI_Comm link;

    MPI_Comm_get_parent(&link);
    return link;
}

static MPI_Comm spawn(const char *name, int count)
{
    char program[PATH_MAX] = "";
    MPI_Comm link;

    require(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0);
    MPI_Comm_spawn(program, (char *[]){(char *)name, is_fixed() ? "fixed" : NULL, NULL}, count,
                   MPI_INFO_NULL, 0, WORLD, &link, MPI_ERRCODES_IGNORE);
    return link;
}

static void sends_to_wrong_child(void)
{
    MPI_Comm link = parent();

    if (link == MPI_COMM_NULL) {
        link = spawn(__func__, 2);
        send_to(is_fixed(), 5, 8, link);
    } else if (rank == 1) {
        receive_from(0, 5, link); /* the child's receive */
    }
    MPI_Barrier(link);
    MPI_Comm_disconnect(&link);
}

static void disconnects_alone(void)
{
    MPI_Comm link = parent();

    if (link == MPI_COMM_NULL) {
        link = spawn(__func__, 1);
    } else if (!is_fixed()) {
        receive_from(0, 5, link);
    }
    MPI_Comm_disconnect(&link);
}

static void connects_with_wrong_tag(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm link = parent(), joined;

    if (link == MPI_COMM_NULL) {
        link = spawn(__func__, 1);
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Send(port, sizeof(port), MPI_CHAR, 0, 0, link);
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &joined);
        receive_from(0, 1, joined);
    } else {
        MPI_Recv(port, sizeof(port), MPI_CHAR, 0, 0, link, MPI_STATUS_IGNORE);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &joined);
        send_to(0, is_fixed() ? 1 : 2, 8, joined);
    }
    MPI_Barrier(joined);
    MPI_Comm_disconnect(&joined);
    MPI_Comm_disconnect(&link);
}

static const case_t cases[] = {CASE(sends_to_wrong_child), CASE(disconnects_alone),
                               CASE(connects_with_wrong_tag)};

int main(int argc, char **argv)
{
    return RUN_CASES(cases);
}
