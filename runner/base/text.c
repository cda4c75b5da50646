#include "runner/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define FORMATTED(name, format)                                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    char *(name) = g_strdup_vprintf(format, arguments);                                            \
    va_end(arguments)

bool fail(problem_t *problem, const char *format, ...)
{
    FORMATTED(text, format);
    if (problem == CANNOT_FAIL) {
        g_error("a bug in chaos: %s", text);
    }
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

void text_append(char **text, const char *format, ...)
{
    FORMATTED(more, format);
    size_t length = *text ? strlen(*text) : 0, added = strlen(more) + 1;
    *text = g_realloc(*text, length + added);
    memcpy(*text + length, more, added);
    free(more);
}

void text_replace(char **text, const char *value)
{
    char *copy = g_strdup(value);
    free(*text);
    *text = copy;
}

char *text_shell_word(const char *word)
{
    bool is_plain =
        *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+./:=,@%")];

    return is_plain ? g_strdup(word) : g_shell_quote(word);
}

char **text_lines(const char *data, size_t size)
{
    bool is_wide =
        size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0);
    g_autofree char *converted =
        is_wide ? g_convert(data, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL)
                : g_strndup(data, size);

    if (!converted || strlen(converted) != size) {
        return NULL;
    }

    g_autoptr(GString) text = g_string_new(converted);
    g_string_replace(text, "\xef\xbb\xbf", "", 0);
    g_auto(GStrv) parts = g_strsplit(text->str, "\r\n", -1);
    g_autofree char *joined = g_strjoinv("\n", parts);
    return g_strsplit_set(joined, "\r\n", -1);
}

char *text_rank_list(const int32_t *sorted_ranks, size_t count)
{
    GString *out = g_string_new("");

    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && sorted_ranks[last + 1] <= sorted_ranks[last] + 1) {
            last++;
        }
        g_string_append_printf(out, "%s%d", first ? "," : "", sorted_ranks[first]);
        if (sorted_ranks[last] > sorted_ranks[first]) {
            g_string_append_printf(out, "-%d", sorted_ranks[last]);
        }
    }
    return g_string_free(out, false);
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

    while (value >= 1024 && unit + 1 < G_N_ELEMENTS(units)) {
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
        while (nanoseconds % 1000 == 0 && unit + 1 < G_N_ELEMENTS(units)) {
            nanoseconds /= 1000;
            unit++;
        }
        snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", nanoseconds, units[unit]);
    }
    return result;
}
