/* Python prints an uncaught exception, shuts down, and only then exits with a bad status. mpi4py
 * calls MPI_Finalize in that shutdown, which hangs while other ranks wait for this one. */
#ifndef CHAOS_PROCESS_PYTHON_H
#define CHAOS_PROCESS_PYTHON_H

/* From now on, the record notes such an exception. Does nothing unless the rank is Python itself:
 * a program that embeds it may well go on. Any thread may call it. */
void python_watch_exceptions(void);

#endif
