/* A map from a library object's address to our state for it.
 *
 * Entries are never removed, so readers need no lock. The allocator hands the
 * same addresses out again, and then the entry is used again. */
#ifndef CHAOS_RUNTIME_POINTER_MAP_H
#define CHAOS_RUNTIME_POINTER_MAP_H

#include "injector/runtime/symbols.h"

#include <stdint.h>

enum { POINTER_MAP_BITS = 12, POINTER_MAP_BUCKETS = 1 << POINTER_MAP_BITS };

/* The first member of every entry. */
typedef struct pointer_node {
    const void *key;
    struct pointer_node *next;
} pointer_node_t;

typedef struct {
    pointer_node_t *_Atomic buckets[POINTER_MAP_BUCKETS];
} pointer_map_t;

static inline size_t pointer_hash(const void *key, unsigned bits)
{
    return (size_t)((uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static inline void *pointer_map_find(pointer_map_t *map, const void *key)
{
    pointer_node_t *node = atomic_load_explicit(&map->buckets[pointer_hash(key, POINTER_MAP_BITS)],
                                                memory_order_acquire);
    while (node && unlikely(node->key != key)) {
        node = node->next;
    }
    return node;
}

/* Adds an entry in the caller's memory, and returns it. */
COLD void *pointer_map_add(pointer_map_t *map, const void *key, pointer_node_t *node);

/* Finds the entry, or adds a zeroed one of `size` bytes. */
COLD void *pointer_map_get(pointer_map_t *map, const void *key, size_t size);

/* The entry after `node`, in no useful order; NULL starts and ends the walk. */
void *pointer_map_next(pointer_map_t *map, const void *node);

/* malloc that ends the rank with a message when it fails. */
void *allocate(size_t size) __attribute__((returns_nonnull, malloc));

#endif
