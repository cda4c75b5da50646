/* A network delivers what it has accepted, whatever the sender does next. So when a held message
 * is overdue, because its worker is not being progressed, a thread of ours hands it to the
 * transport. It progresses nothing, and runs none of UCP's callbacks. Any thread may call these. */
#ifndef CHAOS_UCX_COURIER_H
#define CHAOS_UCX_COURIER_H

/* Starts the thread at the first call. */
void courier_note_held(void);
void courier_note_released(void);

#endif
