/* Lists of strings, and of settings. */
#ifndef CHAOS_BASE_LIST_H
#define CHAOS_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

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

#endif
