#include "injector/mpi/awaited.h"

#include "injector/mpi/shim.h"

#include <pthread.h>

/* The words of a request that lie before the end of its common part. */
enum { SEARCHED_WORDS = 16 };

pointer_map_t posted_requests;
awaited_t awaited_by_slot[MAX_THREADS];

/* Where Open MPI marks a request as complete, with the value 1. 0 if that is not known. */
static size_t completion_word;

/* Every MPI call that tests a request also progresses, which must not happen inside progress. So
 * this completes a request of its own, and sees which word changes. */
void awaited_start(void)
{
    uintptr_t before[SEARCHED_WORDS];
    MPI_Request request;

    if (REAL(PMPI_Grequest_start)(NULL, NULL, NULL, NULL, &request) != MPI_SUCCESS) {
        return;
    }

    const uintptr_t *words = (const uintptr_t *)request;
    memcpy(before, words, sizeof(before));
    REAL(PMPI_Grequest_complete)(request);
    for (size_t i = SEARCHED_WORDS; i-- > 0;) {
        completion_word = before[i] == 0 && words[i] == 1 ? i : completion_word;
    }
    REAL(PMPI_Request_free)(&request);
}

bool request_is_complete(MPI_Request request)
{
    return completion_word && ((const volatile uintptr_t *)request)[completion_word] == 1;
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
static uint32_t add(MPI_Request request, uint8_t slot, uint32_t count)
{
    static const posted_t unseen = {.peer = NO_PEER};
    const posted_t *posted = pointer_map_find(&posted_requests, request);

    posted = posted ? posted : &unseen;

    awaited_entry_t entry = {HANDLE(request),  posted->object, posted->site,
                             posted->sequence, posted->peer,   posted->tag,
                             posted->call,     slot,           {0}};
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

void awaited_list(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint32_t count = 0;

    pthread_mutex_lock(&lock);
    for (uint8_t slot = 0; shim_is_active && slot < MAX_THREADS; slot++) {
        const thread_entry_t *thread = &record->threads[slot];
        awaited_t awaited = awaited_by_slot[slot];
        bool stays = slot == thread_state.slot || thread->parked ||
                     call_manner(thread->call) == MANNER_BLOCKS;

        if (call_is_mpi(thread->call) && call_kind(thread->call) == KIND_REQUESTS && stays) {
            for (int i = 0; awaited.requests && i < awaited.count; i++) {
                if (awaited.requests[i] && !request_is_complete(awaited.requests[i])) {
                    count = add(awaited.requests[i], slot, count);
                }
            }
        }
    }
    record->awaited_count = count;
    pthread_mutex_unlock(&lock);
}
