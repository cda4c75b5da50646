/* Blocking collectives. Counting them on each communicator shows which ranks
 * have not yet joined the one that others wait in. */
#include "injector/mpi/wrap.h"

#define OUT        const void *out, int out_count, MPI_Datatype out_type
#define OUT_V      const void *out, const int out_counts[], const int out_at[], MPI_Datatype out_type
#define IN         void *in, int in_count, MPI_Datatype in_type
#define IN_V       void *in, const int in_counts[], const int in_at[], MPI_Datatype in_type
#define REDUCED    const void *out, void *in, int count, MPI_Datatype type, MPI_Op op
#define PASS_OUT   out, out_count, out_type
#define PASS_OUT_V out, out_counts, out_at, out_type
#define PASS_IN    in, in_count, in_type
#define PASS_IN_V  in, in_counts, in_at, in_type

#define ON_COMM(name, parameters, arguments)                                                       \
    COLLECTIVE(name, comm, (UNPACK parameters, MPI_Comm comm), (UNPACK arguments, comm))
#define REDUCTION(name) ON_COMM(name, (REDUCED), (out, in, count, type, op))
#define EXCHANGE(name)  ON_COMM(name, (OUT, IN), (PASS_OUT, PASS_IN))

/* clang-format off */
COLLECTIVE(Barrier, comm, (MPI_Comm comm), (comm))
ON_COMM(Bcast, (IN, int root), (PASS_IN, root))
ON_COMM(Reduce, (REDUCED, int root), (out, in, count, type, op, root))
ON_COMM(Gather, (OUT, IN, int root), (PASS_OUT, PASS_IN, root))
ON_COMM(Gatherv, (OUT, IN_V, int root), (PASS_OUT, PASS_IN_V, root))
ON_COMM(Scatter, (OUT, IN, int root), (PASS_OUT, PASS_IN, root))
ON_COMM(Scatterv, (OUT_V, IN, int root), (PASS_OUT_V, PASS_IN, root))
ON_COMM(Allgatherv, (OUT, IN_V), (PASS_OUT, PASS_IN_V))
ON_COMM(Alltoallv, (OUT_V, IN_V), (PASS_OUT_V, PASS_IN_V))
ON_COMM(Neighbor_alltoallv, (OUT_V, IN_V), (PASS_OUT_V, PASS_IN_V))
ON_COMM(Alltoallw,
        (const void *out, const int out_counts[], const int out_at[], const MPI_Datatype out_types[],
         void *in, const int in_counts[], const int in_at[], const MPI_Datatype in_types[]),
        (out, out_counts, out_at, out_types, in, in_counts, in_at, in_types))
ON_COMM(Reduce_scatter, (const void *out, void *in, const int counts[], MPI_Datatype type, MPI_Op op),
        (out, in, counts, type, op))
REDUCTION(Allreduce)
REDUCTION(Reduce_scatter_block)
REDUCTION(Scan)
REDUCTION(Exscan)
EXCHANGE(Allgather)
EXCHANGE(Alltoall)
EXCHANGE(Neighbor_allgather)
EXCHANGE(Neighbor_alltoall)
COLLECTIVE(File_open, comm,
           (MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file),
           (comm, name, mode, info, file))
/* clang-format on */
