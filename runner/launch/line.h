/* A launcher's command line, as a user wrote it. `start` is the launcher's place in it. */
#ifndef CHAOS_LAUNCH_LINE_H
#define CHAOS_LAUNCH_LINE_H

#include "runner/base/list.h"

/* For each word, whether it is for the launcher or what precedes it, and not for a program. The
 * caller frees the array. */
bool *line_launcher_words(const strings_t *argv, size_t start);

/* The sum over its programs; 0 if one gives none. */
int line_ranks(const strings_t *argv, size_t start);

/* The place of the program's name in the line. */
size_t line_program(const strings_t *argv, size_t start);

#endif
