/* The slots through which the loaded modules reach the functions of others. */
#ifndef CHAOS_RUNTIME_IMPORTS_H
#define CHAOS_RUNTIME_IMPORTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name, *module;
    void **slot;
    bool is_weak, is_read_only;
    bool is_unbound; /* the loader will fill it at its first use */
} import_t;

/* `visit` runs under the loader's lock, so it may not ask the loader anything. */
void imports_visit(void (*visit)(const import_t *import, void *context), void *context);

void import_replace(const import_t *import, void *function);

/* It changes whenever a module is loaded. */
uint64_t imports_generation(void);

#endif
