/* Sees the program free memory. The slots of its modules are changed only in a run that watches, so
 * no other run pays for this. Any thread may call these. */
#ifndef CHAOS_WATCH_FREES_H
#define CHAOS_WATCH_FREES_H

/* Covers the modules that were loaded since its last call. */
void frees_follow(void);

#endif
