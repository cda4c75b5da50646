#include "runner/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static char *format_list(const char *format, va_list arguments)
{
    char *text;
    return need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

#define FORMATTED(name, format)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    char *(name) = format_list(format, arguments);                                                 \
    va_end(arguments)

bool fail(problem_t *problem, const char *format, ...)
{
    FORMATTED(text, format);
    snprintf(problem->text, sizeof(problem->text), "%s", text);
    free(text);
    return false;
}

bool fail_within(problem_t *problem, const char *format, ...)
{
    FORMATTED(context, format);
    fail(problem, "%s: %s", context, problem->text);
    free(context);
    return false;
}

char *text_copy(const char *text)
{
    return text ? need(strdup(text)) : NULL;
}

char *text_format(const char *format, ...)
{
    FORMATTED(text, format);
    return text;
}

void text_append(char **text, const char *format, ...)
{
    FORMATTED(more, format);
    size_t length = *text ? strlen(*text) : 0, added = strlen(more) + 1;
    *text = need(realloc(*text, length + added));
    memcpy(*text + length, more, added);
    free(more);
}

void text_replace(char **text, const char *value)
{
    char *copy = text_copy(value);
    free(*text);
    *text = copy;
}

char *text_shell_word(const char *word)
{
    bool is_plain = *word;
    for (const char *c = word; *c; c++) {
        is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("_-+./:=,@%", *c));
    }
    if (is_plain) {
        return text_copy(word);
    }
    /* $'...' keeps a word with control characters on one line. */
    bool has_control = false;
    for (const char *c = word; *c; c++) {
        has_control = has_control || iscntrl((unsigned char)*c);
    }
    char *quoted = text_copy(has_control ? "$'" : "'");
    for (const unsigned char *c = (const unsigned char *)word; *c; c++) {
        if (has_control && (iscntrl(*c) || *c == '\'' || *c == '\\')) {
            text_append(&quoted, "\\%03o", *c);
        } else if (*c == '\'') {
            text_append(&quoted, "'\\''");
        } else {
            text_append(&quoted, "%c", *c);
        }
    }
    text_append(&quoted, "'");
    return quoted;
}

char *text_rank_list(const int32_t *sorted_ranks, size_t count)
{
    char *text;
    size_t size;
    FILE *out = need(open_memstream(&text, &size));

    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && sorted_ranks[last + 1] <= sorted_ranks[last] + 1) {
            last++;
        }
        fprintf(out, "%s%d", first ? "," : "", sorted_ranks[first]);
        if (sorted_ranks[last] > sorted_ranks[first]) {
            fprintf(out, "-%d", sorted_ranks[last]);
        }
    }
    fclose(out);
    return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void text_print_safely(FILE *out, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        fputc(iscntrl(*c) && *c != '\n' && *c != '\t' ? '?' : *c, out);
    }
}

short_text_t text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    short_text_t result;
    double value = (double)bytes;
    size_t unit = 0;

    while (value >= 1024 && unit + 1 < COUNT_OF(units)) {
        value /= 1024;
        unit++;
    }
    snprintf(result.text, sizeof(result.text), "%.4g %s", value, units[unit]);
    return result;
}

short_text_t text_duration(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    short_text_t result = {"forever"};
    size_t unit = 0;

    if (nanoseconds != UINT64_MAX) {
        while (nanoseconds % 1000 == 0 && unit + 1 < COUNT_OF(units)) {
            nanoseconds /= 1000;
            unit++;
        }
        snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", nanoseconds, units[unit]);
    }
    return result;
}
