/* What a job's result looks like with no fault, learned from several runs.
 *
 * A line is its shape, which is the text with each number left out, and those numbers. Lines of one
 * shape are compared in order; the order among shapes is not. Whatever differs between the runs
 * that were learned from is left out: a number, a column, a word, the order of lines or how many
 * there are. A number that is left out must still be finite, if it always was. Data that is not
 * text is compared by the byte. */
#ifndef CHAOS_COMPARE_BASELINE_H
#define CHAOS_COMPARE_BASELINE_H

#include "runner/compare/sample.h"

typedef struct baseline baseline_t;

/* Either tolerance may be NULL. Refuses one that is no number, and a mask that is no regular
 * expression. */
baseline_t *baseline_create(const char *relative, const char *absolute, const strings_t *masks,
                            problem_t *problem);

/* Takes NULL. */
void baseline_destroy(baseline_t *baseline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(baseline_t, baseline_destroy)

/* For sample_take(). */
const GPtrArray *baseline_masks(const baseline_t *baseline);

/* Takes the sample over. At most MOST_BASELINE_RUNS times. */
void baseline_learn(baseline_t *baseline, sample_t *sample);

/* The next run that it learns from has this number of ENV_SKEW; 0 for the true clock. */
void baseline_expect_skew(baseline_t *baseline, int skew);

/* Have any two runs differed so far? */
bool baseline_has_varied(const baseline_t *baseline);

/* Every number has varied so far, and one is a long integer, such as a hash. Further runs may show
 * which value is the usual one. */
bool baseline_needs_more_runs(const baseline_t *baseline);

/* Ends the learning. False if the runs leave nothing to go by. */
bool baseline_settle(baseline_t *baseline, problem_t *problem);
bool baseline_is_settled(const baseline_t *baseline);

/* What is not compared, in words; NULL if all is. The baseline owns it. */
const char *baseline_left_out(const baseline_t *baseline);

/* The first difference as text, or NULL. The caller frees it. */
char *baseline_compare(baseline_t *baseline, sample_t *sample);

/* The same for the output of a job that was started again, and so has printed only its last part.
 */
char *baseline_compare_end(baseline_t *baseline, sample_t *sample);

#endif
