/* A program's buffer with its datatype. Only the bytes that the type covers are ever touched. */
#ifndef CHAOS_INJECTOR_FREEDOM_BUFFER_H
#define CHAOS_INJECTOR_FREEDOM_BUFFER_H

#include "injector/freedom/common.h"

typedef struct {
    char *base;
    size_t bytes;        /* 0: there is no buffer, or it is left alone */
    MPI_Datatype layout; /* ours; NULL for an array of a basic type */
} buffer_t;

/* As MPI starts. */
void buffer_start(void);

/* The size of `count` items; 0 for arguments that MPI will refuse. */
uint64_t type_bytes(MPI_Datatype type, int count);
/* Is it predefined, with no padding? */
bool type_is_basic(MPI_Datatype type);
/* One of our own with the same layout, since the program may free its type at any time. */
MPI_Datatype type_keep(MPI_Datatype type, int count);

/* One that is huge, or may be on a GPU, is left alone. */
buffer_t buffer_open(const void *base, int count, MPI_Datatype type);
void buffer_close(buffer_t *buffer);

void buffer_read(const buffer_t *buffer, void *packed);
void buffer_write(const buffer_t *buffer, const void *packed);
uint64_t buffer_hash(const buffer_t *buffer);
/* Only arrays of basic types are compared. */
bool buffers_overlap(const buffer_t *a, const buffer_t *b);

#endif
