/* Reads a job's output as the lines that count: with no blank lines, no log lines of UCX, and
 * nothing that a mask matches. With lines.h, this is the one normaliser of output: --compare and
 * the check that rounds are like launches both use it. It holds one line at a time. */
#ifndef CHAOS_COMPARE_READER_H
#define CHAOS_COMPARE_READER_H

#include "runner/compare/lines.h"

#include <glib.h>
#include <stdio.h>

/* The caller sets `in` and `masks`, and still owns them. The rest starts as zero. */
typedef struct {
    FILE *in;
    const GPtrArray *masks; /* of GRegex; may be NULL */
    size_t log_lines;       /* left out so far */
    GRegex *ucx_log;
    char *line, *visible;
    size_t room;
} reader_t;

/* False at the end. The line has no newline, ends in a NUL, and lasts until the next call. */
bool reader_next(reader_t *reader, span_t *line);

void reader_clear(reader_t *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reader_t, reader_clear)

#endif
