#include "injector/freedom/transfer.h"

#include "injector/runtime/pointer_map.h"
#include "injector/runtime/remark.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    COMPARED_TRANSFERS = 64, /* the latest; a program may have a million pending */
    POISON = 0xfe            /* huge and negative as any number, and no address */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static transfer_t *newest;

void transfer_set_source(transfer_t *transfer, const void *base, int count, MPI_Datatype type)
{
    if (audits || newest) {
        transfer->source = buffer_open(base, count, type);
    }
}

void transfer_set_result(transfer_t *transfer, void *base, int count, MPI_Datatype type,
                         bool is_late)
{
    if (audits || is_late || newest) {
        transfer->result = buffer_open(base, count, type);
    }
    if (is_late && transfer->result.bytes) {
        transfer->shadow = allocate(transfer->result.bytes);
    }
}

static bool collide(const transfer_t *a, const transfer_t *b)
{
    return buffers_overlap(&a->result, &b->result) || buffers_overlap(&a->result, &b->source) ||
           buffers_overlap(&a->source, &b->result);
}

static void enlist(transfer_t *transfer)
{
    const transfer_t *other;
    int compared = 0;

    pthread_mutex_lock(&lock);
    for (other = newest; other && compared++ < COMPARED_TRANSFERS; other = other->older) {
        if (!other->is_unchecked && collide(transfer, other)) {
            transfer_t earlier = *other;

            pthread_mutex_unlock(&lock);
            remark_write(REMARK_COUNTERPART, earlier.call, earlier.site, 0, "%s", "");
            violation(
                transfer->call, transfer->site,
                "give each pending operation a buffer of its own, or complete the first one before",
                "the buffer of %s overlaps that of a pending %s", call_name(transfer->call),
                call_name(earlier.call));
        }
    }
    transfer->older = newest;
    transfer->newer = NULL;
    if (newest) {
        newest->newer = transfer;
    }
    newest = transfer;
    pthread_mutex_unlock(&lock);
}

static void unlist(transfer_t *transfer)
{
    pthread_mutex_lock(&lock);
    *(transfer->newer ? &transfer->newer->older : &newest) = transfer->older;
    if (transfer->older) {
        transfer->older->newer = transfer->newer;
    }
    pthread_mutex_unlock(&lock);
}

/* The shadow starts as a copy, so what a short message leaves out comes back as it was. */
static void poison(transfer_t *transfer)
{
    void *bytes = memset(allocate(transfer->result.bytes), POISON, transfer->result.bytes);

    buffer_read(&transfer->result, transfer->shadow);
    buffer_write(&transfer->result, bytes);
    transfer->poison_hash = buffer_hash(&transfer->result);
    free(bytes);
}

void transfer_begin(transfer_t *transfer)
{
    if (transfer->is_pending || (!transfer->source.bytes && !transfer->result.bytes)) {
        return;
    }
    transfer->is_pending = true;
    transfer->is_unchecked = false;
    enlist(transfer);
    if (audits && transfer->source.bytes) {
        transfer->source_hash = buffer_hash(&transfer->source);
    }
    if (transfer->shadow) {
        poison(transfer);
    }
}

static void check(const transfer_t *transfer, const buffer_t *buffer, uint64_t hash)
{
    if (!transfer->is_unchecked && buffer_hash(buffer) != hash) {
        violation(
            transfer->call, transfer->site,
            "complete the operation before its buffer is changed, or give it a buffer of its own",
            "the buffer of %s was written while the operation was pending",
            call_name(transfer->call));
    }
}

void transfer_end(transfer_t *transfer)
{
    if (!transfer->is_pending) {
        return;
    }
    transfer->is_pending = false;
    unlist(transfer);
    if (audits && transfer->source.bytes) {
        check(transfer, &transfer->source, transfer->source_hash);
    }
    if (transfer->shadow) {
        check(transfer, &transfer->result, transfer->poison_hash);
        buffer_write(&transfer->result, transfer->shadow);
    }
}

void transfer_clear(transfer_t *transfer)
{
    transfer_end(transfer);
    buffer_close(&transfer->source);
    buffer_close(&transfer->result);
    free(transfer->shadow);
    transfer->shadow = NULL;
}
