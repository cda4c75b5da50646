/* What the files of this folder share. They use the freedoms that the MPI standard leaves to a
 * library, and audit what it forbids to a program. Their own MPI calls pass the wrappers by. */
#ifndef CHAOS_INJECTOR_FREEDOM_COMMON_H
#define CHAOS_INJECTOR_FREEDOM_COMMON_H

#include "injector/mpi/args.h"
#include "injector/runtime/point.h"

#define PMPI(name) REAL(PMPI_##name)

/* Open MPI's predefined objects. Written only as MPI starts, like `audits`. */
typedef struct {
    MPI_Comm world;
    MPI_Datatype byte, packed, int64, no_type;
    MPI_Op max, no_op, null_op;
    MPI_Request no_request;
} predefined_t;

extern INTERNAL predefined_t predefined;
extern INTERNAL bool audits;

/* Hits an MPI point. Returns the effect of `action` if that fired; it lives in `firing`. */
const effect_t *call_hits(const mpi_call_t *call, point_t point, uint64_t size, action_t action,
                          firing_t *firing);
/* For a point that has no action of its own, or one with no parameters. */
bool call_fires(const mpi_call_t *call, point_t point, uint64_t size, action_t action);

/* Ends the rank: the call at `site` has done what the standard forbids. */
__attribute__((format(printf, 4, 5), noreturn)) void
violation(call_t call, uint64_t site, const char *remedy, const char *format, ...);

#endif
