/* The life of UCP's workers, and their progress. */
#ifndef CHAOS_UCX_WORKER_H
#define CHAOS_UCX_WORKER_H

/* Progresses the workers that the calling thread made. */
void workers_progress_own(void);

/* Once the rank is attached: hooks the UCX that it has loaded, unless its release is too old. */
void workers_hook_ucx(void);

#endif
