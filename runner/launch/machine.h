/* What this machine has. The caller frees each string that is not const. */
#ifndef CHAOS_LAUNCH_MACHINE_H
#define CHAOS_LAUNCH_MACHINE_H

#include "runner/base/list.h"

#define ENV_LIST "mca_base_env_list"

typedef enum { MPI_MISSING, MPI_OPEN_4, MPI_OPEN_5, MPI_HYDRA, MPI_OTHER } mpi_flavour_t;

/* The kind of an mpirun, told from the program that it leads to. */
mpi_flavour_t machine_mpi_flavour(const char *launcher);

static inline bool flavour_is_open_mpi(mpi_flavour_t flavour)
{
    return flavour == MPI_OPEN_4 || flavour == MPI_OPEN_5;
}

/* The folder of libmpi, for an MPI under a prefix of its own; else NULL. */
char *machine_mpi_libraries(const char *launcher);

/* Open MPI's ENV_LIST, from the launcher's line, the environment or the site's files; else NULL. */
char *machine_env_list(const char *launcher, const strings_t *line, const strings_t *settings);

/* The folder of the stock components, if our pml/ucx was built for this
 * mpirun; else NULL. */
char *machine_stock_components(const char *launcher);

/* The first active RDMA port, as UCX names it; NULL if none. */
char *machine_verbs_port(void);

/* libfiu's POSIX preload; NULL if it is missing. */
const char *machine_fiu_preload(void);

/* A safe estimate of the memory that this many ranks need on one host. */
uint64_t memory_needed(int np);
uint64_t memory_available(void);

#endif
