/* Suggestions for a mistyped name. */
#ifndef CHAOS_BASE_NEAREST_H
#define CHAOS_BASE_NEAREST_H

#include <stddef.h>

/* The candidate nearest to `word` so far, for "did you mean". */
typedef struct {
    const char *word, *best;
    size_t distance;
} nearest_t;
void nearest_consider(nearest_t *nearest, const char *candidate);

#endif
