/* Folds the files of one sweep, or of its shards, into one summary with one answer. */
#ifndef CHAOS_SWEEP_SUMMARISE_H
#define CHAOS_SWEEP_SUMMARISE_H

#include "runner/model/sweep.h"

/* `outcome` is that of the command that has just run the one sweep given, which may not have been
 * able to save it. With NULL it is read, and every shard is expected. The caller owns the summary.
 */
summary_t *summarise(const strings_t *directories, const outcome_t *outcome, problem_t *problem);

#endif
