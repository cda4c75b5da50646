/* What a job's result looks like with no fault, learned from several runs.
 *
 * A line is its shape, which is the text with each number left out, and those numbers. Lines of one
 * shape are compared in order; the order among shapes is not. Whatever differs between the runs
 * that were learned from is left out: a number, a column, the order, or the lines of a shape. Data
 * that is not text is compared by the byte. */
#ifndef CHAOS_COMPARE_BASELINE_H
#define CHAOS_COMPARE_BASELINE_H

#include "runner/base/list.h"

typedef struct baseline baseline_t;

/* `tolerance` may be NULL. Refuses one that is no number, and a mask that is no regular expression.
 */
baseline_t *baseline_create(const char *tolerance, const strings_t *masks, problem_t *problem);
/* Takes NULL. */
void baseline_destroy(baseline_t *baseline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(baseline_t, baseline_destroy)

void baseline_learn(baseline_t *baseline, const char *data, size_t size);
/* Ends the learning. False if nothing was the same in every run. */
bool baseline_settle(baseline_t *baseline);
bool baseline_is_settled(const baseline_t *baseline);

/* The first difference as text, or NULL. The caller frees it. */
char *baseline_compare(const baseline_t *baseline, const char *data, size_t size);

#endif
