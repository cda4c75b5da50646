/* A program may test whether MPI has a call by a weak reference to it. Our wrapper would answer for
 * a call that the library lacks. */
#ifndef CHAOS_MPI_WEAK_H
#define CHAOS_MPI_WEAK_H

/* Makes each such reference in the loaded modules NULL, as the loader would have without us. */
void weak_references_clear(void);

#endif
