/* stdio reads and writes its files by calls inside libc, which no wrapper sees. It makes them
 * through a table of functions, so ours go there. */
#ifndef CHAOS_FILES_STREAMS_H
#define CHAOS_FILES_STREAMS_H

/* As the rank attaches; only if the plan follows files. */
void streams_follow(void);

#endif
