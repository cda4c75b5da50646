/* Where the tool's own files are. Paths come from the running program's, so the
 * installed tree can be moved. */
#ifndef CHAOS_LAYOUT_INSTALL_H
#define CHAOS_LAYOUT_INSTALL_H

#include <stdbool.h>

#define LIBRARY_DIR "lib/chaos"
#define UCX_DIR     "lib/chaos/ucx"
#define PML_DIR     "lib/chaos/openmpi"

#define SCENARIO_DIR "share/chaos/scenarios"

const char *install_command(void);
/* The caller frees it. */
char *install_path(const char *relative);
bool install_has_ucx(void);
/* The folder of the built-in jobs for one ABI, which the caller frees. */
char *install_job_dir(bool is_for_mpich);
bool install_has_jobs(bool is_for_mpich);

#endif
