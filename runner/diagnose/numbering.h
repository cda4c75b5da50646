/* Who is who in a report, where a rank is not simply one of MPI_COMM_WORLD. */
#ifndef CHAOS_DIAGNOSE_NUMBERING_H
#define CHAOS_DIAGNOSE_NUMBERING_H

#include "runner/diagnose/scene.h"
#include "runner/model/result.h"

/* Adds to the explanation which ranks are a server, a client or a spawned job, and which worker of
 * a process waits for which; and calls ranks what their programming model does. */
void explain_numbering(const scene_t *scene, result_t *result);

#endif
