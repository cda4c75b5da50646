#include "injector/mpi/requests.h"

#include "injector/runtime/pointer_map.h"

#include <pthread.h>
#include <stdlib.h>

request_t *_Atomic request_buckets[REQUEST_BUCKETS];
awaited_t awaited_by_slot[MAX_THREADS];

request_t *requests_make(handle_t handle)
{
    request_t *request = allocate(sizeof(*request));

    *request = (request_t){.handle = handle, .next = *requests_bucket(handle), .peer = NO_PEER};
    while (!atomic_compare_exchange_weak(requests_bucket(handle), &request->next, request)) {
    }
    return request;
}

static int give_status(void *kept, status_t *status)
{
    if (kept) {
        memcpy(status, kept, abi.status_size);
    } else {
        status->words[abi.source_word] = abi.any_source;
        status->words[abi.tag_word] = MPI_ANY_TAG;
        mpi.Status_set_cancelled(status, 0);
        mpi.Status_set_elements(status, abi.byte, 0);
    }
    return status->words[abi.error_word] = MPI_SUCCESS;
}

static int free_status(void *kept)
{
    free(kept);
    return MPI_SUCCESS;
}

static int ignore_cancel(void *kept, int is_complete)
{
    (void)kept, (void)is_complete;
    return MPI_SUCCESS;
}

handle_t requests_make_complete(const status_t *status)
{
    void *kept = status ? memcpy(allocate(sizeof(*status)), status, sizeof(*status)) : NULL;
    handle_t request = 0;

    mpi.Grequest_start((void *)give_status, (void *)free_status, (void *)ignore_cancel, kept,
                       &request);
    mpi.Grequest_complete(request);
    return request;
}

static bool has_like(const awaited_entry_t *entry, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const awaited_entry_t *other = &record->awaited[i];

        if (other->thread == entry->thread && other->object == entry->object &&
            other->peer == entry->peer && other->call == entry->call) {
            return true;
        }
    }
    return false;
}

/* Once the list is half full, it takes only requests that lead to another peer. */
static uint32_t list(handle_t handle, uint8_t slot, uint32_t count)
{
    static const request_t unseen = {.peer = NO_PEER};
    const request_t *request = requests_lookup(handle) ? requests_lookup(handle) : &unseen;
    awaited_entry_t entry = {handle,
                             request->object,
                             request->site,
                             request->sequence,
                             request->peer,
                             request->tag,
                             request->call,
                             slot,
                             {0}};

    if (count >= MAX_AWAITED / 2 && has_like(&entry, count)) {
        return count;
    }
    if (count == MAX_AWAITED) {
        rank_set_flag(RANK_AWAITED_OVERFLOW);
        return count;
    }
    record->awaited[count] = entry;
    return count + 1;
}

void requests_list_awaited(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint32_t count = 0;

    pthread_mutex_lock(&lock);
    for (uint8_t slot = 0; abi_is_active && slot < MAX_THREADS; slot++) {
        const thread_entry_t *thread = &record->threads[slot];
        awaited_t awaited = awaited_by_slot[slot];
        bool stays = slot == thread_state.slot || thread->parked ||
                     call_manner(thread->call) == MANNER_BLOCKS;

        for (int i = 0; call_is_mpi(thread->call) && call_kind(thread->call) == KIND_REQUESTS &&
                        stays && awaited.requests && i < awaited.count;
             i++) {
            handle_t handle = abi_load(awaited.requests, (size_t)i);

            if (handle && !abi.is_complete(handle)) {
                count = list(handle, slot, count);
            }
        }
    }
    record->awaited_count = count;
    pthread_mutex_unlock(&lock);
}
