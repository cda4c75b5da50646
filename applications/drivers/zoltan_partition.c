/* Partitions a square grid with the method of Zoltan's that the argument names, and checks that as
 * many points are imported as exported. The points start out dealt to the ranks in turn. */
#include <mpi.h>
#include <zoltan.h>

enum { SIDE = 24, POINTS = SIDE * SIDE, NEIGHBOURS = 4 };

static int rank, size;

/* Zoltan fixes the types of these callbacks. NOLINTBEGIN(readability-non-const-parameter) */
static int count_points(void *data, int *error)
{
    (void)data;
    *error = ZOLTAN_OK;
    return (POINTS - rank + size - 1) / size;
}

static void list_points(void *data, int id_size, int local_size, ZOLTAN_ID_PTR ids,
                        ZOLTAN_ID_PTR local_ids, int weight_count, float *weights, int *error)
{
    (void)id_size, (void)local_size, (void)weight_count, (void)weights;
    for (int i = 0; i < count_points(data, error); i++) {
        ids[i] = (ZOLTAN_ID_TYPE)(rank + i * size);
        local_ids[i] = (ZOLTAN_ID_TYPE)i;
    }
}

static int count_dimensions(void *data, int *error)
{
    (void)data;
    *error = ZOLTAN_OK;
    return 2;
}

static void locate(void *data, int id_size, int local_size, ZOLTAN_ID_PTR id,
                   ZOLTAN_ID_PTR local_id, double *place, int *error)
{
    ZOLTAN_ID_TYPE row = *id / SIDE;

    (void)data, (void)id_size, (void)local_size, (void)local_id;
    place[0] = *id % SIDE;
    place[1] = row;
    *error = ZOLTAN_OK;
}

static int count_edges(void *data, int id_size, int local_size, ZOLTAN_ID_PTR id,
                       ZOLTAN_ID_PTR local_id, int *error)
{
    (void)data, (void)id_size, (void)local_size, (void)id, (void)local_id;
    *error = ZOLTAN_OK;
    return NEIGHBOURS;
}

static void list_edges(void *data, int id_size, int local_size, ZOLTAN_ID_PTR id,
                       ZOLTAN_ID_PTR local_id, ZOLTAN_ID_PTR neighbours, int *owners,
                       int weight_count, float *weights, int *error)
{
    static const ZOLTAN_ID_TYPE steps[NEIGHBOURS] = {1, SIDE, POINTS - 1, POINTS - SIDE};

    (void)data, (void)id_size, (void)local_size, (void)local_id, (void)weight_count, (void)weights;
    for (int i = 0; i < NEIGHBOURS; i++) {
        neighbours[i] = (*id + steps[i]) % POINTS;
        owners[i] = (int)neighbours[i] % size;
    }
    *error = ZOLTAN_OK;
}
/* NOLINTEND(readability-non-const-parameter) */

int main(int argc, char **argv)
{
    struct {
        int count, *ranks, *parts;
        ZOLTAN_ID_PTR ids, local_ids;
    } in, out;
    int has_changed, id_size, local_size, surplus;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    Zoltan_Initialize(argc, argv, &(float){0});

    struct Zoltan_Struct *zoltan = Zoltan_Create(MPI_COMM_WORLD);

    Zoltan_Set_Param(zoltan, "DEBUG_LEVEL", "0");
    Zoltan_Set_Param(zoltan, "LB_METHOD", argc > 1 ? argv[1] : "RCB");
    Zoltan_Set_Num_Obj_Fn(zoltan, count_points, NULL);
    Zoltan_Set_Obj_List_Fn(zoltan, list_points, NULL);
    Zoltan_Set_Num_Geom_Fn(zoltan, count_dimensions, NULL);
    Zoltan_Set_Geom_Fn(zoltan, locate, NULL);
    Zoltan_Set_Num_Edges_Fn(zoltan, count_edges, NULL);
    Zoltan_Set_Edge_List_Fn(zoltan, list_edges, NULL);
    if (Zoltan_LB_Partition(zoltan, &has_changed, &id_size, &local_size, &in.count, &in.ids,
                            &in.local_ids, &in.ranks, &in.parts, &out.count, &out.ids,
                            &out.local_ids, &out.ranks, &out.parts) != ZOLTAN_OK) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Allreduce(&(int){in.count - out.count}, &surplus, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    Zoltan_LB_Free_Part(&in.ids, &in.local_ids, &in.ranks, &in.parts);
    Zoltan_LB_Free_Part(&out.ids, &out.local_ids, &out.ranks, &out.parts);
    Zoltan_Destroy(&zoltan);
    MPI_Finalize();
    return surplus != 0;
}
