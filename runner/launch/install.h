/* Where the tool's own files are, and what it finds on this machine. Paths
 * come from the running program's, so the installed tree can be moved. */
#ifndef CHAOS_LAUNCH_INSTALL_H
#define CHAOS_LAUNCH_INSTALL_H

#include "faults/points.h"
#include "mpi-jobs/jobs.h"
#include "runner/base/text.h"

#define LIBRARY_DIR     "lib/chaos"
#define UCX_DIR         "lib/chaos/ucx"
#define PML_DIR         "lib/chaos/openmpi"
#define JOB_DIR         "libexec/chaos"
#define SCENARIO_DIR    "share/chaos/scenarios"
#define SCHEDULE_SUFFIX ".chaos"

typedef enum { MPI_MISSING, MPI_OPEN_4, MPI_OPEN_5, MPI_HYDRA, MPI_OTHER } mpi_flavour_t;

const char *install_command(void);

/* The caller frees it. */
char *install_path(const char *relative);

bool install_has_ucx(void);

/* The kind of an mpirun, told from the program that it leads to. */
mpi_flavour_t install_mpi_flavour(const char *launcher);

/* The folder of the stock components, if our pml/ucx was built for this
 * mpirun; else NULL. The caller frees it. */
char *install_stock_components(const char *launcher);

/* The first active port, as UCX names it; NULL if none. The caller frees it. */
char *install_verbs_port(void);

/* libfiu's POSIX preload; NULL if it is missing. */
const char *install_fiu_preload(void);

/* Why none of these points can be reached in this UCX mode, or NULL. */
const char *install_why_unavailable(const point_set_t *points, int ucx_mode);

const job_t *job_find(const char *name, problem_t *problem);

/* The caller frees it. */
char *scenario_find(const char *name, problem_t *problem);
strings_t scenario_names(void);

#endif
