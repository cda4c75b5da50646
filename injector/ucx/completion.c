#include "injector/ucx/completion.h"

#include "injector/runtime/rest.h"

#include <stdlib.h>

typedef struct {
    uct_completion_t wrapped;
    waiting_t waiting;
    uct_completion_t *original;
    link_t *link;
    uint32_t generation; /* of the link, which may be reused meanwhile */
    point_t point;
    uint64_t size;
    bool twice;
} completion_t;

_Atomic uint32_t completions_awaited;

static bool link_lives(const completion_t *completion)
{
    return completion->link->generation == completion->generation;
}

static void forget(completion_t *completion)
{
    if (link_lives(completion)) {
        completion->link->completions--;
    }
    completions_awaited--;
    free(completion);
}

static void deliver(completion_t *completion)
{
    uct_completion_t *original = completion->original;
    ucs_status_t status = completion->wrapped.status;
    bool twice = completion->twice;

    if (completion->point != POINT_DONE_ATOMIC && completion->point != POINT_DONE_FLUSH) {
        thread_note_activity();
    }
    forget(completion);
    uct_completion_update_status(original, status);
    if (--original->count == 0) {
        original->func(original);
        if (twice) {
            original->func(original);
        }
    } else if (twice && --original->count == 0) {
        original->func(original);
    }
}

static bool release(link_t *link, waiting_t *item, bool last)
{
    (void)link;
    (void)last;
    deliver((completion_t *)((char *)item - offsetof(completion_t, waiting)));
    return true;
}

static bool fires(const completion_t *completion, firing_t *firing)
{
    firing->actions = 0;
    return point_is_armed(completion->point) && link_lives(completion) &&
           !completion->link->iface->is_loopback &&
           point_hit(&(hit_t){.point = completion->point,
                              .peer = completion->link->peer,
                              .size = completion->size},
                     firing);
}

static void inject(completion_t *completion, const firing_t *firing)
{
    const effect_t *hold = firing_for(firing, ACTION_HOLD);

    if (firing_for(firing, ACTION_DROP)) {
        /* It stays counted on its link: that is how the loss is seen. */
        completions_awaited--;
        free(completion);
        return;
    }
    if (firing_for(firing, ACTION_FAIL)) {
        completion->wrapped.status = UCS_ERR_IO_ERROR;
    }
    completion->twice = firing_for(firing, ACTION_DUPLICATE) != NULL;
    completion->waiting =
        (waiting_t){.due = hold ? clock_after(hold->duration) : 0, .release = release};
    rest_announce_delay(hold ? hold->duration : 0);
    link_enqueue(completion->link, QUEUE_COMPLETIONS, &completion->waiting);
}

static void on_completion(uct_completion_t *wrapped)
{
    completion_t *completion = (completion_t *)wrapped;
    firing_t firing;

    if (fires(completion, &firing) ||
        (link_lives(completion) && completion->link->queues[QUEUE_COMPLETIONS].head)) {
        inject(completion, &firing);
    } else {
        deliver(completion);
    }
}

uct_completion_t *completion_wrap(link_t *link, uct_completion_t *original, point_t point,
                                  uint64_t size)
{
    if (!original) {
        return NULL;
    }
    completion_t *completion = allocate(sizeof(*completion));
    *completion = (completion_t){.wrapped = {.func = on_completion, .count = 1, .status = UCS_OK},
                                 .original = original,
                                 .link = link,
                                 .generation = link->generation,
                                 .point = point,
                                 .size = size};
    link->completions++;
    completions_awaited++;
    return &completion->wrapped;
}

ucs_status_t completion_started(uct_completion_t *wrapped, ucs_status_t status)
{
    completion_t *completion = (completion_t *)wrapped;
    firing_t firing;

    if (!wrapped || status == UCS_INPROGRESS) {
        return status;
    }
    /* A transport may always answer INPROGRESS and complete later. */
    if (status == UCS_OK && completion->point != POINT_DONE_FLUSH && fires(completion, &firing)) {
        inject(completion, &firing);
        return UCS_INPROGRESS;
    }
    forget(completion);
    return status;
}
