#include "injector/watch/frees.h"

#include "injector/runtime/imports.h"
#include "injector/runtime/symbols.h"
#include "injector/watch/guard.h"
#include "injector/watch/touches.h"

#include <malloc.h>
#include <sys/mman.h>

/* With a size of 0, the block is one of malloc(). */
static void judge(void *memory, size_t size, const char *call, const void *caller)
{
    if (!memory || !regions_count()) {
        return;
    }

    bool is_outside_mpi = guard_lift();

    size = size ? size : malloc_usable_size(memory);
    if (is_outside_mpi) {
        touches_judge_free((uintptr_t)memory, size, call, (uintptr_t)caller);
        guard_restore(0);
    } else {
        /* Its pages may be mapped anew for something else, which must not get a key. */
        regions_void((uintptr_t)memory, (uintptr_t)memory + size);
    }
}

static void watched_free(void *memory)
{
    judge(memory, 0, "free", CALLER);
    free(memory);
}

/* It may move the block, whatever the new size. */
static void *watched_realloc(void *memory, size_t size)
{
    judge(memory, 0, "realloc", CALLER);
    return realloc(memory, size);
}

static int watched_munmap(void *memory, size_t size)
{
    judge(size ? memory : NULL, size, "munmap", CALLER);
    return munmap(memory, size);
}

/* A slot that holds some other function stays, since that may be another allocator's. UCX's own
 * slots stay too: its hook on munmap calls the real one through them. */
static void divert(const import_t *import, void *unused)
{
    const struct {
        const char *name;
        void *real, *watched;
    } functions[] = {{"free", free, watched_free},
                     {"realloc", realloc, watched_realloc},
                     {"munmap", munmap, watched_munmap}};

    (void)unused;
    for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
        if (strcmp(import->name, functions[i].name) == 0 && !strstr(import->module, "libchaos") &&
            !strstr(import->module, "libucm") &&
            (import->is_unbound || *import->slot == functions[i].real)) {
            import_replace(import, functions[i].watched);
        }
    }
}

void frees_follow(void)
{
    static _Atomic uint64_t followed;
    uint64_t generation = imports_generation();

    if (atomic_exchange(&followed, generation) != generation) {
        imports_visit(divert, NULL);
    }
}
