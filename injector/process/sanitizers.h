/* Programs that were built with a sanitizer. Its report is the rank's crash, and the memory that
 * MPI, UCX and the injector keep to the end is no leak. */
#ifndef CHAOS_PROCESS_SANITIZERS_H
#define CHAOS_PROCESS_SANITIZERS_H

/* As the library loads, in a rank. */
void sanitizers_start(void);

#endif
