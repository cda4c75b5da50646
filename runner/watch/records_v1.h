/* What version 1 of records.bin left unsaid. It is released, so none of this may change. */
#ifndef CHAOS_WATCH_RECORDS_V1_H
#define CHAOS_WATCH_RECORDS_V1_H

#include <stdbool.h>
#include <stddef.h>

/* In the order of their numbers, parted by spaces. */
extern const char point_names_v1[], call_names_v1[];

typedef struct {
    const char *name;
    size_t size;
    bool is_single;                               /* it has one item, and no count */
    void (*convert)(const char *old, void *item); /* NULL: it is the start of today's item */
} section_v1_t;

/* NULL for a section that it did not have. */
const section_v1_t *section_v1(const char *name);

#endif
