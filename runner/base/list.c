#include "runner/base/list.h"

#include "runner/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void strings_add(strings_t *list, const char *item)
{
    list->items = g_renew(char *, list->items, list->count + 2);
    list->items[list->count++] = g_strdup(item);
    list->items[list->count] = NULL;
}

void strings_add_all(strings_t *list, const strings_t *more)
{
    for (size_t i = 0; i < more->count; i++) {
        strings_add(list, more->items[i]);
    }
}

bool strings_has(const strings_t *list, const char *item)
{
    return list->items && g_strv_contains((const char *const *)list->items, item);
}

void strings_add_once(strings_t *list, const char *item)
{
    if (!strings_has(list, item)) {
        strings_add(list, item);
    }
}

void strings_add_format(strings_t *list, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *item = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    strings_add(list, item);
}

void strings_clear(strings_t *list)
{
    g_strfreev(list->items);
    *list = (strings_t){0};
}

char *strings_shell_line(const strings_t *list)
{
    char *line = g_strdup("");
    for (size_t i = 0; i < list->count; i++) {
        char *word = text_shell_word(list->items[i]);
        text_append(&line, "%s%s", i ? " " : "", word);
        free(word);
    }
    return line;
}

const char *settings_get(const strings_t *list, const char *name)
{
    return g_environ_getenv(list->items, name);
}

void settings_put(strings_t *list, const char *assignment, bool overwrite)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);

    list->items = g_environ_setenv(list->items, parts[0], or_empty(parts[1]), overwrite);
    list->count = g_strv_length(list->items);
}

char *ranks_text(const ranks_t *ranks)
{
    return text_rank_list(ranks->items, ranks->count);
}

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

void ranks_sort(ranks_t *ranks)
{
    sort(ranks->items, ranks->count, sizeof(int32_t), compare_ranks);
}
