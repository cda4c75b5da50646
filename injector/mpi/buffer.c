#include "injector/mpi/buffer.h"

#include "injector/runtime/device.h"
#include "injector/runtime/pointer_map.h"
#include "protocol/hash.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A larger shadow is mapped, so that the gaps of its layout take no memory. */
enum { LARGEST_ALLOCATED = 1 << 20, ALIGNMENT = 16, SMALLEST_PAGE = 4096 };

static handle_t packing_comm;

void buffer_start(handle_t comm)
{
    packing_comm = comm;
}

handle_t type_keep(handle_t type, int count)
{
    handle_t kept = 0;

    mpi.Type_contiguous(count, type, &kept);
    mpi.Type_commit(&kept);
    return kept;
}

static handle_t layout_of_blocks(const extent_t *extent)
{
    size_t room = (size_t)extent->blocks;
    intptr_t *places = allocate(room * (sizeof(*places) + sizeof(handle_t) + sizeof(int)));
    handle_t *types = (handle_t *)(places + room), layout = 0;
    int *lengths = (int *)(types + room), count = 0;

    for (int i = 0; i < extent->blocks; i++) {
        block_t block = extent_block(extent, i);

        if (block.count > 0) {
            places[count] = block.place;
            lengths[count] = (int)block.count;
            abi_store(types, (size_t)count++, block.type);
        }
    }
    mpi.Type_create_struct(count, lengths, places, types, &layout);
    mpi.Type_commit(&layout);
    free(places);
    return layout;
}

const char *buffer_open(buffer_t *buffer, const extent_t *extent)
{
    if (buffer->is_open) {
        return NULL;
    }

    bool is_regular = !extent->counts && !extent->grid;
    bool is_basic = extent->blocks && is_regular && type_is_basic(extent->type);
    uint64_t bytes = is_basic && !extent->base ? 0 : extent_bytes(extent);

    /* Looking takes the loader's lock. A new driver's memory is not in the page that came last. */
    static _Thread_local uintptr_t last_page = UINTPTR_MAX;
    if (bytes && (uintptr_t)extent->base / SMALLEST_PAGE != last_page) {
        device_look_for_drivers();
        last_page = extent->base ? (uintptr_t)extent->base / SMALLEST_PAGE : UINTPTR_MAX;
    }

    const char *objection =
        !bytes ? NULL
        : !is_basic && bytes > INT_MAX
            ? "its buffer has gaps or a derived type, and more than 2 GiB"
        : !is_basic && extent->is_partitioned ? "its partitions have a derived type"
        : !is_basic && !packing_comm          ? "the session in which chaos packs data has ended"
                                              : device_objection(extent->base);
    if (!objection) {
        *buffer = (buffer_t){(char *)extent->base, bytes, .is_open = true};
    }
    if (!objection && bytes && !is_basic) {
        buffer->layout = is_regular ? type_keep(extent->type, (int)extent->count * extent->blocks)
                                    : layout_of_blocks(extent);
    }
    return objection;
}

void buffer_close(buffer_t *buffer)
{
    if (buffer->layout) {
        mpi.Type_free(&buffer->layout);
    }
    *buffer = (buffer_t){0};
}

buffer_t buffer_part(const buffer_t *buffer, int index, int count)
{
    uint64_t bytes = buffer->bytes / (uint64_t)count;

    return (buffer_t){buffer->base + bytes * (uint64_t)index, bytes, .is_open = true};
}

void buffer_read(const buffer_t *buffer, void *packed)
{
    if (buffer->layout) {
        mpi.Pack(buffer->base, 1, buffer->layout, packed, (int)buffer->bytes, &(int){0},
                 packing_comm);
    } else {
        memcpy(packed, buffer->base, buffer->bytes);
    }
}

void buffer_write(const buffer_t *buffer, const void *packed)
{
    if (buffer->layout) {
        mpi.Unpack(packed, (int)buffer->bytes, &(int){0}, buffer->base, 1, buffer->layout,
                   packing_comm);
    } else {
        memcpy(buffer->base, packed, buffer->bytes);
    }
}

void buffer_fill(const buffer_t *buffer, unsigned char value)
{
    void *bytes =
        memset(buffer->layout ? allocate(buffer->bytes) : buffer->base, value, buffer->bytes);

    if (buffer->layout) {
        buffer_write(buffer, bytes);
        free(bytes);
    }
}

void buffer_copy(const buffer_t *to, const buffer_t *from)
{
    if (!to->layout) {
        buffer_read(from, to->base);
    } else if (!from->layout) {
        buffer_write(to, from->base);
    } else {
        void *packed = allocate(from->bytes);

        buffer_read(from, packed);
        buffer_write(to, packed);
        free(packed);
    }
}

uint64_t buffer_hash(const buffer_t *buffer)
{
    enum { LANES = 4 }; /* they do not wait for each other */
    char *packed = buffer->layout ? allocate(buffer->bytes) : NULL;
    const char *bytes = packed ? packed : buffer->base;
    uint64_t lanes[LANES] = {0}, words[LANES], hash = 0;
    size_t at = 0;

    if (packed) {
        buffer_read(buffer, packed);
    }
    for (; at + sizeof(words) <= buffer->bytes; at += sizeof(words)) {
        memcpy(words, bytes + at, sizeof(words));
        for (int i = 0; i < LANES; i++) {
            lanes[i] = hash_mix(lanes[i], words[i]);
        }
    }
    for (int i = 0; at && i < LANES; i++) {
        hash = hash_mix(hash, lanes[i]);
    }
    for (; at + sizeof(*words) <= buffer->bytes; at += sizeof(*words)) {
        memcpy(words, bytes + at, sizeof(*words));
        hash = hash_mix(hash, *words);
    }

    uint64_t rest = 0;
    for (; at < buffer->bytes; at++) {
        rest = rest << CHAR_BIT | (unsigned char)bytes[at];
    }
    hash = hash_mix(hash, rest);
    free(packed);
    return hash;
}

bool shadow_create(shadow_t *shadow, const buffer_t *buffer, bool is_packed)
{
    intptr_t lower = 0, span = (intptr_t)buffer->bytes;

    if (buffer->layout && !is_packed) {
        mpi.Type_get_true_extent(buffer->layout, &lower, &span);
    }

    /* Each item is as well aligned as in the buffer itself. */
    size_t lead = ((uintptr_t)buffer->base + (uintptr_t)lower) % ALIGNMENT;
    shadow->size = lead + (size_t)span;
    shadow->memory = shadow->size <= LARGEST_ALLOCATED
                         ? allocate(shadow->size)
                         : mmap(NULL, shadow->size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    shadow->memory = shadow->memory == MAP_FAILED ? NULL : shadow->memory;
    shadow->view = (buffer_t){(char *)((uintptr_t)shadow->memory + lead - (uintptr_t)lower),
                              buffer->bytes, is_packed ? 0 : buffer->layout, true};
    return shadow->memory != NULL;
}

void shadow_destroy(shadow_t *shadow)
{
    if (shadow->size <= LARGEST_ALLOCATED) {
        free(shadow->memory);
    } else if (shadow->memory) {
        munmap(shadow->memory, shadow->size);
    }
    *shadow = (shadow_t){0};
}

/* MPI itself shows them, by unpacking into zeros. So no kind of type needs code here. */
byte_run_t *buffer_runs(const buffer_t *buffer, size_t longest, size_t *count)
{
    intptr_t lower, span;

    mpi.Type_get_true_extent(buffer->layout, &lower, &span);
    if ((size_t)span > longest || buffer->bytes > longest || !packing_comm) {
        return NULL;
    }

    char *marks = memset(allocate((size_t)span + 1), 0, (size_t)span + 1), *end = marks + span;
    byte_run_t *runs = NULL;

    buffer_fill(&(buffer_t){(char *)((uintptr_t)marks - (uintptr_t)lower), buffer->bytes,
                            buffer->layout, true},
                1);
    for (int pass = 0; pass < 2; pass++) {
        runs = pass ? allocate((*count + 1) * sizeof(*runs)) : NULL;
        *count = 0;
        for (char *at = marks; (at = memchr(at, 1, (size_t)(end - at))); (*count)++) {
            byte_run_t run = {lower + (at - marks), lower + (at - marks) + (int64_t)strlen(at)};

            at += run.end - run.start;
            if (runs) {
                runs[*count] = run;
            }
        }
    }
    free(marks);
    return runs;
}
