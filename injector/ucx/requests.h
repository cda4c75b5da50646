/* The table of unreleased UCP requests. Any thread may call these, also from inside UCX. */
#ifndef CHAOS_UCX_REQUESTS_H
#define CHAOS_UCX_REQUESTS_H

#include "protocol/record.h"

/* `op` needs no thread or serial; they are filled in. `worker` is NULL if it is not known. */
void requests_add(op_entry_t op, const void *worker, bool is_in_callers_memory);
/* Returns whether it was a tagged receive, whose size then goes to `bytes`. */
bool requests_remove(const void *request, uint64_t *bytes);
/* Before the worker's request pool is freed. Requests of no known worker go too. */
void requests_forget_worker(const void *worker);
/* Marks those that have completed. */
void requests_refresh(void);

/* Records what a receive of `room` bytes was sent. */
void requests_note_truncation(void *request, uint64_t room);
/* The same for whichever unreleased receive was truncated. */
void requests_find_truncation(void);

size_t requests_count(void);

#endif
