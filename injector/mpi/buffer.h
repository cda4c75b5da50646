/* A buffer of the program's with its layout, kept beyond the call that named it. Only the bytes
 * that the layout covers are ever touched. One thread uses a buffer at a time. */
#ifndef CHAOS_MPI_BUFFER_H
#define CHAOS_MPI_BUFFER_H

#include "injector/mpi/extents.h"
#include "injector/runtime/byte_run.h"

typedef struct {
    char *base;
    uint64_t bytes;
    handle_t layout; /* a type of our own; 0 for an array of a basic type */
    bool is_open;
} buffer_t;

/* As MPI starts, with a communicator for packing. */
void buffer_start(handle_t comm);

/* Returns why it cannot be touched, or NULL. An open buffer stays as it is. */
const char *buffer_open(buffer_t *buffer, const extent_t *extent);
void buffer_close(buffer_t *buffer);

/* One of `count` equal parts of a buffer that has no layout. */
buffer_t buffer_part(const buffer_t *buffer, int index, int count);

/* Its `bytes` bytes, one after another. */
void buffer_read(const buffer_t *buffer, void *packed);
void buffer_write(const buffer_t *buffer, const void *packed);
void buffer_fill(const buffer_t *buffer, unsigned char value);
uint64_t buffer_hash(const buffer_t *buffer);

/* The bytes that a buffer with a layout covers, from its base and in rising order. NULL if they
 * span more than `longest`. The caller frees them. */
byte_run_t *buffer_runs(const buffer_t *buffer, size_t longest, size_t *count);

/* Memory of our own that stands in for a buffer. */
typedef struct {
    buffer_t view; /* the same layout at another base, or packed; it owns no type */
    void *memory;
    size_t size;
} shadow_t;

/* False if there is no room. Only a packed one suits a layout that is spread over all memory. */
bool shadow_create(shadow_t *shadow, const buffer_t *buffer, bool is_packed);
void shadow_destroy(shadow_t *shadow);

/* Between a buffer and its shadow, in either direction. */
void buffer_copy(const buffer_t *to, const buffer_t *from);

/* A type of our own with the same layout, since the program may free its type at any time. */
handle_t type_keep(handle_t type, int count);

#endif
