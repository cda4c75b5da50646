/* Types that do not match, and odd ones that do, for 2 ranks. With `fixed` all are correct. */
#include "cases.h"

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair;

    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){first, second},
                           &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void swaps_fields(void)
{
    MPI_Datatype pair =
        rank == 0 || is_fixed() ? pair_of(MPI_INT, MPI_FLOAT) : pair_of(MPI_FLOAT, MPI_INT);

    if (rank == 0) {
        MPI_Send(payload, 3, pair, 1, 7, WORLD);
    } else {
        MPI_Recv(payload, 5, pair, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE); /* swapped */
    }
    MPI_Type_free(&pair);
}

static void broadcasts_other_type(void)
{
    MPI_Bcast(payload, 1, rank == 0 || is_fixed() ? MPI_LONG : MPI_DOUBLE, 0,
              WORLD); /* other type */
}

/* A shorter message, packed data, and a receive that is cancelled before others of its tag. */
static void matches_oddly(void)
{
    MPI_Datatype pair = pair_of(MPI_INT, MPI_FLOAT);
    MPI_Request request;
    int position = 0;

    if (rank == 1) {
        MPI_Irecv(payload, 1, MPI_DOUBLE, 0, 0, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(payload, 1, MPI_INT, 1, 0, WORLD);
        MPI_Pack(&rank, 1, MPI_INT, payload, 64, &position, WORLD);
        MPI_Send(payload, position, MPI_PACKED, 1, 0, WORLD);
        MPI_Send(payload, 1, MPI_2INT, 1, 0, WORLD);
    } else {
        MPI_Recv(payload, 1, pair, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(payload, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(payload, 2, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    }
    MPI_Type_free(&pair);
}

int main(int argc, char **argv)
{
    static const case_t cases[] = {CASE(swaps_fields), CASE(broadcasts_other_type),
                                   CASE(matches_oddly)};

    return RUN_CASES(cases);
}
