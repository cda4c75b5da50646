/* Typed arrays on GLib's allocator, which ends the command if memory runs out. A GArray would
 * lose the type of its elements. */
#ifndef CHAOS_BASE_MEMORY_H
#define CHAOS_BASE_MEMORY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros is an empty list. */
#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }

#define EACH(item, list)                                                                           \
    for (__typeof__(&*(list).items) item = (list).items;                                           \
         item && item < (list).items + (list).count; item++)

/* Adds a zeroed element to a heap array, and gives its address. */
void *array_extend(void *array_address, size_t *count, size_t size)
    __attribute__((returns_nonnull));
#define APPEND(array, count)                                                                       \
    ((__typeof__(array))array_extend(&(array), &(count), sizeof(__typeof__(*(array))[1])))
#define PUSH(list) APPEND((list).items, (list).count)

/* qsort that takes an empty array's NULL. */
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
