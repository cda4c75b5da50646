#include "runner/base/memory.h"

#include <stdlib.h>
#include <string.h>

void *array_extend(void *array_address, size_t *count, size_t size)
{
    char *array;
    memcpy(&array, array_address, sizeof(array));
    /* The room is not stored: it doubles whenever the count is a power of two. */
    if ((*count & (*count - 1)) == 0) {
        array = g_realloc_n(array, *count ? 2 * *count : 1, size);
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
