#include "injector/freedom/buffer.h"

#include "injector/runtime/pointer_map.h"
#include "protocol/hash.h"

#include <stdlib.h>

enum { LARGEST_BUFFER = 64 << 20 };

static bool may_have_gpu;

void buffer_start(void)
{
    may_have_gpu = symbol_find("cuInit") || symbol_find("hsa_init") || symbol_find("zeInit");
}

uint64_t type_bytes(MPI_Datatype type, int count)
{
    MPI_Count size = 0;

    if (type && type != predefined.no_type && count > 0) {
        PMPI(Type_size_x)(type, &size);
    }
    return size > 0 ? (uint64_t)size * (uint64_t)count : 0;
}

bool type_is_basic(MPI_Datatype type)
{
    int integers, addresses, types, combiner;
    MPI_Aint lower, extent;

    if (!type_bytes(type, 1)) {
        return false;
    }
    PMPI(Type_get_envelope)(type, &integers, &addresses, &types, &combiner);
    PMPI(Type_get_extent)(type, &lower, &extent);
    return combiner == MPI_COMBINER_NAMED && (uint64_t)extent == type_bytes(type, 1);
}

MPI_Datatype type_keep(MPI_Datatype type, int count)
{
    MPI_Datatype kept;

    PMPI(Type_contiguous)(count, type, &kept);
    PMPI(Type_commit)(&kept);
    return kept;
}

buffer_t buffer_open(const void *base, int count, MPI_Datatype type)
{
    uint64_t bytes = base == MPI_IN_PLACE || may_have_gpu ? 0 : type_bytes(type, count);
    bool is_basic = bytes && type_is_basic(type);

    if (bytes == 0 || bytes > LARGEST_BUFFER || (is_basic && !base)) {
        return (buffer_t){0};
    }
    return (buffer_t){(char *)base, bytes, is_basic ? NULL : type_keep(type, count)};
}

void buffer_close(buffer_t *buffer)
{
    if (buffer->layout) {
        PMPI(Type_free)(&buffer->layout);
    }
    *buffer = (buffer_t){0};
}

void buffer_read(const buffer_t *buffer, void *packed)
{
    int position = 0;

    if (buffer->layout) {
        PMPI(Pack)
        (buffer->base, 1, buffer->layout, packed, (int)buffer->bytes, &position, predefined.world);
    } else {
        memcpy(packed, buffer->base, buffer->bytes);
    }
}

void buffer_write(const buffer_t *buffer, const void *packed)
{
    int position = 0;

    if (buffer->layout) {
        PMPI(Unpack)
        (packed, (int)buffer->bytes, &position, buffer->base, 1, buffer->layout, predefined.world);
    } else {
        memcpy(buffer->base, packed, buffer->bytes);
    }
}

uint64_t buffer_hash(const buffer_t *buffer)
{
    char *packed = buffer->layout ? allocate(buffer->bytes) : NULL;
    const char *bytes = packed ? packed : buffer->base;
    uint64_t hash = 0, word;
    size_t at = 0;

    if (packed) {
        buffer_read(buffer, packed);
    }
    for (; at + sizeof(word) <= buffer->bytes; at += sizeof(word)) {
        memcpy(&word, bytes + at, sizeof(word));
        hash = hash_mix(hash, word);
    }
    for (; at < buffer->bytes; at++) {
        hash = hash_mix(hash, (unsigned char)bytes[at]);
    }
    free(packed);
    return hash;
}

bool buffers_overlap(const buffer_t *a, const buffer_t *b)
{
    return a->bytes && b->bytes && !a->layout && !b->layout && a->base < b->base + b->bytes &&
           b->base < a->base + a->bytes;
}
