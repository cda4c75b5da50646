/* The one owner of the rank's call sites, and of the chains of callers that lead to them. Nothing
 * is ever freed. Any thread may call these. */
#ifndef CHAOS_SITES_TABLE_H
#define CHAOS_SITES_TABLE_H

#include "injector/runtime/visit.h"

/* Some calls have a site, but not the points before and after a call. */
typedef enum {
    ASIDE_NOT,
    ASIDE_FILE,
    ASIDE_OTHER /* it reads a clock, or is one of MPI's that does not communicate */
} aside_t;

/* Fills in the site and the origin of a call that returns to `address`. The site is the first frame
 * outside MPI, UCX and the runtime of a language, and is NULL if there is none. `call` must be a
 * constant.  */
void table_find(visit_t *visit, uint64_t address, const char *call, aside_t aside);

/* The site that was last visited at this address, or NULL. */
site_t *table_site_at(uint64_t address);

/* Is this code part of an MPI library, or of one of its plug-ins? */
bool table_is_mpi_code(uint64_t address);
bool table_is_ucx_code(uint64_t address);
/* Is it the program's own, or of a library that can have sites? */
bool table_is_program_code(uint64_t address);
bool table_is_own_code(uint64_t address);

#endif
