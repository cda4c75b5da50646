/* The modules of this process, and the questions about them that a process of the runner answers.
 * Any thread may call these. */
#ifndef CHAOS_INJECTOR_PLACES_MODULES_H
#define CHAOS_INJECTOR_PLACES_MODULES_H

#include "protocol/places.h"

#include <stddef.h>

typedef struct loaded {
    uintptr_t bias;
    char *path;
    struct loaded *next;
} loaded_t;

/* Calls `visit` for each module that is not on the list `*seen`, and adds it. The injector is left
 * out. */
void modules_visit_new(loaded_t **seen, void (*visit)(const loaded_t *module));

/* The sites stay valid. There are none if nobody answers. */
code_site_t *modules_ask(const loaded_t *module, question_kind_t kind, const char *text,
                         uint64_t offset, size_t *count);

#endif
