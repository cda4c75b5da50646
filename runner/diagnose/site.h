/* Names the call sites of a bad end: the one at which the job failed, and the one that a fault
 * disturbed. */
#ifndef CHAOS_DIAGNOSE_SITE_H
#define CHAOS_DIAGNOSE_SITE_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* Has an error inside an MPI call ended this rank, as against its own MPI_Abort? */
bool ending_is_mpi_error(const snapshot_t *snapshot);

/* The call that a thread is in. `name` stays as it is if that is not known. */
void site_of_thread(const scene_t *scene, int32_t rank, int32_t tid, const char *call,
                    site_name_t *name);

void site_of_remark(const scene_t *scene, int32_t rank, remark_kind_t kind, site_name_t *name);

/* Adds the site of an audit's violation, and the program's own line above a library's site. */
void explain_sites(const scene_t *scene, result_t *result);

#endif
