/* A line of output as words and numbers. This is the one place that knows what a number looks like.
 * Nothing here allocates, except where it says so. */
#ifndef CHAOS_COMPARE_LINES_H
#define CHAOS_COMPARE_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A piece of text that someone else owns. No NUL need follow it. */
typedef struct {
    const char *start, *end;
} span_t;

typedef struct {
    double relative, absolute;
} tolerance_t;

static inline size_t span_length(span_t span)
{
    return (size_t)(span.end - span.start);
}

bool spans_are_equal(span_t a, span_t b);

/* Each takes the next one from the start of `rest`, and moves `rest` past it. False if there is
 * none. A time such as 0:00:07 is one number, and so are nan and inf. */
bool span_next_number(span_t *rest, span_t *number);
bool span_next_word(span_t *rest, span_t *word);

/* A hash of the text with its numbers and blanks left out. */
uint64_t span_shape(span_t text);

/* Integers must be equal. Decimals may differ by either tolerance. */
bool numbers_agree(span_t a, span_t b, tolerance_t tolerance);

bool number_is_finite(span_t number);

/* The line with N in place of each decimal number and its padding. The caller frees it. */
char *line_without_decimals(const char *line);

/* The shape of its last line, so that two runs can be told to say the same. The caller frees it. */
char *text_last_shape(const char *text);

#endif
