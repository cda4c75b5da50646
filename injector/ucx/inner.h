/* The points that the patches put inside UCX and pml/ucx. */
#ifndef CHAOS_UCX_INNER_H
#define CHAOS_UCX_INNER_H

/* Notes in the record which instrumented libraries are loaded. Any thread may call it. */
void inner_report_tables(void);

#endif
