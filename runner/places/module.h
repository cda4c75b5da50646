/* A program or library on disk: its functions, its debug information and its code. Addresses are as
 * linked. For one thread only. */
#ifndef CHAOS_PLACES_MODULE_H
#define CHAOS_PLACES_MODULE_H

#include "runner/base/list.h"

#include <elfutils/libdwfl.h>

typedef struct {
    const char *symbol; /* the module owns it */
    uint64_t start, size;
} function_t;

typedef struct {
    Dwfl *session;
    Dwfl_Module *dwfl;             /* NULL if the file cannot be read */
    LIST_OF(function_t) functions; /* by address */
} module_t;

module_t *module_open(const char *path);
void module_close(module_t *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(module_t, module_close)

/* It is read once, and stays open. */
const module_t *module_cached(const char *path);

/* NULL if no function with a symbol covers it. */
const function_t *module_function_at(const module_t *module, uint64_t address);
/* The function's bytes, or NULL. The module owns them. */
const uint8_t *module_code(const module_t *module, const function_t *function);

#endif
