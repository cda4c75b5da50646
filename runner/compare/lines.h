/* Text as lines of a shape and numbers. */
#ifndef CHAOS_COMPARE_LINES_H
#define CHAOS_COMPARE_LINES_H

#include "runner/base/list.h"

typedef struct {
    char *text;
    size_t position;
    strings_t numbers;
} line_t;

typedef struct {
    char *shape;
    LIST_OF(line_t) lines;
} line_group_t;

/* From each shape to its line_group_t. UCX's log lines, and blank ones, are left out. `masks` is an
 * array of GRegex. */
GHashTable *lines_parse(const char *data, size_t size, const GPtrArray *masks);
/* By their numbers. */
void lines_sort(line_group_t *group);

/* Integers must be equal. Decimals may differ by `tolerance` times the larger, or times 1 if both
 * are smaller than that tolerance itself. */
bool numbers_agree(const char *a, const char *b, double tolerance);
/* Is it a decimal with at most two significant digits? */
bool number_is_coarse(const char *number);
/* Are they one line but for a few words, such as a unit or a day? */
bool shapes_are_alike(const char *a, const char *b);

#endif
