/* The life of UCP's workers, and their progress. */
#ifndef CHAOS_UCX_WORKER_H
#define CHAOS_UCX_WORKER_H

/* Progresses the workers that the calling thread made. */
void workers_progress_own(void);

#endif
