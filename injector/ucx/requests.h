/* The table of unreleased UCP requests, and the other pending state that a
 * hang report needs. The costly parts run only when the watcher asks. */
#ifndef CHAOS_UCX_REQUESTS_H
#define CHAOS_UCX_REQUESTS_H

#include "protocol/record.h"

/* `op` needs no thread or serial; they are filled in. */
void requests_add(op_entry_t op, bool is_in_callers_memory);
void requests_remove(const void *request);

/* Before a worker's request pool is freed. */
void requests_forget_all(void);

/* Marks completed requests and lists busy links. Safe inside any UCX call. */
void requests_refresh(void);

/* Also lists unexpected messages. Only between two calls of progress. */
void requests_refresh_all(void);

#endif
