/* Lists of strings, and of settings. */
#ifndef CHAOS_BASE_LIST_H
#define CHAOS_BASE_LIST_H

#include "runner/base/text.h"

/* It owns its strings, and is a GStrv once it has any. */
typedef LIST_OF(char *) strings_t;
typedef LIST_OF(int32_t) ranks_t;

/* Ascending ranks as 0-3,8. The caller frees it. */
char *ranks_text(const ranks_t *ranks);
void ranks_sort(ranks_t *ranks);

/* Unless the list has it already. */
void strings_add_once(strings_t *list, const char *item);
PRINTF(2) void strings_add_format(strings_t *list, const char *format, ...);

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
