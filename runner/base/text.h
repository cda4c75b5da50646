/* Text. Every failure goes back to the caller as text too, in a problem_t. */
#ifndef CHAOS_BASE_TEXT_H
#define CHAOS_BASE_TEXT_H

#include "runner/base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
typedef struct {
    char text[1024];
} problem_t;

/* In place of a problem, where the input is our own. A failure then ends the command. */
#define CANNOT_FAIL ((problem_t *)NULL)

/* Always returns false, so that a caller can `return fail(...)`. */
PRINTF(2) bool fail(problem_t *problem, const char *format, ...);

/* Puts context in front of a problem; returns false. */
PRINTF(2) bool fail_within(problem_t *problem, const char *format, ...);

/* The caller frees each string that these return. */
char *text_shell_word(const char *word);
char *text_rank_list(const int32_t *sorted_ranks, size_t count); /* 0-3,8 */

/* `*text` may start as NULL. */
PRINTF(2) void text_append(char **text, const char *format, ...);
void text_replace(char **text, const char *value);

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* The lines of a file as people save it: UTF-8 or UTF-16, with any line ends. NULL if it is not
 * text. */
char **text_lines(const char *data, size_t size);
const char *text_base_name(const char *path);

/* Writes text with its control characters made harmless to a terminal. */
void text_print_safely(FILE *out, const char *text);

/* Small values to print, returned by value: `text_bytes(n).text`. */
typedef struct {
    char text[32];
} short_text_t;
short_text_t text_bytes(uint64_t bytes);
short_text_t text_duration(uint64_t nanoseconds); /* exact, as a SPEC has it */

#endif
