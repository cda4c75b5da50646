/* Memory for code that runs in a trap. The trap may lie in a memory hook that malloc has called, so
 * malloc cannot be used there. Any thread may call this. */
#ifndef CHAOS_INJECTOR_PLACES_HEAP_H
#define CHAOS_INJECTOR_PLACES_HEAP_H

#include <stddef.h>

/* Zeroed, and never freed. It ends the rank with a message when there is no more. */
void *heap_take(size_t size) __attribute__((returns_nonnull, malloc));

#endif
