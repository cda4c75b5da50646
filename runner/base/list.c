#include "runner/base/list.h"

#include "runner/base/text.h"

#include <stdlib.h>
#include <string.h>

void strings_add(strings_t *list, const char *item)
{
    list->items = need(realloc(list->items, (list->count + 2) * sizeof(char *)));
    list->items[list->count++] = text_copy(item);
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
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], item) == 0) {
            return true;
        }
    }
    return false;
}

void strings_clear(strings_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
    *list = (strings_t){0};
}

char *strings_shell_line(const strings_t *list)
{
    char *line = text_copy("");
    for (size_t i = 0; i < list->count; i++) {
        char *word = text_shell_word(list->items[i]);
        text_append(&line, "%s%s", i ? " " : "", word);
        free(word);
    }
    return line;
}

static char **settings_find(const strings_t *list, const char *name)
{
    size_t length = strcspn(name, "=");
    for (size_t i = 0; i < list->count; i++) {
        if (strncmp(list->items[i], name, length) == 0 && list->items[i][length] == '=') {
            return &list->items[i];
        }
    }
    return NULL;
}

const char *settings_get(const strings_t *list, const char *name)
{
    char **found = settings_find(list, name);
    return found ? *found + strcspn(*found, "=") + 1 : NULL;
}

void settings_put(strings_t *list, const char *assignment, bool overwrite)
{
    char **found = settings_find(list, assignment);
    if (!found) {
        strings_add(list, assignment);
    } else if (overwrite) {
        text_replace(found, assignment);
    }
}
