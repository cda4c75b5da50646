/* Heap memory and arrays. A failed allocation ends the command. */
#ifndef CHAOS_BASE_MEMORY_H
#define CHAOS_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Frees the variable's memory at the end of its scope. */
#define OWNED __attribute__((cleanup(free_variable)))
void free_variable(void *variable);

/* Gives `memory` back, unless it is NULL. */
void *need(void *memory) __attribute__((returns_nonnull));
void *zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *cloned(const void *source, size_t size) __attribute__((returns_nonnull));

/* Adds a zeroed element to a heap array, and gives its address. */
void *array_extend(void *array_address, size_t *count, size_t size)
    __attribute__((returns_nonnull));
#define APPEND(array, count) ((__typeof__(array))array_extend(&(array), &(count), sizeof(*(array))))

/* qsort that takes an empty array's NULL. */
void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *));
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
