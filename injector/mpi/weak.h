/* Clears the program's weak references to calls that its MPI lacks. A program may test for a call
 * by such a reference, which our wrapper would otherwise answer. */
#ifndef CHAOS_MPI_WEAK_H
#define CHAOS_MPI_WEAK_H

/* Makes each such reference in the loaded modules NULL, as the loader would have without us. */
void weak_references_clear(void);

#endif
