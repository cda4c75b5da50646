#include "injector/runtime/pointer_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory) {
        fputs("chaos: the injector is out of memory\n", stderr);
        _Exit(127);
    }
    return memory;
}

void *pointer_map_add(pointer_map_t *map, const void *key, pointer_node_t *node)
{
    pointer_node_t *_Atomic *bucket = &map->buckets[pointer_hash(key, POINTER_MAP_BITS)];

    node->key = key;
    node->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &node->next, node)) {
    }
    return node;
}

void *pointer_map_get(pointer_map_t *map, const void *key, size_t size)
{
    pointer_node_t *node = pointer_map_find(map, key);

    return node ? node : pointer_map_add(map, key, memset(allocate(size), 0, size));
}

void *pointer_map_next(pointer_map_t *map, const void *node)
{
    const pointer_node_t *current = node;
    pointer_node_t *next = current ? current->next : NULL;
    size_t bucket = current ? pointer_hash(current->key, POINTER_MAP_BITS) + 1 : 0;

    while (!next && bucket < POINTER_MAP_BUCKETS) {
        next = map->buckets[bucket++];
    }
    return next;
}
