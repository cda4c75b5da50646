#include "injector/mpi/weak.h"

#include "injector/runtime/imports.h"
#include "injector/runtime/symbols.h"

#include <string.h>

enum { MOST_REFERENCES = 256 };

typedef struct {
    import_t items[MOST_REFERENCES];
    size_t count;
} references_t;

static void take_if_weak(const import_t *import, void *context)
{
    references_t *references = context;

    if (import->is_weak &&
        strncmp(import->name + (*import->name == 'P'), "MPI_", strlen("MPI_")) == 0 &&
        references->count < MOST_REFERENCES) {
        references->items[references->count++] = *import;
    }
}

void weak_references_clear(void)
{
    references_t references;

    references.count = 0;
    imports_visit(take_if_weak, &references);
    for (const import_t *each = references.items; each < references.items + references.count;
         each++) {
        if (*each->slot && symbol_is_in(*each->slot, "libchaos") && !symbol_next(each->name)) {
            import_replace(each, NULL);
        }
    }
}
