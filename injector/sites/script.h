/* Where a Python program is, which its C stack does not show. Any thread may call these. */
#ifndef CHAOS_SITES_SCRIPT_H
#define CHAOS_SITES_SCRIPT_H

#include "protocol/sites.h"

/* The calling thread's innermost line outside the installed packages, or else its innermost. False
 * if it runs no Python. Without `may_wait` it is also false unless the thread has the interpreter's
 * lock: a library that calls us may hold a lock which that one's holder wants. */
bool script_read(script_line_t *line, bool may_wait);

/* Notes that line in the record. */
void script_note_line(void);

#endif
