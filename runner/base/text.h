/* Memory, strings and errors. Allocation failure ends the command; every other
 * failure goes back to the caller as a problem_t. */
#ifndef CHAOS_BASE_TEXT_H
#define CHAOS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PRINTF(index)   __attribute__((format(printf, index, (index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Frees the variable's memory at the end of its scope. */
#define OWNED __attribute__((cleanup(free_variable)))
void free_variable(void *variable);

typedef struct {
    char text[1024];
} problem_t;

/* Always returns false, so that a caller can `return fail(...)`. */
PRINTF(2) bool fail(problem_t *problem, const char *format, ...);

/* Puts context in front of a problem; returns false. */
PRINTF(2) bool fail_within(problem_t *problem, const char *format, ...);

void *zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *cloned(const void *source, size_t size) __attribute__((returns_nonnull));

/* Adds a zeroed element to a heap array, and gives its address. */
void *array_extend(void *array_address, size_t *count, size_t size)
    __attribute__((returns_nonnull));
#define APPEND(array, count) ((__typeof__(array))array_extend(&(array), &(count), sizeof(*(array))))

/* qsort that takes an empty array's NULL. */
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The caller frees each string that these return. */
char *text_copy(const char *text); /* NULL gives NULL */
PRINTF(1) char *text_format(const char *format, ...) __attribute__((returns_nonnull));
char *text_shell_word(const char *word);
char *text_rank_list(const int32_t *sorted_ranks, size_t count); /* 0-3,8 */

/* `*text` may start as NULL. */
PRINTF(2) void text_append(char **text, const char *format, ...);
void text_replace(char **text, const char *value);

bool text_starts_with(const char *text, const char *prefix);
const char *text_base_name(const char *path);

/* Writes text with its control characters made harmless to a terminal. */
void text_print_safely(FILE *out, const char *text);

/* Small values to print, returned by value: `text_bytes(n).text`. */
typedef struct {
    char text[32];
} short_text_t;
short_text_t text_bytes(uint64_t bytes);
short_text_t text_duration(uint64_t nanoseconds); /* exact, as a SPEC has it */

/* A list of strings that owns them, always ended by NULL like argv. */
typedef struct {
    char **items;
    size_t count;
} strings_t;

void strings_add(strings_t *list, const char *item);
void strings_add_all(strings_t *list, const strings_t *more);
bool strings_has(const strings_t *list, const char *item);
void strings_clear(strings_t *list);
char *strings_shell_line(const strings_t *list);
#define OWNED_STRINGS __attribute__((cleanup(strings_clear)))

/* For lists of NAME=VALUE. */
const char *settings_get(const strings_t *list, const char *name);
void settings_put(strings_t *list, const char *assignment, bool overwrite);

/* The candidate nearest to `word` so far, for "did you mean". */
typedef struct {
    const char *word, *best;
    size_t distance;
} nearest_t;
void nearest_consider(nearest_t *nearest, const char *candidate);

#endif
