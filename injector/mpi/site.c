#include "injector/mpi/site.h"

#include "injector/abi/abi.h"
#include "injector/runtime/pointer_map.h"

#include <execinfo.h>
#include <link.h>
#include <string.h>

enum { MOST_FRAMES = 8, MOST_WORDS = 256 };

/* A binding's frames have a fixed size, so the program's return address is always the same number
 * of words above ours. Unwinding finds that number once for each function of the binding. */
typedef struct {
    pointer_node_t node;
    _Atomic int words; /* plus one; -1 if it was not found */
} distance_t;

uintptr_t site_binding_start, site_binding_size;

static int note_binding(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; strstr(library->dlpi_name, abi.binding) && i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_LOAD && (library->dlpi_phdr[i].p_flags & PF_X)) {
            site_binding_start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            site_binding_size = library->dlpi_phdr[i].p_memsz;
        }
    }
    return 0;
}

void site_find_binding(void)
{
    dl_iterate_phdr(note_binding, NULL);
}

static __attribute__((no_sanitize("address"))) int measure(void *const *stack)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES), first = 0;

    while (first < count &&
           (symbol_is_in(frames[first], "libchaos") || symbol_is_in(frames[first], "libmpi") ||
            symbol_is_in(frames[first], "libasan"))) {
        first++;
    }
    for (int word = 0; first < count && word < MOST_WORDS; word++) {
        if (stack[word] == frames[first]) {
            return word + 1;
        }
    }
    return -1;
}

__attribute__((no_sanitize("address"))) uint64_t site_past_binding(const void *caller,
                                                                   const void *frame)
{
    static pointer_map_t distances;
    distance_t *distance = pointer_map_get(&distances, caller, sizeof(*distance));
    void *const *stack = frame;

    if (!distance->words) {
        distance->words = measure(stack);
    }
    return (uintptr_t)(distance->words > 0 ? stack[distance->words - 1] : caller);
}
