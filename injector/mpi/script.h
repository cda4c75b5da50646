/* Where a Python program is, which its C stack does not show. */
#ifndef CHAOS_MPI_SCRIPT_H
#define CHAOS_MPI_SCRIPT_H

/* Notes the calling thread's file and line in the record; nothing if it runs no Python. */
void script_note_line(void);

#endif
