/* Writes a long output in batches, as protocol/batch.h describes. stdout's own buffer becomes the
 * batch, so the program's calls of stdio stay as they are. */
#ifndef CHAOS_PROCESS_BATCH_H
#define CHAOS_PROCESS_BATCH_H

/* For an attached rank that has its output file to itself, on the command's host. `run_dir` must
 * last. Where anything fails, stdout stays line-buffered. */
void batch_prepare(const char *run_dir);

#endif
