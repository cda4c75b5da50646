/* One run's result, copied to a file that has no name, and mapped. Text has only the lines
 * of reader.h. Pages that have been read are let go, so a large
 * result takes little memory: 8 bytes for each line, once it is indexed. */
#ifndef CHAOS_COMPARE_SAMPLE_H
#define CHAOS_COMPARE_SAMPLE_H

#include "runner/base/list.h"
#include "runner/compare/lines.h"

/* The lines of one shape, as a chain through `lines`. */
typedef struct {
    uint64_t shape;
    uint32_t first, last, count;
    bool is_unordered, is_irregular, has_non_finite; /* what the baseline has learned */
} line_group_t;

typedef struct {
    uint32_t offset, next;
} line_t;

typedef struct {
    const char *data;
    size_t size, read_since_release;
    bool is_text;
    size_t log_lines;
    /* After sample_index(). */
    LIST_OF(line_t) lines;
    GHashTable *groups; /* a set of line_group_t */
} sample_t;

/* The files one after another, in a copy under `scratch`. `masks` is an array of GRegex. With
 * `may_be_binary`, a NUL near the start means that it is not text. */
sample_t *sample_take(const strings_t *paths, bool may_be_binary, const GPtrArray *masks,
                      const char *scratch, problem_t *problem);

/* Takes NULL. */
void sample_free(sample_t *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sample_t, sample_free)

/* The first offset from `start` on at which they differ, or else the size of the shorter. */
size_t samples_first_difference(sample_t *a, sample_t *b, size_t start);

/* A second call does nothing. */
void sample_index(sample_t *sample);

line_group_t *sample_group(const sample_t *sample, uint64_t shape);

/* The offsets of a group's lines, in their order or sorted by their text. The caller frees them. */
uint32_t *sample_offsets(sample_t *sample, const line_group_t *group, bool sorted);

span_t sample_line(sample_t *sample, uint32_t offset);

#endif
