#include "runner/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *need(void *memory)
{
    if (!memory) {
        fputs("chaos: out of memory\n", stderr);
        _Exit(125);
    }
    return memory;
}

void free_variable(void *variable)
{
    void *memory;
    memcpy(&memory, variable, sizeof(memory));
    free(memory);
}

void *zeroed(size_t count, size_t size)
{
    return need(calloc(count ? count : 1, size ? size : 1));
}

void *cloned(const void *source, size_t size)
{
    void *copy = zeroed(1, size);
    return size ? memcpy(copy, source, size) : copy;
}

void *array_extend(void *array_address, size_t *count, size_t size)
{
    char *array;
    memcpy(&array, array_address, sizeof(array));
    /* The room is not stored: it doubles whenever the count is a power of two. */
    if ((*count & (*count - 1)) == 0) {
        array = need(realloc(array, (*count ? 2 * *count : 1) * size));
        memcpy(array_address, &array, sizeof(array));
    }
    return memset(array + (*count)++ * size, 0, size);
}

void sort(void *array, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(array, count, size, compare);
    }
}
