/* Lines that differ in more than their numbers among the runs with no fault, such as those with a
 * date, a unit or a temporary name. A pattern is such a line, with a gap for each word that varies.
 */
#ifndef CHAOS_COMPARE_PATTERNS_H
#define CHAOS_COMPARE_PATTERNS_H

#include "runner/base/list.h"
#include "runner/compare/lines.h"

enum { MOST_PATTERNS = 1000, MOST_BASELINE_RUNS = 16 };

typedef struct {
    strings_t words; /* an empty one is a gap */
    bool has_non_finite;
    uint32_t counts[MOST_BASELINE_RUNS]; /* of its lines, in each run */
    uint32_t found;                      /* in the result that is being compared */
} pattern_t;

typedef LIST_OF(pattern_t) patterns_t;

/* Widens the pattern that is most like the line, or adds one. NULL past MOST_PATTERNS. The pointer
 * lasts until the next call. */
pattern_t *patterns_absorb(patterns_t *patterns, span_t line);

/* Makes a gap of the word of `line` in which `place` lies. */
void pattern_open_gap(pattern_t *pattern, span_t line, const char *place);

/* NULL if the line fits none. */
pattern_t *patterns_match(const patterns_t *patterns, span_t line, tolerance_t tolerance);

/* Has it as many lines in each of the first `runs`? */
bool pattern_is_steady(const pattern_t *pattern, unsigned runs);

/* With * for each gap. The caller frees it. */
char *pattern_text(const pattern_t *pattern);

void patterns_clear(patterns_t *patterns);

#endif
