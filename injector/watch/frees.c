#include "injector/watch/frees.h"

#include "injector/runtime/imports.h"
#include "injector/runtime/symbols.h"
#include "injector/watch/guard.h"
#include "injector/watch/touches.h"

#include <malloc.h>

static void judge(void *memory, const char *call, const void *caller)
{
    if (memory && regions_count() && !guard_is_lifted()) {
        guard_lift();
        touches_judge_free((uintptr_t)memory, malloc_usable_size(memory), call, (uintptr_t)caller);
        guard_restore(0);
    }
}

static void watched_free(void *memory)
{
    judge(memory, "free", CALLER);
    free(memory);
}

/* It may move the block, whatever the new size. */
static void *watched_realloc(void *memory, size_t size)
{
    judge(memory, "realloc", CALLER);
    return realloc(memory, size);
}

/* A slot that holds some other function stays, since that may be another allocator's. */
static void divert(const import_t *import, void *unused)
{
    bool is_free = strcmp(import->name, "free") == 0;

    (void)unused;
    if ((is_free || strcmp(import->name, "realloc") == 0) && !strstr(import->module, "libchaos") &&
        (import->is_unbound || *import->slot == (is_free ? (void *)free : (void *)realloc))) {
        import_replace(import, is_free ? (void *)watched_free : (void *)watched_realloc);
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
