/* Lists in the record what a hang report needs of UCX's state. It is costly, so it is done only
 * before a thread stands still. */
#ifndef CHAOS_UCX_PENDING_H
#define CHAOS_UCX_PENDING_H

/* Marks completed requests and lists busy links. Any thread may call it, inside any UCX call. */
void pending_refresh(void);
/* Also lists unexpected messages, and rests while the watcher takes stacks. Only between two
 * calls of progress. */
void pending_park(void);
/* After each poll of a window while the watcher measures: notes whether those progress UCX. */
void pending_note_window_poll(void);

/* What the layer above UCX waits for is listed by this function, at each refresh. */
void pending_list_also(void (*list)(void));

#endif
